"use strict";
// Node's `Buffer`. There is no pool, so each new one has an ArrayBuffer of its own.

const { CODECS, copyOut, findCodec } = require("./bytes.js");
const { outOfRange, unsupported, withCode, wrongType } = require("./errors.js");

const MAX_LENGTH = 2 ** 32;
const { fill, indexOf, lastIndexOf } = Uint8Array.prototype;

/** @param {unknown} name */
function codecFor(name) {
  const codec = findCodec(name);
  if (!codec) throw withCode(new TypeError(`Unknown encoding: ${name}`), "ERR_UNKNOWN_ENCODING");
  return codec;
}

/** @type {(value: unknown, name: string) => void} */
function mustBeBytes(value, name) {
  if (!(value instanceof Uint8Array)) throw wrongType(name, "an instance of Buffer or Uint8Array", value);
}

/** @type {(value: unknown, name: string, most?: number) => number} */
function position(value, name, most = MAX_LENGTH) {
  if (typeof value !== "number") throw wrongType(name, "of type number", value);
  if (!Number.isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < 0 || value > most) throw outOfRange(name, `>= 0 && <= ${most}`, value);
  return value;
}

/** @type {(value: any, most: number) => number} */
const clamp = (value, most) => Math.min(Math.max(Math.trunc(value) || 0, 0), most);

/**
 * Bytes as a string, which the engine compares and searches far faster than a loop could.
 * @type {(view: ArrayBufferView, start?: number, end?: number) => string}
 */
const asText = (view, start, end) => host.decodeLatin1(copyOut(view, start, end));

/** @type {(a: string, b: string) => number} */
const order = (a, b) => (a === b ? 0 : a < b ? -1 : 1);

/**
 * Looks through windows that double, so that a near match in a large buffer costs little.
 * @type {(bytes: Uint8Array, needle: string, from: number, isForward: boolean) => number}
 */
function scan(bytes, needle, from, isForward) {
  for (let size = 256; ; size *= 2) {
    const start = isForward ? from : Math.max(from - size, 0);
    const end = Math.min(from + needle.length + (isForward ? size : 0), bytes.length);
    const window = asText(bytes, start, end);
    const found = isForward ? window.indexOf(needle) : window.lastIndexOf(needle);
    if (found >= 0) return start + found;
    if (isForward ? end === bytes.length : start === 0) return -1;
  }
}

/** @type {(bytes: Uint8Array, value: any, offset: any, encoding: unknown, isForward: boolean) => number} */
function search(bytes, value, offset, encoding, isForward) {
  if (typeof offset === "string") return search(bytes, value, undefined, offset, isForward);
  let from = Math.trunc(offset);
  if (Number.isNaN(from)) from = isForward ? 0 : bytes.length;
  if (from < 0) from += bytes.length;
  if (typeof value === "number") {
    return from < 0 && !isForward
      ? -1
      : (isForward ? indexOf : lastIndexOf).call(bytes, value & 255, Math.max(from, 0));
  }
  const isText = typeof value === "string";
  if (!isText && !(value instanceof Uint8Array)) throw wrongType("value", "a number, a string or a Buffer", value);
  const codec = encoding === undefined ? CODECS.utf8 : isText ? codecFor(encoding) : findCodec(encoding);
  // Node has rules of its own for these two, which do not come down to a search for bytes.
  if (codec === CODECS.utf16le || (isText && codec === CODECS.utf8 && !value.isWellFormed())) {
    throw unsupported("a search of a Buffer for UTF-16 units", "Search the text that toString gives");
  }
  const needle = isText ? host.decodeLatin1((codec ?? CODECS.utf8).toBytes(value)) : asText(value);
  if (needle === "") return clamp(from, bytes.length);
  return from < 0 && !isForward ? -1 : scan(bytes, needle, clamp(from, bytes.length), isForward);
}

/**
 * The bytes that `fill` repeats.
 * @type {(value: any, encoding: unknown) => Uint8Array}
 */
function fillPattern(value, encoding) {
  if (ArrayBuffer.isView(value)) return new Uint8Array(copyOut(value));
  if (typeof value !== "string") return Uint8Array.of(value & 255);
  if (encoding != null && typeof encoding !== "string") throw wrongType("encoding", "of type string", encoding);
  const codec = codecFor(encoding || "utf8");
  return new Uint8Array(value === "" ? new ArrayBuffer(1) : codec.toBytes(value));
}

/** @type {new (...values: any[]) => Uint8Array} */
const Base = Uint8Array;

class Bytes extends Base {
  /** @type {(encoding?: unknown, start?: unknown, end?: unknown) => string} */
  toString(encoding = "utf8", start = 0, end = this.length) {
    const from = clamp(start, this.length);
    const to = clamp(end, this.length);
    return to <= from ? "" : codecFor(encoding).toText(copyOut(this, from, to));
  }

