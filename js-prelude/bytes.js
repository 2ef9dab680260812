"use strict";
// Text to bytes and back in each of `Buffer`'s encodings. The host does the bulk of it.

/**
 * @typedef {object} Codec
 * @property {(text: string) => ArrayBuffer} toBytes
 * @property {(bytes: ArrayBuffer) => string} toText
 */

/**
 * A copy of what a view shows, in the form that the host takes.
 * @type {(view: ArrayBufferView, start?: number, end?: number) => ArrayBuffer}
 */
const copyOut = (view, start = 0, end = view.byteLength) =>
  /** @type {ArrayBuffer} */ (view.buffer.slice(view.byteOffset + start, view.byteOffset + end));

/** @param {string} text */
const lowBytes = (text) => host.decodeLatin1(host.encodeLatin1(text));

const NOT_BASE64 = /[^A-Za-z0-9+/]+/g;
const NOT_ASCII = /[\x80-\xff]/g;

/**
 * Node reads both alphabets, skips what is in neither, and stops at the first "=".
 * @param {string} text
 */
function readBase64(text) {
  const digits = lowBytes(text).split("=", 1)[0].replaceAll("-", "+").replaceAll("_", "/");
  let latin1 = host.decodeBase64(digits);
  if (latin1 === undefined) {
    const clean = digits.replace(NOT_BASE64, "");
    latin1 = host.decodeBase64(clean.length % 4 === 1 ? clean.slice(0, -1) : clean);
  }
  return host.encodeLatin1(latin1 ?? "");
}

/** @param {ArrayBuffer} bytes */
const writeBase64 = (bytes) => host.encodeBase64(host.decodeLatin1(bytes)) ?? "";

/** @param {ArrayBuffer} bytes */
function readUtf16(bytes) {
  const units = new Uint16Array(bytes, 0, bytes.byteLength >> 1);
  const pieces = [];
  // Each unit is an argument, and the engine's stack has room for only so many.
  for (let at = 0; at < units.length; at += 4096) {
    pieces.push(Reflect.apply(String.fromCharCode, undefined, units.subarray(at, at + 4096)));
  }
  return pieces.join("");
}

/** @satisfies {Record<string, Codec>} */
const CODECS = {
  utf8: { toBytes: (text) => host.encodeUtf8(text), toText: (bytes) => host.decodeUtf8(bytes, false) ?? "" },
  utf16le: { toBytes: (text) => host.encodeUtf16(text), toText: readUtf16 },
  latin1: { toBytes: (text) => host.encodeLatin1(text), toText: (bytes) => host.decodeLatin1(bytes) },
  ascii: {
    toBytes: (text) => host.encodeLatin1(text),
    toText: (bytes) => host.decodeLatin1(bytes).replace(NOT_ASCII, (it) => String.fromCharCode(it.charCodeAt(0) - 128)),
  },
  hex: { toBytes: (text) => host.decodeHex(lowBytes(text)), toText: (bytes) => host.encodeHex(bytes) },
  base64: { toBytes: readBase64, toText: writeBase64 },
  base64url: {
    toBytes: readBase64,
    toText: (bytes) => writeBase64(bytes).split("=", 1)[0].replaceAll("+", "-").replaceAll("/", "_"),
  },
};

/** @type {Map<string, Codec>} */
const BY_NAME = new Map(Object.entries(CODECS)).set("utf-8", CODECS.utf8).set("binary", CODECS.latin1);
for (const name of ["utf-16le", "ucs2", "ucs-2"]) BY_NAME.set(name, CODECS.utf16le);

/** @param {unknown} name */
exports.findCodec = (name) => BY_NAME.get(`${name}`.toLowerCase());
exports.CODECS = CODECS;
exports.copyOut = copyOut;
