// JSON.stringify of any value, and JSON.parse of what it wrote and of text that is nearly JSON.

import { code, commas, expr, joined, logged, stmt } from "../tree.js";
import { text } from "./strings.js";
import { primitive } from "./values.js";

const ODD = ["() => 1", "Symbol()", "new Date(0)", "new Date(NaN)", "Object(1)", 'Object("s")', "Object(false)", "/x/",
  "new Map([[1, 2]])", "[, 1]", "1e-7", "5e-324", "0.1 + 0.2", "1n", "new Uint8Array(2)", "Object.create({ p: 1 })",
  "{ toJSON: (key) => log(key) }", "{ toJSON() {} }", 'new Proxy([1], {})', '{ get p() { return log("get"); } }'];

function value(r, depth) {
  const key = () => r.oneOf(() => r.word('p q p 2 1 "" ["__proto__"] length'), () => text(r, 2));
  const array = () => expr`[${commas(r.some(0, 3, () => value(r, depth - 1)))}]`;
  const object = () => expr`{ ${commas(r.some(0, 3, () => code`${key()}: ${value(r, depth - 1)}`))} }`;
  if (depth > 0 && r.chance(0.7)) return r.oneOf(array, object);
  return r.oneOf(() => primitive(r), () => text(r), () => expr`${r.pick(ODD)}`);
}

const SCALARS = String.raw`0 -0 1 -1.5 1.0 1E3 1e-400 1e400 0.1 12345678901234567890 9007199254740993 4.35 1e23
  2.2250738585072011e-308 true false null "" "a" "é😀" "\\n\\/\\b" "\\u00e9" "\\ud83d\\ude00" "\\ud83d" "\\u0000"`;
const BROKEN = String.raw`01 +1 .5 1. 1e - 0x1 NaN undefined "\\x41" "\\u12" "\t" "a tru [1,] {,} /**/1 \ufeff1 \xa01`;

/** JSON as it is spelt inside a string in single quotes. */
function written(r, depth) {
  const space = () => r.maybe(r.pick([" ", "\\n", "\\t", "\\r"]), 0.15);
  const entry = () => code`"${r.word("p q p 1 0 __proto__ é")}"${space()}:${written(r, depth - 1)}`;
  const core = r.oneOf(
    () => expr`${r.word(r.chance(0.06) ? BROKEN : SCALARS)}`,
    depth > 0 && (() => expr`[${commas(r.some(0, 3, () => written(r, depth - 1)))}]`),
    depth > 0 && (() => expr`{${commas(r.some(0, 3, entry))}}`),
  );
  return expr`${joined("", space())}${core}`;
}

const visitor = (r) =>
  r.pick([
    "(key, value) => (log(key), value)",
    '(key, value) => (typeof value === "number" ? undefined : value)',
    '(key, value) => (typeof value === "bigint" || key === "p" ? typeof value : value)',
    'function (key, value) { if (key === "p") delete this.q; return value; }',
  ]);

export function json(r) {
  const replacer = () => r.pick(["null", "null", visitor(r), '["q", "p", 1, "p"]']);
  const levels = r.pick([3, 3, 60, 200]);
  const step = () =>
    r.oneOf(
      () => logged(expr`JSON.stringify(data)`),
      () => logged(expr`JSON.stringify(data, ${replacer()}, ${r.word('2 2 0 11 "\\t" "--é--------x" Object(1)')})`),
      () => logged(expr`JSON.parse(JSON.stringify(data)${r.maybe(`, ${visitor(r)}`, 0.3)})`),
      () => logged(expr`JSON.parse('${written(r, 2)}'${r.maybe(`, ${visitor(r)}`, 0.3)})`),
      () => logged(expr`JSON.stringify(JSON.parse('${written(r, 3)}'))`),
      r.chance(0.1) && (() => logged(expr`JSON.parse("[".repeat(${levels}) + "]".repeat(${levels})).length`)),
      r.chance(0.1) && (() => logged(expr`JSON.stringify(((it) => (it.self = it))({ data }))`)),
    );
  return [stmt`const data = ${value(r, 3)};`, ...r.some(2, 5, step)];
}
