// Error objects: how each kind is made, what it owns, and how it turns into text.

import { code, commas, expr, guarded, logged, stmt } from "../tree.js";
import { convertible, failing, iterable, primitive } from "./values.js";

const KINDS = "Error Error TypeError RangeError SyntaxError ReferenceError EvalError URIError AggregateError";

const message = (r) => r.oneOf(() => expr`"!${r.id()}"`, () => primitive(r), () => convertible(r), () => expr`""`);

const options = (r) =>
  r.oneOf(
    () => expr`{ cause: ${r.pick([primitive(r), "undefined", "it"])} }`,
    () => expr`{ get cause() { return log("cause", ${r.id()}); } }`,
    () => expr`${r.word('{} null "cause" Object.create({cause:1})')}`,
    () => expr`new Proxy({ cause: 2 }, { has: (_, key) => log(key, ${r.chance(0.7)}) })`,
  );

function given(r, kind) {
  const all = [message(r), options(r)].slice(0, r.pick([0, 1, 2, 2]));
  const errors = r.oneOf(() => expr`${r.word('[] [it,1] [,] "ab" undefined')}`, () => iterable(r));
  return commas(kind === "AggregateError" ? errors : "", all);
}

function subclass(r, kind) {
  const step = r.pick(['this.name = "Own";', "this.name = new.target.name;", 'this.message += "?";', "this.code = 7;",
    "Object.setPrototypeOf(this, Own.prototype);", "Error.captureStackTrace(this, Own);"]);
  const member = r.pick(["", 'name = "Field";', 'get name() { return "Getter"; }', 'get message() { return "!got"; }',
    "cause;", 'toString() { return "<" + super.toString(); }']);
  const constructor = r.maybe(code`constructor(...all) { super(...all); ${step} }`, 0.7);
  return stmt`class Own extends ${kind} { ${member} ${constructor} }`;
}

function made(r, parent) {
  const kind = r.word(KINDS);
  return r.oneOf(
    () => expr`${r.maybe("new ", 0.7)}${kind}(${given(r, kind)})`,
    () => expr`new Own(${given(r, parent)})`,
    () => expr`Reflect.construct(${kind}, [${given(r, kind)}], ${r.word("Own TypeError Object")})`,
    // An error that the engine makes has words of its own, so those are replaced.
    () => expr`Object.assign(caught(() => ${fault(r)}), { message: "!" })`,
  );
}

const fault = (r) =>
  r.oneOf(
    () => failing(r),
    () => expr`${r.word(`Array(-1) 1n/0n 1n+1 BigInt("x") BigInt(0.5) decodeURI("%") RegExp("(") eval("1+") Symbol()+""
      (1).toFixed(101) Map() Object.create(1) [].reduce(log) "".repeat(-1) [].with(1,1) (0)() Reflect.ownKeys(1)`)}`,
  );

const change = (r) =>
  r.oneOf(
    () => stmt`it.${r.word("name message")} = ${r.word('"" "!changed" "Two\\nlines" 5')};`,
    () => stmt`it.${r.word("cause code errors")} = ${primitive(r)};`,
    () => stmt`log(delete it.${r.word("message cause name")});`,
    () => stmt`if (Object.isExtensible(it)) { it.stack = "mine"; log(it.stack); }`,
    () => stmt`Object.${r.word("freeze preventExtensions")}(it);`,
    () => stmt`{ try { throw it; } catch (again) { log(again === it); } }`,
  );

const look = (r) =>
  r.oneOf(
    () => expr`[String(it), it.name, it.message, it.cause, it.errors, "cause" in it]`,
    () => expr`Object.getOwnPropertyDescriptor(it, "${r.word("message cause errors name")}")`,
    () => expr`${r.word("Object.keys JSON.stringify Object.prototype.toString.call")}(it)`,
    // The standard has no `stack`. In Node an error owns it, and in a cell it is inherited.
    () => expr`Object.getOwnPropertyNames(it).filter((name) => name !== "stack")`,
    () => expr`[it instanceof Own, it instanceof ${r.word(KINDS)}, it.constructor, { ...it }]`,
    () => expr`it instanceof Error && typeof it.stack`,
    () => expr`Error.prototype.toString.call({ name: ${message(r)}, message: ${message(r)} })`,
    () => expr`((Kind) => [Kind.length, Object.getPrototypeOf(Kind), Kind.prototype.name])(${r.word(KINDS)})`,
  );

export function errors(r) {
  const parent = r.word(KINDS);
  const make = () => guarded(stmt`it = ${made(r, parent)};`);
  const step = () => r.oneOf(make, () => guarded(change(r)), () => logged(look(r)), () => logged(look(r)));
  return [
    subclass(r, parent),
    stmt`const caught = (run) => { try { run(); } catch (error) { return error; } };`,
    stmt`let it = new Error("!first");`,
    make(),
    ...r.some(4, 9, step),
    logged(expr`String(it)`, expr`it.cause`),
  ];
}
