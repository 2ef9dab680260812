// The hooks by which an object changes what the language does with it: well-known symbols, and the traps of a proxy.

import { code, commas, expr, logged, stmt, template } from "../tree.js";
import { convertible, iterable, primitive, thrown } from "./values.js";

const symbol = (r) => r.word('own own Symbol() Symbol("") Symbol.for("own") Symbol.iterator Object(own)');

/** What stands under a well-known symbol: mostly a method that logs, and sometimes no method at all. */
function hook(r, name, result) {
  const ending = r.chance(0.9) ? code`return ${result};` : code`throw ${thrown(r)};`;
  const method = code`(...given) { log("${name}", typeof this, given); ${ending} }`;
  return r.oneOf(
    ...Array(3).fill(() => code`[Symbol.${name}]${method}`),
    () => code`get [Symbol.${name}]() { log("get ${name}"); return function ${method}; }`,
    () => code`get [Symbol.${name}]() { return log("get ${name}", ${r.word("undefined null 1 false")}); }`,
  );
}

function conversion(r) {
  const result = () => (r.chance(0.7) ? primitive(r) : r.word("{} own 2n"));
  const plain = (name) => r.maybe(code`${name}() { return log("${name}", ${result()}); }`, 0.7);
  const it = expr`({ ${commas(r.maybe(hook(r, "toPrimitive", result())), plain("valueOf"), plain("toString"))} })`;
  return r.oneOf(
    () => expr`${r.word("String Number BigInt Symbol Symbol.for parseInt isFinite escape Math.abs")}(${it})`,
    () => expr`${it} ${r.word("+ == < * in")} ${r.pick([primitive(r), "own", "1n", "[]", convertible(r)])}`,
    () => expr`{ [${it}]: 1 }`,
    () => expr`[${it}, ${convertible(r)}].join(${convertible(r)})`,
    () => expr`new Date(0)[Symbol.toPrimitive].call(${it}, "${r.word("default string number other")}")`,
  );
}

function species(r) {
  const [base, given, uses] = r.pick([
    ["Array", "1, 2, 3", "map(String) filter(Boolean) slice(1) splice(1,1) concat(4) flat() flatMap(String) with(0,5)"],
    ["Uint8Array", "[1, 2, 3]", "map(Number) filter(Boolean) slice(1) subarray(1) toReversed()"],
    ["ArrayBuffer", "4", "slice(1) slice(0,0)"],
    ["Promise", "(resolve) => resolve(1)", "then() catch() finally()"],
  ]);
  const other = r.pick([base, "undefined", "null", "1", "Object", "() => {}", "Int16Array",
    `function (...given) { log("made", given); return new ${base}(${base === "Array" ? "...given" : r.pick(["...given", given])}); }`]);
  const member = r.maybe(code`static get [Symbol.species]() { return log("species", ${other}); }`, 0.8);
  return expr`((it) => [it, it.constructor])(new (class Sub extends ${base} { ${member} })(${given}).${r.word(uses)})`;
}

function wellKnown(r) {
  const holder = () => r.word('[1,,2] ({length:2,0:"a"}) Object("ab") Uint8Array.of(1) (()=>{}) Object(1) Error("!")');
  const marked = (name, value) => expr`Object.defineProperty(${holder()}, Symbol.${name}, { value: ${value} })`;
  const [method, name] = r.pick([["match"], ["matchAll"], ["search"], ["split"], ["replace"], ["replaceAll", "replace"]]);
  const test = hook(r, "hasInstance", primitive(r));
  return r.oneOf(
    () => expr`${r.word("1 [] null own")} instanceof ${r.pick([code`{ ${test} }`, code`(class { static ${test} })`])}`,
    () => expr`${holder()} instanceof ${r.word("Object.bind() Array.bind().bind() (()=>{}) Math.max ({}) Symbol")}`,
    () => expr`[0].concat(${commas(r.some(1, 2, () => marked("isConcatSpreadable", primitive(r))))})`,
    () => expr`Object.prototype.toString.call(${marked("toStringTag", primitive(r))})`,
    () => expr`"abc".${method}({ ${hook(r, name ?? method, primitive(r))}, toString: () => "b" }, ${primitive(r)})`,
    () => expr`"a/b/".${r.word("startsWith includes endsWith")}(Object.assign(/b/, { [Symbol.match]: ${r.word("0 1 null")} }))`,
    // Not `Object.fromEntries`: Node closes an iterator whose `next` threw, against the standard.
    () => expr`${r.pick(["Array.from", "new Set", "new Map", "new WeakSet", "new WeakMap"])}(${r.oneOf(
      () => iterable(r, { item: () => expr`${r.word("[at,at] [weak] at")}` }),
      () => expr`{ ${hook(r, "iterator", r.word("[[1,2]].values() {} 1"))}, length: 1 }`,
    )})`,
  );
}

