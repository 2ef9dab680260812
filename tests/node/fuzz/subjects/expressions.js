// Operators, and the order in which their operands are read, converted and written.

import { block, code, commas, expr, guarded, joined, stmt, template } from "../tree.js";
import { convertible, failing, primitive, traced } from "./values.js";

const BINARY = "+ + + - * / % & | ^ < <= > >= == != === !==";
const ASSIGNING = "= = += += -= *= /= %= &= |= ^= &&= ||= ??=";
// These take a small right side, or a BigInt could grow without bound.
// Node's versions round a power past 2 differently.
const growth = (r, assigns = "") =>
  r.chance(0.25) ? `**${assigns} ${r.word("0 1 2 2n (-1)")}` : `${r.word("<< >> >>>")}${assigns} ${r.word("0 1 3 2n 33 (-1)")}`;

const key = (r, at, isUpdated = false) =>
  r.oneOf(
    () => expr`"${r.word("p q spy")}"`,
    () => traced(r, expr`"${r.word("p q")}"`),
    // To read and then write a property, Node converts its key twice, against the standard.
    !isUpdated && (() => convertible(r, expr`"p"`)),
    () => expr`(${operand(r, at)}, "p")`,
  );

function place(r, at, isUpdated = true) {
  return r.oneOf(
    () => code`${r.word("a b v")}`,
    () => code`${r.word("a b v")}`,
    () => code`${r.word("a b captured captured fixed")}`,
    () => code`o.${r.word("p q spy frozen")}`,
    () => code`${r.pick(["o", "o", "(log(0), o)", "(a = 1, o)"])}[${key(r, at, isUpdated)}]`,
    () => code`list[${r.pick(["0", "1", "i++", "--i", "i = 1", "list.length"])}]`,
    at.method && (() => code`${r.word("this.#own this.#spy this.p super.p super.spy")}`),
    at.method && (() => code`super[${key(r, at, isUpdated)}]`),
  );
}

const leaf = (r, at) =>
  r.oneOf(
    () => primitive(r),
    () => traced(r),
    () => expr`${r.word("a b v captured")}`,
    () => expr`${place(r, at, false)}`,
    () => expr`${r.word("a++ --b v++ bump() i++")}`,
    () => r.oneOf(() => convertible(r), () => expr`${r.word("3n (-7n) 0n [] [2] ({}) Symbol.iterator")}`),
  );

function chain(r, at) {
  const link = () =>
    r.oneOf(
      () => code`${r.word(". ?.")}${r.word("self self none p spy")}`,
      () => code`${r.maybe("?.")}[${key(r, at)}]`,
      () => code`${r.word(". ?.")}${r.word("call call none")}${r.maybe("?.")}(${operand(r, at)})`,
    );
  const links = expr`${r.word("o o o null a")}${joined("", r.some(1, 3, link))}`;
  return r.oneOf(
    () => links,
    () => expr`(${links})${link()}`,
    () => expr`(delete ${links}?.q)`,
    () => expr`${r.word("(o.call) (o?.call) (0,o.call) (o.none??o.call) o.self?.call")}(${operand(r, at)})`,
  );
}

/** An expression that needs no parentheses around it. */
function operand(r, outer) {
  const at = { ...outer, depth: outer.depth - 1 };
  if (outer.depth <= 0 || r.chance(0.3)) return outer.depth < -1 ? primitive(r) : leaf(r, at);
  const inner = () => expression(r, at);
  const items = () => commas(r.some(1, 3, () => (r.chance(0.2) ? code`...[${inner()}]` : inner())));
  const text = () => template(r.word("x \\n \\u00e9 é \\\\ $"), inner(), r.maybe("-"), inner());
  return r.oneOf(
    () => expr`(${inner()})`,
    () => expr`(${inner()})`,
    () => expr`(${inner()}, ${inner()})`,
    () => chain(r, at),
    () => text(),
    () => expr`${r.word("tag o.call String.raw")}${text()}`,
    () => expr`[${items()}]`,
    () => expr`${r.pick(["log", "o.call", "new Array", "Math.max"])}(0, ${items()})`,
    () => expr`({ p: ${inner()}, [${key(r, at)}]: ${inner()}, ...${operand(r, at)}, a })`,
    () => expr`${r.word("Number String Boolean isNaN")}(${inner()})`,
    () => (r.chance(0.3) ? failing(r) : expr`(() => (${expression(r, { ...at, async: false })}))()`),
    at.async && (() => expr`(await ${operand(r, at)})`),
  );
}

function expression(r, at) {
  const side = () => operand(r, at);
  const inner = () => (at.depth > 0 ? expression(r, { ...at, depth: at.depth - 1 }) : side());
  const series = (operators) =>
    expr`${side()} ${joined(" ", r.some(1, 2, () => code`${r.word(operators)} ${side()}`))}`;
  return r.oneOf(
    side,
    () => series(BINARY),
    () => series(BINARY),
    () => series(r.pick(["&& ||", "??"])),
    () => expr`${side()} ${growth(r)}`,
    () => expr`${r.word("- + ! ~ typeof void")} ${side()}`,
    () => expr`${side()} ? ${inner()} : ${inner()}`,
    () => expr`${place(r, at)} ${r.word(ASSIGNING)} ${inner()}`,
    () => expr`${place(r, at)} ${r.word(ASSIGNING)} ${inner()}`,
    () => expr`${place(r, at, false)} = ${inner()}`,
    () => expr`${r.chance(0.8) ? place(r, at) : code`(${place(r, at)})`} ${growth(r, "=")}`,
    () => (r.chance(0.5) ? expr`${place(r, at)}${r.word("++ --")}` : expr`${r.word("++ --")}${place(r, at)}`),
    () => expr`${side()} ${r.pick(["in o", "in list", "instanceof Object", "instanceof Array"])}`,
  );
}

export function expressions(r, { async }) {
  const at = { depth: 2, async, method: r.chance(0.3) };
  const step = () =>
    r.oneOf(
      () => stmt`log(${expression(r, at)});`,
      () => stmt`log(${expression(r, at)});`,
      // An engine takes other paths for a value that is dropped, stored or only tested.
      () => stmt`${expression(r, at)};`,
      () => stmt`{ const kept = ${expression(r, at)}; log(kept); }`,
      () => stmt`if (${expression(r, at)}) log("yes");`,
    );
  const spy = (name, comma = "") =>
    `get ${name}() { return log("get", 4); }${comma} set ${name}(value) { log("set", value); }`;
  const steps = [
    stmt`let a = ${primitive(r)}, b = ${primitive(r)}, captured = ${primitive(r)}, i = 0;`,
    stmt`var v = ${primitive(r)};`,
    stmt`const fixed = 1, list = [1, 2], bump = () => ++captured;`,
    stmt`const tag = (strings, ...values) => log(strings.raw, strings[0], values.length);`,
    stmt`const o = { p: 1, get self() { return this; }, ${spy("spy", ",")},
      call(x) { log("call", this === o, x); return o; } };`,
    stmt`Object.defineProperty(o, "frozen", { value: 5 });`,
    ...r.some(2, 5, () => guarded(step())),
    stmt`log(a, b, v, captured, i, list, o.p, o.q);`,
  ];
  if (!at.method) return steps;
  const run = block(steps, stmt`log(this, this.#own);`);
  return [
    stmt`class Base { ${spy("spy")} }`,
    stmt`class Derived extends Base { #own = 2; ${spy("#spy")} ${async ? "async " : ""}run() ${run} }`,
    stmt`return new Derived().run();`,
  ];
}
