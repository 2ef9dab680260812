"use strict";

/** One stand-in for each value, so that `JSON.stringify` still notices a cycle through it. */
const standIns = new WeakMap();

/** @param {Error | Map<unknown, unknown> | Iterable<unknown>} value */
function convert(value) {
  if (value instanceof Map) {
    if ([...value.keys()].some((key) => Object(key) === key)) return [...value];
    // Keys such as 1 and "1" would become one property.
    const fields = Object.fromEntries(value);
    return Object.keys(fields).length === value.size ? fields : [...value];
  }
  if (!(value instanceof Error) && Symbol.iterator in value) return [...value];
  return Object.assign({ name: value.name, message: value.message, cause: value.cause }, value);
}

/**
 * Plain data for the values that JSON would write as `{}`.
 * @param {Error | RegExp | Map<unknown, unknown> | Iterable<unknown>} value
 */
exports.toPlain = (value) => {
  if (value instanceof RegExp) return String(value);
  const plain = convert(value);
  const earlier = standIns.get(value);
  const same = earlier && Object.keys({ ...earlier, ...plain }).every((key) => earlier[key] === plain[key]);
  if (!same) standIns.set(value, plain);
  return standIns.get(value);
};