  toJSON() {
    return { type: "Buffer", data: Array.from(this) };
  }

  /** @type {(start?: number, end?: number) => any} */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {Uint8Array} other */
  equals(other) {
    mustBeBytes(other, "otherBuffer");
    return this.length === other.length && asText(this) === asText(other);
  }

  /** @type {(target: Uint8Array, targetStart?: number, targetEnd?: number, start?: number, end?: number) => number} */
  compare(target, targetStart = 0, targetEnd = target?.length, start = 0, end = this.length) {
    mustBeBytes(target, "target");
    const theirs = asText(
      target,
      position(targetStart, "targetStart"),
      position(targetEnd, "targetEnd", target.length),
    );
    return order(asText(this, position(start, "sourceStart"), position(end, "sourceEnd", this.length)), theirs);
  }

  /** @type {(target: Uint8Array, targetStart?: number, start?: number, end?: number) => number} */
  copy(target, targetStart = 0, start = 0, end = this.length) {
    mustBeBytes(target, "target");
    const [at, from, to] = [targetStart, start, end].map((it) => (Number.isFinite(+it) ? Math.floor(it) : 0));
    if (at < 0) throw outOfRange("targetStart", ">= 0", at);
    position(from, "sourceStart", this.length);
    if (to < 0) throw outOfRange("sourceEnd", ">= 0", to);
    const count = Math.min(to - from, this.length - from, target.length - at);
    if (count <= 0) return 0;
    target.set(this.subarray(from, from + count), at);
    return count;
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => number} */
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, true);
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => number} */
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, false);
  }

  /** @type {(value: unknown, offset?: unknown, encoding?: unknown) => boolean} */
  includes(value, offset, encoding) {
    return search(this, value, offset, encoding, true) >= 0;
  }

  /** @type {(text: string, offset?: unknown, length?: unknown, encoding?: unknown) => number} */
  write(text, offset, length, encoding) {
    if (offset === undefined) return this.write(text, 0);
    if (typeof offset === "string" && length === undefined) return this.write(text, 0, undefined, offset);
    if (typeof length === "string") return this.write(text, offset, undefined, length);
    const at = position(offset, "offset", this.length);
    const room = Math.min(this.length - at, length === undefined ? Infinity : position(length, "length", this.length));
    const codec = codecFor(encoding || "utf8");
    if (typeof text !== "string") throw wrongType("string", "of type string", text);
    const bytes = new Uint8Array(codec.toBytes(text));
    // Part of a character is never written.
    let count = Math.min(room, bytes.length);
    if (codec === CODECS.utf16le) count -= count % 2;
    while (codec === CODECS.utf8 && (bytes[count] & 0xc0) === 0x80) count--;
    this.set(bytes.subarray(0, count), at);
    return count;
  }

  /** @type {(value: unknown, offset?: unknown, end?: unknown, encoding?: unknown) => this} */
  fill(value, offset, end, encoding) {
    if (typeof value === "string") {
      if (offset === undefined || typeof offset === "string") return this.fill(value, 0, undefined, offset);
      if (typeof end === "string") return this.fill(value, offset, undefined, end);
    }
    const pattern = fillPattern(value, encoding);
    const from = offset === undefined ? 0 : position(offset, "offset");
    const to = offset === undefined || end === undefined ? this.length : position(end, "end", this.length);
    if (from >= to) return this;
    if (pattern.length === 0) {
      throw withCode(new TypeError("The argument 'value' is invalid: it has no bytes"), "ERR_INVALID_ARG_VALUE");
    }
    if (to - from < 64 && pattern.length === 1) return /** @type {this} */ (fill.call(this, pattern[0], from, to));
    this.set(pattern.subarray(0, to - from), from);
    for (let done = pattern.length; from + done < to; done *= 2) {
      this.copyWithin(from + done, from, Math.min(from + done, to - done));
    }
    return this;
  }
}

