"use strict";
// Shows a value as Node does, but leaves out no item and no level of a tool's result.

const LINE_WIDTH = 100;
const MAX_DEPTH = 32;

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
  if (["Number", "String", "Boolean"].includes(name)) return [`[${name}: ${inspect(object.valueOf())}]`, true];
  const tag = object[Symbol.toStringTag];
  if (tag === "URL" || tag === "URLSearchParams") return [`${tag} ${quote(String(object))}`, true];
  // Showing its items would use them up.
  if (typeof tag === "string" && / Iterator$|^Generator$/.test(tag)) {
    return [`[${tag}] { <put it in [...] to see its items> }`, true];
  }
  return [name === "Object" || name === "Array" ? (tag ? `Object [${tag}]` : "") : name, false];
}

/**
 * @param {any} object
 * @param {boolean} isList
 * @param {(value: unknown) => string} show
 */
function entries(object, isList, show) {
  const shown = isList || object instanceof Set ? Array.from(object, (item) => show(item)) : [];
  if (object instanceof Map) object.forEach((value, key) => shown.push(`${show(key)} => ${show(value)}`));
  for (const key of Reflect.ownKeys(object)) {
    if (isList && typeof key === "string" && String(Number(key) >>> 0) === key) continue;
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (property?.enumerable || (object instanceof Error && (key === "cause" || key === "errors"))) {
      shown.push(`${showKey(key)}: ${property?.get ? "[Getter]" : property?.set ? "[Setter]" : show(property?.value)}`);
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