const asValue = (r) =>
  r.oneOf(
    () => expr`${symbol(r)}${r.word(".description .toString() .valueOf() .constructor +1 +'' ==own ===own")}`,
    () => expr`${r.pick(["String", "Number", "Symbol.keyFor", "JSON.stringify", "new String", "typeof "])}(${symbol(r)})`,
    () => template(expr`${symbol(r)}`),
    () => expr`{ [${symbol(r)}]: () => {}, b: 1, [${symbol(r)}]() {}, 1: 2, ...{ [own]: 3 } }`,
    () => expr`weak.${r.word("get has delete")}(${r.pick([symbol(r), "weak", "1"])})`,
    () => expr`weak.set(${r.word('Symbol.for("own") weak 1')}, ${r.id()}) === weak`,
  );

export function symbols(r) {
  return [
    stmt`const own = Symbol("own"), weak = new WeakMap([[Object, 0]]);`,
    ...r.some(4, 8, () => logged(r.pick([conversion, species, wellKnown, wellKnown, asValue])(r))),
  ];
}

const TRAPS = `get set has deleteProperty defineProperty getOwnPropertyDescriptor ownKeys getPrototypeOf setPrototypeOf
  isExtensible preventExtensions`.split(/\s+/);
const LIES = 'true false undefined null 1 ["p"] ["p","p"] ["q","length","p"] {} {value:1,configurable:true}';

function reflected(r) {
  const [it, key] = [r.word("proxy proxy proxy heir target"), r.word('"p" "p" "q" "z" 0 5 "length" own')];
  const descriptor = r.word("{value:1} {value:2,configurable:true} {get:log} {writable:false} {enumerable:false} {get:1}");
  const method = r.word(`push(7) pop() shift() unshift(7) reverse() includes(2) indexOf(2) slice(1) splice(0,1) fill(0)
    concat(1) join() flat() copyWithin(0,1) toReversed() at(-1)`);
  return r.oneOf(
    () => expr`Reflect.${r.word("get has deleteProperty getOwnPropertyDescriptor")}(${it}, ${key})`,
    () => expr`Reflect.${r.word("get set")}(${it}, ${key}, ${r.word("1 target")}${r.maybe(`, ${r.word("heir proxy 1")}`)})`,
    () => expr`Reflect.defineProperty(${it}, ${key}, ${descriptor})`,
    () => expr`Reflect.${r.word("ownKeys getPrototypeOf isExtensible preventExtensions")}(${it}) + ""`,
    () => expr`Reflect.setPrototypeOf(${it}, ${r.word("null {} {z:6} 1")})`,
    () => expr`Object.${r.word("keys values entries getOwnPropertySymbols getOwnPropertyDescriptors isFrozen")}(${it})`,
    () => expr`Object.${r.word("freeze seal")}(${it}) === proxy`,
    () => expr`Object.assign(${r.pick([`{}, ${it}`, `${it}, { p: 3, z: 4 }`])}) === proxy`,
    () => expr`${r.pick([`${it}[${key}] = 3`, `delete ${it}[${key}]`, `${key} in ${it}`, `${it}.p++`, `{ ...${it} }`])}`,
    () => expr`${r.word("JSON.stringify Array.isArray Array.from [].concat")}(${it}) + ""`,
    () => expr`typeof [].${method.replace("(", `.call(${it}, `)}`,
    r.chance(0.3) && (() => expr`revoke()`),
  );
}

export function reflection(r) {
  const trap = (name) => {
    const outcome = r.chance(0.93) ? code`Reflect.${name}(...given)` : r.word(LIES);
    return code`${name}(...given) { log("${name}", given[1], given.length); return ${outcome}; }`;
  };
  return [
    stmt`const own = Symbol("own"), target = ${r.pick(["[1, 2, , 4]", "{ length: 2, 0: 1, 1: 2 }", "Object('ab')"])};`,
    stmt`Object.assign(target, { p: 1, [own]: 2 });`,
    stmt`Object.defineProperty(target, "q", ${r.word("{value:5} {get(){return(this===target)}} {set(_){}}")});`,
    stmt`const { proxy, revoke } = Proxy.revocable(target, { ${commas(TRAPS.filter(() => r.chance(0.8)).map(trap))} });`,
    stmt`const heir = Object.create(proxy);`,
    ...r.some(3, 7, () => logged(reflected(r))),
    // Node tags the heir of a proxy of an array as an array, against the standard, so its properties stand for it.
    stmt`log(target, Object.getOwnPropertyDescriptors(heir));`,
  ];
}