/** @type {(value: any, encodingOrOffset?: any, length?: any) => Bytes} */
function from(value, encodingOrOffset, length) {
  if (typeof value === "string") {
    const isNamed = typeof encodingOrOffset === "string" && encodingOrOffset !== "";
    return new Bytes((isNamed ? codecFor(encodingOrOffset) : CODECS.utf8).toBytes(value));
  }
  if (value instanceof ArrayBuffer) {
    const offset = +encodingOrOffset || 0;
    const size = length === undefined ? undefined : Math.max(+length || 0, 0);
    if (offset + (size ?? 0) > value.byteLength) {
      throw withCode(new RangeError("the offset or length is outside of buffer bounds"), "ERR_BUFFER_OUT_OF_BOUNDS");
    }
    return new Bytes(value, offset, size);
  }
  if (typeof value === "object" && value !== null) {
    const inner = value.valueOf?.();
    if (inner && inner !== value && (typeof inner === "string" || typeof inner === "object")) {
      return from(inner, encodingOrOffset, length);
    }
    if (value.length !== undefined || value.buffer instanceof ArrayBuffer) {
      const bytes = new Bytes(typeof value.length === "number" && value.length > 0 ? value.length : 0);
      if (bytes.length > 0) bytes.set(value);
      return bytes;
    }
    if (value.type === "Buffer" && Array.isArray(value.data)) return from(value.data);
    const text = value[Symbol.toPrimitive]?.("string");
    if (typeof text === "string") return from(text, encodingOrOffset);
  }
  throw wrongType("value", "a string, a Buffer, an ArrayBuffer or an array", value);
}

/** @type {(size: unknown, value?: unknown, encoding?: unknown) => Bytes} */
function alloc(size, value, encoding) {
  if (typeof size !== "number") throw wrongType("size", "of type number", size);
  if (!(size >= 0 && size <= MAX_LENGTH)) throw outOfRange("size", `>= 0 && <= ${MAX_LENGTH}`, size);
  const bytes = new Bytes(size);
  return value === undefined || size === 0 ? bytes : bytes.fill(value, 0, bytes.length, encoding);
}

/** @param {unknown} size */
const allocUnsafe = (size) => alloc(size);

/** @type {(value: unknown, encoding?: unknown) => number} */
function byteLength(value, encoding) {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
  if (typeof value !== "string") throw wrongType("string", "a string, a Buffer or an ArrayBuffer", value);
  const codec = findCodec(encoding) ?? CODECS.utf8;
  // For these, Node goes by the length alone and takes the text to be valid.
  if (codec === CODECS.hex) return value.length >> 1;
  if (codec.toBytes !== CODECS.base64.toBytes) return codec.toBytes(value).byteLength;
  const padding = value.endsWith("==") ? 2 : value.endsWith("=") ? 1 : 0;
  return Math.floor(((value.length - padding) * 3) / 4);
}

/** @type {(list: Uint8Array[], length?: number) => Bytes} */
function concat(list, length) {
  if (!Array.isArray(list)) throw wrongType("list", "an instance of Array", list);
  if (list.length === 0) return new Bytes(0);
  if (length !== undefined) position(length, "length");
  for (let index = 0; index < list.length; index++) mustBeBytes(list[index], `list[${index}]`);
  const whole = new Bytes(length ?? list.reduce((sum, piece) => sum + piece.length, 0));
  let at = 0;
  for (const piece of list) {
    const count = Math.min(piece.length, whole.length - at);
    whole.set(count < piece.length ? piece.subarray(0, count) : piece, at);
    at += count;
  }
  return whole;
}

/** @type {(a: Uint8Array, b: Uint8Array) => number} */
function compare(a, b) {
  mustBeBytes(a, "buf1");
  mustBeBytes(b, "buf2");
  return order(asText(a), asText(b));
}

/**
 * Old code calls this, with or without `new`. The class is apart so that inherited methods can make more of it.
 * @type {(value: unknown, encodingOrOffset?: unknown, length?: unknown) => Bytes}
 */
const Buffer = function (value, encodingOrOffset, length) {
  if (typeof value !== "number") return from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === "string") throw wrongType("string", "of type string", value);
  return alloc(value);
};

Object.assign(Buffer, {
  ...{
    prototype: Bytes.prototype,
    from,
    alloc,
    allocUnsafe,
    allocUnsafeSlow: allocUnsafe,
    byteLength,
    concat,
    compare,
  },
  of: (/** @type {number[]} */ ...items) => from(items),
  isBuffer: (/** @type {unknown} */ value) => value instanceof Bytes,
  isEncoding: (/** @type {unknown} */ name) => typeof name === "string" && findCodec(name) !== undefined,
});
Object.defineProperty(Buffer, Symbol.species, { value: Bytes });
Object.setPrototypeOf(Buffer, Uint8Array);
Object.assign(Bytes.prototype, require("./buffer-numbers.js").methods, {
  constructor: Buffer,
  toLocaleString: Bytes.prototype.toString,
});

exports.Buffer = Buffer;
exports.nodeModule = {
  Buffer,
  atob: (/** @type {unknown} */ encoded) => require("./encoding.js").atob(encoded),
  btoa: (/** @type {unknown} */ text) => require("./encoding.js").btoa(text),
  kMaxLength: MAX_LENGTH,
};
