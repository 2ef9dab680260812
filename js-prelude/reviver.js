"use strict";
// The second argument of `JSON.parse`.

/** @typedef {(this: unknown, key: string, value: unknown, context: {source?: string}) => unknown} Reviver */

/**
 * @param {any} holder
 * @param {string} key
 * @param {any} written The value as it was parsed, with the text of each part in place of that part.
 * @param {Reviver} reviver
 * @returns {unknown}
 */
function visit(holder, key, written, reviver) {
  const value = holder[key];
  if (Object(value) !== value) {
    const isUnchanged = typeof written === "string" && Object.is(JSON.parse(written), value);
    return Reflect.apply(reviver, holder, [key, value, isUnchanged ? { source: written } : {}]);
  }
  const keys = Array.isArray(value) ? Array.from(value.keys(), String) : Object.keys(value);
  for (const inner of keys) {
    const revived = visit(value, inner, typeof written === "object" ? written[inner] : undefined, reviver);
    const property = { value: revived, writable: true, enumerable: true, configurable: true };
    if (revived === undefined) Reflect.deleteProperty(value, inner);
    else Reflect.defineProperty(value, inner, property);
  }
  return Reflect.apply(reviver, holder, [key, value, {}]);
}

/** @type {(value: unknown, written: unknown, reviver: Reviver) => unknown} */
exports.revive = (value, written, reviver) => visit({ "": value }, "", written, reviver);
