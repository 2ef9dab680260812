// Every way to call every kind of function: what arrives as `this`, as `new.target` and in `arguments`.

import { block, code, commas, expr, guarded, logged, stmt, template } from "../tree.js";
import { iterable, primitive, traced } from "./values.js";

const receiver = (r) => expr`${r.word('holder holder undefined null 1 "s" true 1n')}`;

const spread = (r) =>
  r.oneOf(
    () => code`...${r.pick(["[]", "[1, , 3]", '"a😀"', "new Set([4, 5])", "Uint8Array.of(6)", "list", "list"])}`,
    () => code`...${iterable(r)}`,
    r.chance(0.2) && (() => code`...${r.word("null 1 {}")}`),
  );

const given = (r) =>
  r.some(0, 3, () => r.oneOf(() => primitive(r), () => traced(r), () => spread(r), () => expr`list.push(0)`));

const arrayLike = (r) =>
  r.oneOf(
    () => expr`[${commas(given(r))}]`,
    () => expr`{ length: ${r.word('2 "1" -1 1.9 undefined')}, get 0() { return log("read"); }, 1: 8 }`,
    () => expr`${r.word('undefined null "ab" Object("ab") Array(2) Uint8Array.of(1,2)')}`,
  );

/** Outside strict mode an element of `arguments` is the parameter itself, until one of these parts them. */
function aliasing(r) {
  const [i, name] = [r.int(0, 2), r.word("x y")];
  // Node drops an element that is not enumerable from the own keys, against the standard.
  const attributes = r.word("value:9 writable:false value:8,writable:false configurable:false get:log");
  return r.oneOf(
    () => stmt`${name} = ${r.id()};`,
    () => stmt`(() => { ${name} = ${r.id()}; })();`,
    () => stmt`arguments[${i}] = ${r.id()};`,
    () => stmt`delete arguments[${i}];`,
    // Node leaves an element that is added this way out of the keys, against the standard.
    () => stmt`if (${i} in arguments) Object.defineProperty(arguments, ${i}, { ${attributes} });`,
    // Not `seal`: Node unseals the other elements when one is defined again.
    () => stmt`Object.${r.word("freeze preventExtensions")}(arguments);`,
    () => stmt`arguments.length = ${i};`,
    () => stmt`[].${r.word("shift reverse pop")}.call(arguments);`,
    // docs/scripts.md lists that it is wrong under `new` of a bound function.
    () => stmt`if (!new.target) log(arguments.callee);`,
  );
}

function callable(r, { strict }) {
  const simple = r.chance(0.7);
  const parameters = r.pick(simple ? ["x, y", "x, y", "x, y, z"] : ["x, y = x", "x, ...y", "x = 1, y"]);
  const body = (...ending) =>
    block(
      r.maybe(stmt`"use strict";`, simple ? 0.2 : 0),
      r.some(0, 3, () => guarded(aliasing(r))),
      stmt`log(typeof this, this, new.target, x, y, arguments);`,
      ending,
    );
  const result = r.maybe(stmt`return ${r.word("x this arguments new.target null [y]")};`);
  return r.oneOf(
    () => expr`function (${parameters}) ${body(result)}`,
    () => expr`function named(${strict || !simple ? parameters : "x, y, x"}) { log(x, y, arguments); ${result} }`,
    () => expr`function (${parameters}) ${body(result)}`,
    () => expr`{ method(${parameters}) ${body(result)} }.method`,
    () => expr`class { constructor(${parameters}) ${body(result)} }`,
    () => expr`(${parameters}) => log(x, y)`,
    () => expr`${r.word("Array Object String Number Boolean Math.max Array.of [].concat Object.prototype.valueOf")}`,
  );
}

function wrapped(r) {
  const it = r.word("f g");
  const trap = (name) => r.maybe(code`${name}(...all) { log(all); return Reflect.${name}(...all); }`, 0.7);
  return r.oneOf(
    () => expr`${it}.bind(${commas(receiver(r), given(r))})`,
    () => expr`${it}.bind(${commas(receiver(r), given(r))})`,
    () => expr`Function.prototype.${r.word("call apply")}.bind(${it})`,
    () => expr`new Proxy(${it}, { ${commas(trap("apply"), trap("construct"))} })`,
    () => expr`Object.defineProperty(${it}.bind(), "${r.word("length name")}", { value: ${primitive(r)} }).bind(0, 1)`,
  );
}

function call(r) {
  const it = r.word("f g g");
  const all = () => commas(given(r));
  return r.oneOf(
    () => expr`${r.pick([it, `holder.${it}`, `(holder.${it})`, `(0, holder.${it})`, `holder?.["${it}"]?.`])}(${all()})`,
    () => expr`new ${r.maybe("holder.")}${it}${r.maybe(code`(${all()})`, 0.8)}`,
    () => expr`${it}.${r.word("call call call.call")}(${commas(r.chance(0.8) ? receiver(r) : "f", given(r))})`,
    () => expr`${it}.apply(${receiver(r)}, ${arrayLike(r)})`,
    () => expr`Reflect.apply(${it}, ${receiver(r)}, ${arrayLike(r)})`,
    () => expr`Reflect.construct(${it}, ${arrayLike(r)}, ${r.word("f g Other Other Other.bind() log")}) instanceof Other`,
    () => expr`new (class Sub extends ${it} { constructor() { super(${all()}); } })()`,
    () => expr`${r.pick(["", "holder.", "new "])}${it}${template("a", primitive(r), "\\n")}`,
    () => expr`[7].${r.word("map flatMap findLast")}(${it}, ${receiver(r)})`,
    () => expr`[${it}.name, ${it}.length, "prototype" in ${it}, new f() instanceof ${it}]`,
  );
}

export function calls(r, mode) {
  const step = () => (r.chance(0.15) ? guarded(stmt`g = ${wrapped(r)};`) : logged(call(r)));
  return [
    stmt`const f = ${callable(r, mode)}, list = [1];`,
    stmt`let g = ${callable(r, mode)};`,
    stmt`const holder = { get f() { return f; }, get g() { return g; } };`,
    stmt`class Other {}`,
    guarded(stmt`g = ${wrapped(r)};`),
    ...r.some(3, 7, step),
  ];
}
