"use strict";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {any} value */
function refuse(value) {
  const what = typeof value === "object" ? `a ${value[Symbol.toStringTag]}` : `a ${typeof value}`;
  return Object.assign(new Error(`${what} could not be cloned`), { name: "DataCloneError" });
}

/**
 * A copy of what is not a container, or else an empty container of the same kind.
 * @param {any} value
 * @param {(value: unknown) => any} clone
 */
function shell(value, clone) {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Error) return new (ERRORS.find((kind) => kind.name === value.name) ?? Error)(value.message);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (ArrayBuffer.isView(value)) {
    const length = "length" in value ? value.length : value.byteLength;
    return Reflect.construct(value.constructor, [clone(value.buffer), value.byteOffset, length]);
  }
  if ([Boolean, Number, String].some((kind) => value instanceof kind)) return Object(value.valueOf());
  if ([Promise, WeakMap, WeakSet].some((kind) => value instanceof kind)) throw refuse(value);
  return {};
}

/** @param {unknown} root */
exports.structuredClone = (root) => {
  const copies = new Map();
  /** @type {(value: any) => any} */
  const clone = (value) => {
    if (typeof value === "function" || typeof value === "symbol") throw refuse(value);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);

    const copy = Object.getPrototypeOf(value) === Object.prototype ? {} : shell(value, clone);
    copies.set(value, copy);
    /** @type {(key: string, enumerable: boolean) => void} */
    const copyProperty = (key, enumerable) =>
      Object.defineProperty(copy, key, { value: clone(value[key]), enumerable, writable: true, configurable: true });
    if (copy instanceof Map) for (const [key, item] of value) copy.set(clone(key), clone(item));
    else if (copy instanceof Set) for (const item of value) copy.add(clone(item));
    else if (copy instanceof Error && "cause" in value) copyProperty("cause", false);
    else if (Array.isArray(copy) || copy.constructor === Object)
      Object.keys(value).forEach((key) => copyProperty(key, true));
    return copy;
  };
  return clone(root);
};
