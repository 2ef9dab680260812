"use strict";
// Shows a value as Node does, but leaves out no item and no level of a tool's result.

const LINE_WIDTH = 100;
const MAX_DEPTH = 32;
const BOXES = [Number, String, Boolean, BigInt, Symbol];

/** @param {string} text */
function quote(text) {
  const json = JSON.stringify(text);
  return text.includes("'") ? json : `'${json.slice(1, -1).replaceAll('\\"', '"')}'`;
}

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** @param {string | symbol} key */
const showKey = (key) => (typeof key === "symbol" ? `[${String(key)}]` : IDENTIFIER.test(key) ? key : quote(key));

/**
 * How an object is introduced, and whether that says all there is to say of one without properties.
 * @param {any} object
 * @returns {[string, boolean]}
 */
function heading(object) {
  const prototype = Object.getPrototypeOf(object);
  const name = prototype === null ? "[Object: null prototype]" : prototype.constructor?.name || "Object";
  if (typeof object === "function") {
    const isClass = Function.prototype.toString.call(object).startsWith("class");
    return [`[${isClass ? "class" : name + ":"} ${object.name || "(anonymous)"}]`, true];
  }
  if (object instanceof Promise) {
    host.warnOfPromise();
    return ["Promise { <not awaited> }", true];
  }
  if (object instanceof Error) return [Error.prototype.toString.call(object), true];
  if (object instanceof RegExp) return [String(object), true];
  if (object instanceof Date) return [object.toJSON() ?? "Invalid Date", true];
  if (object instanceof ArrayBuffer) return [`ArrayBuffer { byteLength: ${object.byteLength} }`, true];
  if (object instanceof Map || object instanceof Set) return [`${name}(${object.size})`, false];
  if (ArrayBuffer.isView(object) && "length" in object) return [`${name}(${object.length})`, false];
  if (object instanceof WeakMap || object instanceof WeakSet) return [`${name} { <items unknown> }`, true];
  if (BOXES.some((box) => prototype === box.prototype)) return [`[${name}: ${inspect(object.valueOf())}]`, true];
  const tag = object[Symbol.toStringTag];
  if (tag === "URL" || tag === "URLSearchParams") return [`${tag} ${quote(String(object))}`, true];
  // Showing its items would use them up.
  if (typeof tag === "string" && / Iterator$|^Generator$/.test(tag)) {
    return [`[${tag}] { <put it in [...] to see its items> }`, true];
  }
  return [name === "Object" || name === "Array" ? (tag ? `Object [${tag}]` : "") : name, false];
}

/**
 * A Buffer, known by its name so that showing other bytes does not load `buffer.js`.
 * @type {(value: unknown) => value is Uint8Array}
 */
const isBuffer = (value) => value instanceof Uint8Array && value.constructor?.name === "Buffer";

/** @param {Uint8Array} bytes */
function showBuffer(bytes) {
  const shown = Array.from(bytes.subarray(0, 50), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  const more = bytes.length - 50;
  return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
}

/** @type {(list: ArrayLike<unknown>, show: (value: unknown) => string) => string[]} */
function listItems(list, show) {
  const shown = [];
  for (let index = 0; index < list.length;) {
    const start = index;
    while (index < list.length && !(index in list)) index++;
    shown.push(index > start ? `<${index - start} empty item${index - start > 1 ? "s" : ""}>` : show(list[index++]));
  }
  return shown;
}

/**
 * @param {any} object
 * @param {boolean} isList
 * @param {(value: unknown) => string} show
 */
function entries(object, isList, show) {
  const shown = isList
    ? listItems(object, show)
    : object instanceof Set
      ? Array.from(object, (item) => show(item))
      : [];
  const hasIndexes = isList || object instanceof String;
  if (object instanceof Map) object.forEach((value, key) => shown.push(`${show(key)} => ${show(value)}`));
  for (const key of Reflect.ownKeys(object)) {
    if (hasIndexes && typeof key === "string" && String(Number(key) >>> 0) === key) continue;
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (property?.enumerable || (object instanceof Error && (key === "cause" || key === "errors"))) {
      const accessor = property?.get ? (property.set ? "[Getter/Setter]" : "[Getter]") : property?.set && "[Setter]";
      shown.push(`${showKey(key)}: ${accessor ?? show(property?.value)}`);
    }
  }
  return shown;
}

/**
 * @param {unknown} value
 * @param {unknown[]} ancestors
 * @returns {string}
 */
function inspect(value, ancestors = []) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value) return Object.is(value, -0) ? "-0" : String(value);
  if (isBuffer(value)) return showBuffer(value);
  if (ancestors.includes(value)) return "[Circular]";
  if (ancestors.length === MAX_DEPTH) return "[…]";

  const [title, isWhole] = heading(value);
  const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
  const path = [...ancestors, value];
  const items = entries(value, isList, (item) => inspect(item, path));
  if (items.length === 0 && isWhole) return title;

  const [open, close] = [(title && title + " ") + (isList ? "[" : "{"), isList ? "]" : "}"];
  if (items.length === 0) return open + close;
  const line = `${open} ${items.join(", ")} ${close}`;
  const fits = line.length + 2 * ancestors.length <= LINE_WIDTH || items.every((item) => item.length <= 16);
  return fits && !line.includes("\n") ? line : `${open}\n  ${items.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}

exports.inspect = inspect;
