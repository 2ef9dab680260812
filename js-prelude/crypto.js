"use strict";
// SHA-256, by `node:crypto` and by the global `crypto`.

const { CODECS, copyOut, findCodec } = require("./bytes.js");
const { missing, unsupported, withCode, wrongType } = require("./errors.js");

const NAMES = ["sha256", "sha-256", "sha2-256", "rsa-sha256"];

/** @param {unknown} algorithm */
function mustBeSha256(algorithm) {
  if (typeof algorithm !== "string") throw wrongType("algorithm", "of type string", algorithm);
  if (!NAMES.includes(algorithm.toLowerCase())) throw unsupported(`the hash ${algorithm}`, 'Use "sha256"');
}

/** @type {(data: unknown, encoding?: unknown) => ArrayBuffer} */
function toBytes(data, encoding) {
  if (ArrayBuffer.isView(data)) return copyOut(data);
  if (typeof data !== "string") throw wrongType("data", "a string, a Buffer, a TypedArray or a DataView", data);
  const codec = (typeof encoding === "string" && findCodec(encoding)) || CODECS.utf8;
  if (codec === CODECS.hex && data.length % 2 === 1) {
    throw withCode(new TypeError(`hex cannot have ${data.length} digits`), "ERR_INVALID_ARG_VALUE");
  }
  return codec.toBytes(data);
}

/** @type {(digest: ArrayBuffer, encoding: unknown) => string | Uint8Array} */
const present = (digest, encoding) =>
  findCodec(encoding)?.toText(digest) ?? require("./buffer.js").nodeModule.Buffer(digest);

class Hash {
  /** @type {ArrayBuffer[] | undefined} */
  #pieces;

  /** @param {ArrayBuffer[]} pieces */
  constructor(pieces) {
    this.#pieces = pieces;
  }

  #unfinished() {
    if (!this.#pieces) throw withCode(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED");
    return this.#pieces;
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    this.#unfinished().push(toBytes(data, encoding));
    return this;
  }

  copy() {
    return new Hash(this.#unfinished().slice());
  }

  /** @param {unknown} [encoding] */
  digest(encoding) {
    const pieces = this.#unfinished();
    this.#pieces = undefined;
    const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.byteLength, 0));
    let at = 0;
    for (const piece of pieces) {
      whole.set(new Uint8Array(piece), at);
      at += piece.byteLength;
    }
    return present(host.sha256(whole.buffer), encoding);
  }
}

/** @type {(algorithm: unknown, options?: {outputLength?: number}) => Hash} */
function createHash(algorithm, options) {
  mustBeSha256(algorithm);
  if ((options?.outputLength ?? 32) !== 32) throw unsupported("the option outputLength", "Slice the digest");
  return new Hash([]);
}

/** @type {(algorithm: unknown, data: unknown, encoding?: unknown) => string | Uint8Array} */
function hash(algorithm, data, encoding = "hex") {
  mustBeSha256(algorithm);
  const bytes = toBytes(data);
  if (typeof encoding !== "string") throw wrongType("outputEncoding", "of type string", encoding);
  if (encoding.toLowerCase() !== "buffer" && !findCodec(encoding || "utf8")) {
    throw withCode(new TypeError(`Unknown encoding: ${encoding}`), "ERR_INVALID_ARG_VALUE");
  }
  return present(host.sha256(bytes), encoding || "utf8");
}

/** @type {(names: string, instead: string) => Record<string, () => never>} */
const without = (names, instead) =>
  Object.fromEntries(names.split(" ").map((name) => [name, missing(`crypto's ${name}`, instead)]));

const ONLY_HASH = "It has only the hash SHA-256";
const NOT_RANDOM = "Use Math.random(), which a replay repeats, and never for a secret";

const subtle = {
  /** @type {(algorithm: any, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    const isView = ArrayBuffer.isView(data);
    if (!isView && !(data instanceof ArrayBuffer)) throw wrongType("data", "bytes, as TextEncoder gives them", data);
    const name = String(algorithm?.name ?? algorithm);
    if (name.toUpperCase() !== "SHA-256") throw unsupported(`the hash ${name}`, 'Use "SHA-256"');
    return host.sha256(isView ? copyOut(data) : data);
  },
  ...without("encrypt decrypt sign verify generateKey importKey exportKey deriveKey deriveBits", ONLY_HASH),
};

const webcrypto = { subtle, ...without("getRandomValues randomUUID", NOT_RANDOM) };

exports.crypto = webcrypto;
exports.nodeModule = {
  ...{ createHash, hash, webcrypto, ...webcrypto },
  ...without("randomBytes randomInt randomFill randomFillSync", NOT_RANDOM),
  ...without("createHmac createCipheriv createDecipheriv createSign createVerify pbkdf2Sync scryptSync", ONLY_HASH),
};
