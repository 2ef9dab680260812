"use strict";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype);
/** The tags of objects whose state lies out of reach. */
const OPAQUE = / Iterator$|^Iterator Helper$|^(Async)?Generator$|^Intl\.|^Module$/;

/** @param {string} what */
const refuse = (what) => Object.assign(new Error(`${what} could not be cloned`), { name: "DataCloneError", code: 25 });

/** @type {(object: object, key: string, value: unknown, enumerable: boolean) => void} */
const define = (object, key, value, enumerable) =>
  void Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });

/**
 * An error keeps its message and stack, and its kind if that is a standard one.
 * @param {Error} error
 */
function copyError(error) {
  const message = Object.getOwnPropertyDescriptor(error, "message");
  const Kind = ERRORS.find((kind) => kind.name === error.name) ?? Error;
  const copy = message && "value" in message ? new Kind(`${message.value}`) : new Kind();
  define(copy, "stack", typeof error.stack === "string" ? error.stack : undefined, false);
  return copy;
}

/**
 * A copy of what is not a container, or else an empty container of the same kind.
 * @param {any} value
 * @param {(value: unknown) => any} clone
 */
function shell(value, clone) {
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  // An object that only inherits from Error, as old libraries make them, is plain data.
  if (value instanceof Error && Object.prototype.toString.call(value) !== "[object Object]") return copyError(value);
  if (value instanceof ArrayBuffer) {
    if (value.resizable) throw require("./errors.js").unsupported("clones of a resizable ArrayBuffer", "Slice it");
    return value.slice(0);
  }
  if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
  // A subclass, such as Buffer, comes back as the standard array under it.
  const kind = Reflect.get(TYPED_ARRAY, Symbol.toStringTag, value);
  if (kind) return new (Reflect.get(globalThis, kind))(clone(value.buffer), value.byteOffset, value.length);
  if ([Boolean, Number, String, BigInt].some((box) => value instanceof box)) return Object(value.valueOf());
  const tag = String(value[Symbol.toStringTag]);
  if ([Promise, WeakMap, WeakSet, Symbol].some((it) => value instanceof it) || OPAQUE.test(tag))
    throw refuse(`a ${tag}`);
  return {};
}

/** @param {[root?: unknown, options?: {transfer?: Iterable<unknown>}]} given */
exports.structuredClone = (...given) => {
  if (given.length === 0) throw new TypeError("structuredClone takes a value");
  if ([...(given[1]?.transfer ?? [])].length > 0) {
    throw require("./errors.js").unsupported("the option transfer", "Leave it out, and the bytes are copied");
  }
  const copies = new Map();
  /** @type {(value: any) => any} */
  const clone = (value) => {
    if (typeof value === "function" || typeof value === "symbol") throw refuse(`a ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);

    const isPlain = Object.getPrototypeOf(value) === Object.prototype;
    const copy = Array.isArray(value) ? new Array(value.length) : isPlain ? {} : shell(value, clone);
    copies.set(value, copy);
    if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
      // A getter may delete a later property.
      for (const key of Object.keys(value)) if (Object.hasOwn(value, key)) define(copy, key, clone(value[key]), true);
    } else if (copy instanceof Map) {
      for (const [key, item] of [...Map.prototype.entries.call(value)]) copy.set(clone(key), clone(item));
    } else if (copy instanceof Set) {
      for (const item of [...Set.prototype.values.call(value)]) copy.add(clone(item));
    } else if (copy instanceof Error) {
      const cause = Object.getOwnPropertyDescriptor(value, "cause");
      if (cause && "value" in cause) define(copy, "cause", clone(cause.value), false);
    }
    return copy;
  };
  return clone(given[0]);
};
