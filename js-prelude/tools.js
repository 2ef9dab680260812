"use strict";
// Nearly every cell compiles this file, so it stays small. The host checks each call itself.

/**
 * A proxy on which every name is a call.
 * @param {string} prefix Empty for `tools` itself, or a namespace and a dot.
 * @returns {object}
 */
function toolbox(prefix) {
  /** @param {string | symbol} key */
  const get = (key) => {
    // `await tools` and `text(tools)` ask for these, and must not call anything.
    if (typeof key === "symbol" || key === "then" || key === "toJSON" || key in {}) return Reflect.get({}, key);
    if (host.isNamespace(prefix + key)) return toolbox(prefix + key + ".");
    return (/** @type {unknown} */ args) => host.call(prefix + key, args);
  };
  /** @param {string | symbol} key */
  const has = (key) => host.toolNames(prefix).includes(key);
  return new Proxy(
    {},
    {
      get: (_, key) => get(key),
      has: (_, key) => has(key),
      ownKeys: () => host.toolNames(prefix),
      getOwnPropertyDescriptor: (_, key) =>
        has(key) ? { value: get(key), enumerable: true, configurable: true } : undefined,
    },
  );
}

exports.tools = toolbox("");
