// `node:path`, `Buffer` and SHA-256.

export function paths({ pick, several, options, repeat, call, check }, require) {
  const path = require("node:path");
  const text = () => several(["/", "/", "/", ".", "..", "a", "b.js", ".js", "é\\"], 6).join("");
  repeat(60, () => {
    for (const name of ["normalize", "dirname", "basename", "extname", "parse", "isAbsolute"]) call(path, name, text());
    call(path, "join", text(), text(), pick(["", "x"]));
    call(path, "resolve", text(), text());
    call(path, "relative", text(), text());
    call(path, "basename", text(), pick([".js", "a", "b.js", "xa", "."]));
    const parts = { root: ["/", ""], dir: ["/", "a", "/a/"], base: ["b.c", ""], name: ["n"], ext: [".e", "e", ""] };
    call(path, "format", options(parts, 2));
  });
  for (const name of ["join", "resolve", "relative", "dirname", "basename", "parse", "format", "toNamespacedPath"]) {
    for (const value of [undefined, null, 1, ["a"]]) call(path, name, value);
  }
  check("members", () => [path.sep, path.delimiter, path.posix === path, require("path/posix") === path]);
  check("win32", () => path.win32.join("a", "b"));
}

export function bufferText({ random, pick, several, repeat, call, check }, require) {
  const { Buffer } = require("node:buffer");
  const encodings = ["utf8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le", "UCS-2", "binary"];
  const pieces = [..."aAfF09gQ+/-_= \né€😀šĽ", "==", "YWJj", "c3", "\ud800", "\0", "\ufeff"];
  const encoding = () => (random(8) ? pick(encodings) : pick([undefined, null, "", "nope", 5]));
  const index = () => pick([undefined, 0, 1, 2, 3, 5, 20, -1, 1.5, NaN, null, "2", Infinity]);
  repeat(90, () => {
    const text = several(pieces, 8).join("");
    call(Buffer, "from", text, encoding());
    call(Buffer, "from", text, pick(["hex", "base64"]));
    call(Buffer, "byteLength", text, encoding());
    call(Buffer, "alloc", pick([0, 1, 5, 9]), pick([text, 258, "", Uint8Array.of(1, 2)]), encoding());
    const bytes = several([0, 65, 97, 0x80, 0xbf, 0xc3, 0xe2, 0xed, 0xf0, 0x9f, 0xd8, 0xfb, 0xff], 9);
    const range = [encoding(), ...(random(2) ? [index(), index()] : [])];
    check(["toString", bytes, range], () =>
      Buffer.from([1, ...bytes])
        .subarray(1)
        .toString(...range),
    );
    const rest = pick([
      [],
      [encoding()],
      [index(), encoding()],
      [random(4), random(8), encoding()],
      [index(), index()],
    ]);
    for (const name of ["write", "fill"]) {
      const buffer = Buffer.alloc(7, 1);
      check([name, text, rest], () => [buffer[name](text, ...rest), buffer]);
    }
  });
}

