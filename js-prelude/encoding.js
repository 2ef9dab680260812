"use strict";

/** @param {string} message */
const invalidCharacter = (message) => Object.assign(new Error(message), { name: "InvalidCharacterError", code: 5 });

/** @param {unknown} text */
exports.btoa = (text) => {
  const encoded = host.encodeBase64(String(text));
  if (encoded === undefined)
    throw invalidCharacter("btoa takes only Latin-1. Encode other text with TextEncoder first");
  return encoded;
};

/** @param {unknown} encoded */
exports.atob = (encoded) => {
  const digits = String(encoded);
  // The host takes padding that is cut short.
  const isCut = digits.includes("=") && digits.replace(/[\t\n\f\r ]+/g, "").length % 4 !== 0;
  const text = isCut ? undefined : host.decodeBase64(digits);
  if (text === undefined) throw invalidCharacter("atob was given text that is not base64");
  return text;
};

exports.TextEncoder = class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return new Uint8Array(host.encodeUtf8(String(text)));
  }

  /** @type {(text: string, target: Uint8Array) => {read: number, written: number}} */
  encodeInto(text, target) {
    if (typeof text !== "string" || !(target instanceof Uint8Array)) {
      throw new TypeError("encodeInto takes a string and a Uint8Array");
    }
    const bytes = this.encode(text).subarray(0, target.length);
    const whole = bytes.slice(0, bytes.length - unfinishedUtf8(bytes));
    target.set(whole);
    return { read: host.decodeUtf8(whole.buffer, false)?.length ?? 0, written: whole.length };
  }
};

/**
 * How many bytes at the end start a character and do not finish it.
 * @param {Uint8Array} bytes
 */
function unfinishedUtf8(bytes) {
  for (let back = 1; back <= 3 && back <= bytes.length; back++) {
    const byte = bytes[bytes.length - back];
    if (byte >= 0x80 && byte < 0xc0) continue;
    // A start that is wrong already is not worth waiting on.
    const second = bytes[bytes.length - back + 1];
    const isTooLow = second < (byte === 0xe0 ? 0xa0 : byte === 0xf0 ? 0x90 : 0);
    const isTooHigh = second > (byte === 0xed ? 0x9f : byte === 0xf4 ? 0x8f : 0xff);
    return byte >= 0xc2 && byte <= 0xf4 && !isTooLow && !isTooHigh && Math.clz32(~(byte << 24)) > back ? back : 0;
  }
  return 0;
}

/** @param {Uint8Array} bytes */
const unfinishedUtf16 = (bytes) => (bytes.length % 2) + ((bytes[(bytes.length & ~1) - 1] & 0xfc) === 0xd8 ? 2 : 0);

/** What windows-1252, which is what the web means by Latin-1, has at 0x80 to 0x9f. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

/**
 * @typedef {object} Encoding
 * @property {string} name
 * @property {string[]} labels
 * @property {(bytes: Uint8Array) => number} unfinished
 * @property {(bytes: Uint8Array<ArrayBuffer>, fatal: boolean) => string | undefined} decode
 */

/** @type {Encoding[]} */
const ENCODINGS = [
  {
    name: "utf-8",
    labels: ["utf8", "unicode-1-1-utf-8"],
    unfinished: unfinishedUtf8,
    decode: (bytes, fatal) => host.decodeUtf8(bytes.buffer, fatal),
  },
  {
    name: "utf-16le",
    labels: ["utf-16"],
    unfinished: unfinishedUtf16,
    decode(bytes, fatal) {
      // An odd byte spoils one character, together with any half of a pair before it.
      const isCut = unfinishedUtf16(bytes) === 1;
      const text = require("./bytes.js").CODECS.utf16le.toText(bytes.buffer) + (isCut ? "\ud800" : "");
      return fatal && !text.isWellFormed() ? undefined : text.toWellFormed();
    },
  },
  {
    name: "windows-1252",
    labels: ["latin1", "l1", "iso-8859-1", "iso8859-1", "cp1252", "ascii", "us-ascii"],
    unfinished: () => 0,
    decode: (bytes) =>
      host.decodeLatin1(bytes.buffer).replace(/[\x80-\x9f]/g, (it) => WINDOWS_1252[it.charCodeAt(0) - 0x80]),
  },
];

exports.TextDecoder = class TextDecoder {
  #encoding;
  /** The start of a character that the last piece of a stream cut short. */
  #held = new Uint8Array();
  #atStart = true;
  #fatal;
  #ignoreBOM;

  /**
   * @param {unknown} label
   * @param {{fatal?: unknown, ignoreBOM?: unknown} | null} [options]
   */
  constructor(label = "utf-8", options) {
    const wanted = String(label).trim().toLowerCase();
    const encoding = ENCODINGS.find(({ name, labels }) => name === wanted || labels.includes(wanted));
    if (!encoding) throw require("./errors.js").unsupported(`the encoding ${label}`, "Use utf-8, utf-16le or latin1");
    // Node 20 drops a leading 0xff then.
    if (encoding.name === "windows-1252" && options?.ignoreBOM) {
      throw require("./errors.js").unsupported("the option ignoreBOM for latin1", "Leave it out");
    }
    this.#encoding = encoding;
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding() {
    return this.#encoding.name;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /** @type {(input?: ArrayBuffer | ArrayBufferView, options?: {stream?: unknown} | null) => string} */
  decode(input = new ArrayBuffer(0), options) {
    const stream = Boolean(options?.stream);
    const isView = ArrayBuffer.isView(input);
    if (!isView && !(input instanceof ArrayBuffer)) throw new TypeError("decode takes a Uint8Array or an ArrayBuffer");
    const piece = isView ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
    const bytes = new Uint8Array(this.#held.length + piece.length);
    bytes.set(this.#held);
    bytes.set(piece, this.#held.length);

    const end = bytes.length - (stream ? this.#encoding.unfinished(bytes) : 0);
    this.#held = bytes.slice(end);
    const text = this.#encoding.decode(bytes.slice(0, end), this.fatal);
    if (text === undefined) throw new TypeError(`the bytes are not valid ${this.encoding}`);
    const hasMark = this.#atStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#atStart = !stream || (this.#atStart && text === "");
    return hasMark ? text.slice(1) : text;
  }
};
