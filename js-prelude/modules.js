"use strict";
// The modules of Node that a script can `require` or `import`.

/** @type {(name: unknown) => object | undefined} */
function load(name) {
  if (typeof name !== "string") return undefined;
  const bare = name.startsWith("node:") ? name.slice(5) : name;
  if (bare === "path" || bare === "path/posix") return require("./path.js").nodeModule;
  if (bare === "buffer") return require("./buffer.js").nodeModule;
  if (bare === "crypto") return require("./crypto.js").nodeModule;
  return undefined;
}

/** @type {Map<object, object>} */
const namespaces = new Map();

/**
 * What `import * as` gives.
 * @param {unknown} name
 */
exports.namespace = (name) => {
  const loaded = load(name);
  if (loaded && !namespaces.has(loaded)) {
    /** @type {Record<string, unknown>} */
    const members = { ...loaded, default: loaded };
    const namespace = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
    for (const key of Object.keys(members).sort()) namespace[key] = members[key];
    namespaces.set(loaded, Object.freeze(namespace));
  }
  return loaded && namespaces.get(loaded);
};

exports.require = load;
