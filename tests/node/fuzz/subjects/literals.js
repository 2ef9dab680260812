// What is written out in the source: numbers, BigInts, strings, templates, names and objects.

import { code, commas, expr, joined, logged, stmt, template } from "../tree.js";
import { primitive, traced } from "./values.js";

const digits = (r, alphabet, most) =>
  r.some(1, most, (i) => r.maybe("_", i > 0 ? 0.05 : 0) + r.pick([...alphabet])).join("");
const decimal = (r, most) => digits(r, "0123456789", most);

/** Long enough to need rounding. */
const integer = (r) =>
  r.oneOf(
    () => `${r.int(1, 9)}${r.maybe(decimal(r, 30), 0.8)}`,
    () => `0${r.word("x X")}${digits(r, "0189abeEfF", 22)}`,
    () => `0${r.word("o O")}${digits(r, "0147", 28)}`,
    () => `0${r.word("b B")}${digits(r, "01", 70)}`,
  );

function number(r, { strict }) {
  const exponent = r.maybe(`${r.word("e E e+ e-")}${r.word("0 1 02 1_0 22 23 308 324 400")}`);
  return r.oneOf(
    () => integer(r),
    () => `${r.int(0, 999)}.${r.maybe(decimal(r, 25), 0.8)}${exponent}`,
    () => `.${decimal(r, 25)}${exponent}`,
    () => `${r.int(0, 99)}${exponent}`,
    !strict && (() => r.word("00 017 08 019 09.5 08e1 0777777777777 07777777777777777777777")),
  );
}

const bigint = (r) => expr`(${r.maybe("-", 0.4)}${r.chance(0.7) ? integer(r) : r.word("0 1 64 0x8000000000000000")}n)`;

// docs/scripts.md lists that a comparison reads a malformed numeral.
const wellFormed = (r) => expr`"${integer(r).replaceAll("_", "")}"`;

const withBigint = (r, mode) =>
  r.oneOf(
    () => expr`${bigint(r)} ${r.word("< <= == > !=")} ${r.pick([number(r, mode), primitive(r), wellFormed(r)])}`,
    () => expr`((big) => [Number(big), big == Number(big), big < Number(big), big >= String(big)])(${bigint(r)})`,
    () => expr`((big) => [big++, big, --big, ~big, -big, !big, big >>= 65n, big %= 7n])(${bigint(r)})`,
    () => expr`BigInt(${r.pick([number(r, mode), primitive(r), `" ${r.maybe(r.word("- +"), 0.3)}${integer(r)}\\n"`])})`,
    () => expr`BigInt.${r.word("asIntN asUintN")}(${r.word('0 1 7 63 65 128 1.9 "8" -1')}, ${bigint(r)})`,
    () => expr`${r.word("Number parseInt parseFloat")}("${integer(r)}")`,
  );

const ESCAPES = String.raw`a é 😀 $ { \n \t \v \b \f \r \\ \' \" \a \é \😀 \$ \x41 \xff \u0041 \ud83d \ude00 \u{0}
  \u{1F600} \u{00000041} \u{10FFFF} \u{d800} \0.`;
const BREAKS = ["\\\n", "\\\r", "\\\u2028", "\u2028", "\u2029", "\t"];
const OCTAL = String.raw`\0 \1 \8 \9 \08 \101 \377 \400 \47 7`;
const BROKEN = String.raw`\xg \u \u{ \u{110000} \01 \9 \u12.`;

const piece = (r) => (r.chance(0.8) ? r.word(ESCAPES) : r.pick(BREAKS));

function string(r, { strict }) {
  const quote = r.word(`" '`);
  return expr`${quote}${joined("", r.some(0, 5, () => (!strict && r.chance(0.2) ? r.word(OCTAL) : piece(r))))}${quote}`;
}

/** Only a tag allows a broken escape. The dot keeps a `$` from meeting a `{`. */
const quasi = (r, isTagged) =>
  template(...r.some(0, 5, () =>
    r.oneOf(
      () => piece(r).replace("{", (brace, at) => (at === 0 ? ".{" : brace)),
      () => r.pick(["\n", "\r\n", "\r", "\\`", "\\${", "'\"", "//", "/*"]),
      () => (r.chance(0.8) ? primitive(r) : quasi(r, false)),
      isTagged && (() => r.word(BROKEN)),
    )));

const tagged = (r) =>
  r.oneOf(
    () => quasi(r, false),
    () => expr`${r.word("String.raw tag tag")}${quasi(r, true)}`,
    // A place in the source keeps its strings, and shares them with no other place.
    () => expr`((site) => [site() === site(), site() === first${template("a")}])(() => first${template("a")})`,
    () => expr`String.raw({ raw: ${r.word('"abc" [] [1,,2] {length:2} null')} }, ${primitive(r)}, ${primitive(r)})`,
  );

function object(r, mode) {
  const key = () =>
    r.oneOf(
      () => r.word(String.raw`p p q "p" \u0070 \u{71} get set async await class é 𠮷`),
      // Node names a method `08() {}` "08", against the standard.
      () => r.pick([number(r, { strict: true }), `${integer(r)}n`, string(r, mode)]),
      () => code`[${traced(r, r.word('"p" "q" "__proto__" -0 1e21 Symbol.match'))}]`,
    );
  const member = () =>
    r.oneOf(
      () => code`${key()}: ${r.pick([traced(r), "() => {}", "function () {}", "class {}", "(0, () => {})"])}`,
      () => code`get ${key()}() { return log("get", super.p); }`,
      () => code`set ${key()}(value) { log("set", value); }`,
      () => code`${r.pick(["", "async ", "*", "async *"])}${key()}() {}`,
      () => code`...${r.pick(['"ab"', "null", "1", "[1, , 2]", '{ get p() { return log("spread"); } }'])}`,
      () => r.word("round __proto__"),
    );
  const parent = r.maybe(code`${r.word("__proto__ '__proto__'")}: ${r.word("null 1 {p:9} {p:9}")}`, 0.3);
  // After a spread that comes first, Node adds the accessors last, against the standard.
  return expr`inspect({ ${commas("lead: 0", r.some(0, 2, member), parent, r.some(1, 3, member))} })`;
}

export function literals(r, mode) {
  const literal = () =>
    r.oneOf(
      () => expr`${r.maybe("-", 0.2)}${number(r, mode)}`,
      () => withBigint(r, mode),
      () => string(r, mode),
      () => tagged(r),
      () => object(r, mode),
    );
  return [
    stmt`const __proto__ = 3, first = (strings) => strings, tag = (...all) => all;`,
    stmt`const names = (own) => [own.get?.name, own.set?.name].join();`,
    stmt`const inspect = (it) => [it, it.p, Object.values(Object.getOwnPropertyDescriptors(it)).map(names)];`,
    ...r.some(4, 9, () => logged(literal())),
  ];
}
