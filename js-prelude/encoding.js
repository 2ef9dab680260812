"use strict";

/** @param {string} message */
const invalidCharacter = (message) => Object.assign(new Error(message), { name: "InvalidCharacterError" });

/** @param {unknown} text */
exports.btoa = (text) => {
  const encoded = host.encodeBase64(String(text));
  if (encoded === undefined)
    throw invalidCharacter("btoa takes only Latin-1. Encode other text with TextEncoder first");
  return encoded;
};

/** @param {unknown} encoded */
exports.atob = (encoded) => {
  const text = host.decodeBase64(String(encoded));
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
    if (byte < 0x80 || byte >= 0xc0) return Math.clz32(~(byte << 24)) > back ? back : 0;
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
    labels: ["utf8"],
    unfinished: unfinishedUtf8,
    decode: (bytes, fatal) => host.decodeUtf8(bytes.buffer, fatal),
  },
  {
    name: "utf-16le",
    labels: ["utf-16"],
    unfinished: unfinishedUtf16,
    decode(bytes, fatal) {
      const units = Array.from(new Uint16Array(bytes.buffer, 0, bytes.length >> 1), (unit) =>
        String.fromCharCode(unit),
      );
      const text = units.join("") + (bytes.length % 2 ? "\ud800" : "");
      return fatal && !text.isWellFormed() ? undefined : text.toWellFormed();
    },
  },
  {
    name: "windows-1252",
    labels: ["latin1", "iso-8859-1", "ascii", "us-ascii"],
    unfinished: () => 0,
    decode: (bytes) => Array.from(bytes, (byte) => WINDOWS_1252[byte - 0x80] ?? String.fromCharCode(byte)).join(""),
  },
];

exports.TextDecoder = class TextDecoder {
  #encoding;
  /** The start of a character that the last piece of a stream cut short. */
  #held = new Uint8Array();
  #atStart = true;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const wanted = String(label).trim().toLowerCase();
    const encoding = ENCODINGS.find(({ name, labels }) => name === wanted || labels.includes(wanted));
    if (!encoding) throw new RangeError(`TextDecoder reads utf-8, utf-16le and latin1, not ${label}`);
    this.#encoding = encoding;
    this.encoding = encoding.name;
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBuffer | ArrayBufferView} input */
  decode(input = new ArrayBuffer(0), { stream = false } = {}) {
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