export async function bufferMethods({ random, pick, several, repeat, call, check, each }, require) {
  const { Buffer } = require("node:buffer");
  const index = () => pick([undefined, 0, 0, 1, 2, 3, 5, 20, -1, -20, 1.5, NaN, null, "2", Infinity]);
  const bytes = () => Buffer.from(several([97, 97, 98, 0xc3, 0xa9], 8));
  const kinds = "UInt8 Int8 UInt16LE Uint16BE Int16BE UInt32BE Int32LE BigInt64BE BigUInt64LE FloatLE DoubleBE";
  repeat(50, () => {
    const on = (name, ...values) => {
      const buffer = bytes();
      check([buffer, name, ...values], () => [buffer[name](...values), buffer, values[0]]);
    };
    const needle = () => pick(["a", "ab", "", "é", "61", 97, 353, -159, Buffer.from("ba"), Buffer.alloc(0), null]);
    for (const name of ["indexOf", "lastIndexOf", "includes"]) {
      on(name, needle(), index(), pick([undefined, undefined, "latin1", "hex", "utf8"]));
    }
    on(pick(["slice", "subarray"]), index(), index());
    on("copy", bytes(), ...Array.from({ length: random(4) }, index));
    on("compare", bytes(), ...Array.from({ length: random(5) }, index));
    on("fill", pick([7, -1, true, undefined, bytes()]), ...Array.from({ length: random(3) }, index));
    on("equals", bytes());
    on(`read${pick(kinds.split(" "))}`, index());
    on(`write${pick(kinds.split(" "))}`, pick([1, -1, 200, 70000, 1.5, 2 ** 32, "3", 5n, -5n]), pick([0, index()]));
    call(Buffer, "concat", [bytes(), Uint8Array.of(1), bytes()], index());
    call(Buffer, "compare", bytes(), bytes());
  });
  for (const value of [undefined, 5, {}, [257, -1, "2"], { length: 2, 0: 1 }, { type: "Buffer", data: [1] }]) {
    for (const name of ["from", "alloc", "isBuffer", "isEncoding", "byteLength", "concat"]) call(Buffer, name, value);
  }
  const large = Buffer.from(`${"ab".repeat(3000)}needle${"ab".repeat(3000)}`);
  await each("buffer", [
    () => [large.indexOf("needle"), large.lastIndexOf("needle"), large.indexOf("none"), large.lastIndexOf("none")],
    () => ["hex", "base64", "utf16le"].map((it) => Buffer.from(large.toString(it), it).equals(large)),
    () => [JSON.stringify(Buffer.from("hi")), `${Buffer.from("hi")}`, Buffer.from("hi").toLocaleString()],
    () => [Buffer.from("ab").map((it) => it + 1), Buffer.from("ab").filter(Boolean), Buffer.from("ab").toReversed()],
    () => [Buffer.of(1, 2), Buffer.from(Uint16Array.of(258)), Buffer.from(new String("a")), Buffer.name],
    () => [large instanceof Buffer, large instanceof Uint8Array, large.constructor === globalThis.Buffer],
    () => {
      const memory = Uint8Array.of(1, 2, 3, 4);
      Buffer.from(memory.buffer, 1, 2).slice(1).fill(9);
      Buffer.from(memory).fill(0);
      return memory;
    },
    () => Buffer.from(new ArrayBuffer(2), 3),
  ]);
}

export async function sha256({ pick, several, repeat, call, check, each }, require) {
  const crypto = require("node:crypto");
  const encodings = [undefined, "hex", "base64", "base64url", "latin1", "utf8", "utf16le", "buffer", "nope"];
  repeat(40, () => {
    const data = () => pick([several([..."a0fé😀=", "\ud800"], 6).join(""), Uint16Array.of(1, 2, 3).subarray(1), ""]);
    const [first, second, from, to] = [data(), data(), pick(encodings), pick(encodings)];
    check([first, second, from, to], () => crypto.createHash("sha256").update(first, from).update(second).digest(to));
    call(crypto, "hash", "SHA256", first, to);
  });
  const hash = crypto.createHash("sha256").update("a");
  const digest = async (...values) => new Uint8Array(await globalThis.crypto.subtle.digest(...values));
  await each("hash", [
    () => [hash.copy().update("b").digest("hex"), hash.digest("hex")],
    () => hash.digest(),
    () => hash.update("a"),
    () => crypto.createHash("sha256").update(5),
    () => crypto.createHash("md5").digest("hex"),
    () => crypto.randomUUID().length,
    () => digest("SHA-256", Uint8Array.of(1, 2, 3).subarray(1)),
    () => digest({ name: "sha-256" }, new ArrayBuffer(70)),
    () => digest("SHA-256", "text"),
    () => digest("SHA-1", new ArrayBuffer(1)),
  ]);
}
