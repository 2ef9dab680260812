// The globals that come from the web.

export async function cloning({ each }) {
  const { structuredClone: clone, Buffer } = globalThis;
  const facts = (error) => [error.constructor.name, error.name, error.message, error.cause, Object.keys(error)];
  class Custom extends TypeError {
    name = "Custom";
    extra = 1;
  }
  class Point {
    x = 1;
    get y() {
      return 2;
    }
  }
  const error = new RangeError("m", { cause: { a: 1 } });
  const bytes = Uint8Array.of(1, 2, 3);
  await each("clone", [
    () => [facts(clone(error)), clone(error).stack === error.stack, clone(error).cause === error.cause],
    () => [facts(clone(new Custom("m"))), facts(clone(new AggregateError([1], "m")))],
    () => [Object.hasOwn(clone(new Error()), "message"), "cause" in clone(new Error("m"))],
    () => clone(Object.assign(Object.create(Error.prototype), { message: "m" })),
    () => [clone(new Point()), clone(new Point()) instanceof Point, clone({ constructor: 1, [Symbol()]: 2 })],
    () =>
      Object.getOwnPropertyDescriptor(clone(Object.defineProperty({}, "a", { get: () => 1, enumerable: true })), "a"),
    () => [1n, 1, "a", false].map((it) => clone(Object(it)).valueOf()),
    () => Object.entries(clone(Object.assign(new Array(3), { 1: "a", more: 2 }))),
    () => [clone(Buffer.from("ab")), clone(new DataView(bytes.buffer, 1)).getUint8(0)],
    () => new Set(clone([bytes, bytes.subarray(1)]).map((view) => view.buffer)).size,
    () => [String(clone(/a\/b/gi)), clone(Object.assign(/a/g, { lastIndex: 1 })).lastIndex, +clone(new Date(NaN))],
    () => [[...clone(new Map([[{ a: 1 }, [2]]]))], [...clone(new Set([1n]))], clone(JSON.parse('{"__proto__":1}'))],
    ...[Object(Symbol()), [].values(), (function* () {})(), new WeakMap(), () => 1].map((it) => () => clone([it])),
    () => clone(),
    () => clone(bytes.slice(), { transfer: [new ArrayBuffer(1)] }),
  ]);
}

export function encodings({ random, pick, several, options, repeat, call, check }) {
  const { TextDecoder, TextEncoder } = globalThis;
  // Node 20 misreads windows-1252, which later versions mend, so it cannot judge that one.
  const labels = ["utf-8", "utf-8", " UTF8 ", "utf-16le", "utf-16"];
  const pieces = [[65], [0], [0x80], [0xc3], [0xe0], [0xed], [0xf0, 0x9f], [0xa9], [0xd8], [0xdc], [0xff], [0xc0]];
  repeat(80, () => {
    const [label, given] = [pick(labels), options({ fatal: [true, 0], ignoreBOM: [true] }, 4)];
    const mark = label.includes("16") ? [0xff, 0xfe] : [0xef, 0xbb, 0xbf];
    const bytes = Uint8Array.from([random(4) ? [] : mark, ...several(pieces, 6)].flat());
    const cut = random(2) ? undefined : random(bytes.length + 1);
    check([label, given, bytes, cut], () => {
      const decoder = new TextDecoder(label, given);
      const start = cut === undefined ? "" : decoder.decode(bytes.subarray(0, cut), { stream: true });
      return [start + decoder.decode(bytes.subarray(cut)), decoder.encoding, decoder.fatal];
    });
    const [text, target] = [several([..."aé€😀", "\ud800"], 4).join(""), new Uint8Array(random(8))];
    check([text, target], () => [new TextEncoder().encodeInto(text, target), target]);
    call(globalThis, "atob", several(["YQ", "YWI", "YWJj", "=", "=", " ", "\n", "-", "Y"], 4).join(""));
  });
}

export async function urls({ pick, several, repeat, check, each }) {
  const { URL, URLSearchParams } = globalThis;
  const parts = "protocol username password host hostname port pathname search hash".split(" ");
  const starts = ["https://a.example/", "http://u:p@A.example:80/", "file:///", "git+ssh://h/", "x:", "//h/", "", "/"];
  const pieces = [..."//?#&= é%+'\"`{\\@:;~^|[", "..", ".", "a", "b", "%2e", "%41"];
  const text = () => several(pieces, 6).join("");
  const read = (url) => [url.href, url.origin, parts.map((part) => url[part]), [...url.searchParams]];
  repeat(50, () => {
    const [address, base] = [pick(starts) + text(), pick([undefined, "https://b.example/x/y?q#h", "file:///x/y"])];
    check([address, base], () => read(new URL(address, base)));
    const [part, value] = [pick(parts), pick([text(), "8080", "", "http", "c.example:1"])];
    check([part, value], () => read(Object.assign(new URL("https://u@a.example:9/p?q#h"), { [part]: value })));
    const [query, method, name] = [text(), pick(["append", "set", "delete", "has", "get", "sort"]), pick(pieces)];
    check([query, method, name], () => {
      const url = new URL(`https://a.example/?${query}`);
      return [url.searchParams[method](name, "\ud800 "), url.href, [...url.searchParams]];
    });
  });
  await each("query", [
    ...[null, ["ab"], [new Set("ab")], { a: [1, 2] }, new Map([[1, 2]])].map(
      (it) => () => `${new URLSearchParams(it)}`,
    ),
    () => new URLSearchParams().append("a"),
    () => {
      const params = new URLSearchParams("a=1&b=2&c=3&d=4");
      for (const name of params.keys()) params.delete(name);
      return `${params}`;
    },
  ]);
}

export async function scheduling({ each }) {
  const { setTimeout, setInterval, clearInterval, queueMicrotask } = globalThis;
  const seen = [];
  await each("order", [
    async () => {
      for (const ms of [1, 0, -5, NaN, 2 ** 31, undefined]) setTimeout(() => seen.push(ms), ms);
      Promise.resolve().then(() => seen.push("before"));
      queueMicrotask(() => seen.push("microtask"));
      Promise.resolve().then(() => seen.push("after"));
      await new Promise((done) => setTimeout(done, 20));
      return seen;
    },
    async () => {
      let ticks = 0;
      await new Promise((done) => {
        const id = setInterval(() => ++ticks === 2 && done(clearInterval(`${+id}`)));
      });
      await new Promise((done) => setTimeout(done, 20));
      return ticks;
    },
  ]);
}

/** Gives no checks of its own: what it prints is compared. */
export function printing() {
  const { console, Buffer, URL } = globalThis;
  const cycle = {};
  cycle.self = cycle;
  const named = new (class {
    toString() {
      return "named";
    }
  })();
  const values = ["a", "12.5px", "", 1.5, -0, 5n, null, undefined, true, Symbol("s"), [1], { a: 1 }, named];
  for (const format of ["%s", "%d", "%i", "%f", "%c|%%|%x"]) for (const value of values) console.log(format, value);
  for (const value of ["a", undefined, { a: [1] }, cycle]) console.log("%j and %s", value);
  console.log("%s %s %s", Buffer.from("hi"), new URL("https://a.example"), new Date(0));
  console.log(Buffer.from("hi"), [Buffer.alloc(0)], Buffer.alloc(51), Buffer.alloc(60, 255));
  console.log(Object.assign(new Array(4), { 1: 1 }), Object(1n), Object("ab"), new WeakSet());
  console.count(1);
  console.count("1");
}
