"use strict";
// Nearly every cell compiles this file, so it stays small. The host checks each call itself.

/**
 * A proxy on which every name is a call.
 * @param {string} prefix Empty for `tools` itself, or a namespace and a dot.
 * @returns {object}
 */
function toolbox(prefix) {
  /** @type {Record<string | symbol, object>} */
  const made = Object.create(null);
  /** @param {string | symbol} key */
  const make = (key) => {
    // `await tools` and `text(tools)` ask for these, and must not call anything.
    if (typeof key === "symbol" || key === "then" || key === "toJSON" || key in {}) return Reflect.get({}, key);
    const name = prefix + key;
    return host.isNamespace(name) ? toolbox(name + ".") : (/** @type {unknown} */ args) => host.call(name, args);
  };
  /** @param {string | symbol} key */
  const has = (key) => host.toolNames(prefix).includes(key);
  return new Proxy(
    {},
    {
      get: (_, key) => (made[key] ??= make(key)),
      has: (_, key) => has(key),
      ownKeys: () => host.toolNames(prefix),
      getOwnPropertyDescriptor: (_, key) =>
        has(key) ? { value: make(key), enumerable: true, configurable: true } : undefined,
    },
  );
}

exports.tools = toolbox("");
