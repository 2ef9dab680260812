// Objects whose layout keeps changing under the same reads and writes.

import { block, code, commas, expr, guarded, logged, stmt } from "../tree.js";
import { primitive } from "./values.js";

const KEYS = ["p", "q", "r"];
const holder = (r) => r.word("a a b parent parent root");
const anyKey = (r) => r.word('"p" "p" "q" "q" "r" 0 7 "k3" "-1" 4294967295 Symbol.match');

function descriptor(r, key) {
  const flags = ["enumerable", "configurable"].map((flag) => r.maybe(`${flag}: ${r.chance(0.75)}`, 0.7));
  const lazy = code`get() { Object.defineProperty(this, ${key}, { value: log("lazy", ${r.id()}) });
    return this[${key}]; }`;
  const parts = r.oneOf(
    () => [code`value: ${r.id()}`, r.maybe(`writable: ${r.chance(0.6)}`)],
    () => [`writable: ${r.chance(0.3)}`],
    () => [r.maybe(`get() { return ${r.id()}; }`, 0.8), r.maybe('set(value) { log("set", value); }')],
    () => [lazy],
    () => [code`get() { delete this[${key}]; return ${r.id()}; }`],
    () => [code`set(value) { Object.defineProperty(this, ${key}, { value, writable: true }); }`],
  );
  return expr`{ ${commas(parts, flags)} }`;
}

function change(r) {
  const [it, name, key] = [holder(r), r.pick(KEYS), anyKey(r)];
  return r.oneOf(
    () => stmt`${it}.${name} ${r.word("= = += ??=")} ${r.id()};`,
    () => stmt`${it}[${key}] = ${primitive(r)};`,
    () => stmt`write(${it}, ${r.id()});`,
    () => stmt`log(delete ${it}.${name});`,
    () => stmt`log(delete ${it}[${key}]);`,
    () => stmt`Object.defineProperty(${it}, ${key}, ${descriptor(r, key)});`,
    () => stmt`log(Reflect.defineProperty(${it}, "${name}", ${descriptor(r, `"${name}"`)}));`,
    () => stmt`Object.${r.word("freeze seal preventExtensions")}(${it});`,
    () => stmt`Object.setPrototypeOf(${r.word("a b parent")}, ${r.word("root parent null ({p:-1,r:-2})")});`,
    () => stmt`Object.assign(${it}, ${r.pick([holder(r), literal(r)])});`,
    () => stmt`log(Reflect.set(${it}, ${key}, ${r.id()}, ${holder(r)}));`,
    () => stmt`b = ${r.pick(["{ ...a }", "Object.create(a)", "new Proxy(a, {})", "{ __proto__: parent, q: 0 }"])};`,
    () => stmt`for (const key in ${it}) { if (!fuel()) break; log(key); delete ${holder(r)}[${key}]; }`,
    () => stmt`for (let i = 0; i < ${r.pick([4, 130])}; i += ${r.int(1, 3)}) delete ${it}["k" + i];`,
  );
}

function look(r) {
  const it = holder(r);
  return r.oneOf(
    () => logged(expr`read(${it})`),
    () => logged(expr`read(a)`, expr`read(b)`),
    () => logged(expr`${it}.${r.pick(KEYS)}`, expr`${it}[${anyKey(r)}]`),
    () => logged(expr`${anyKey(r)} in ${it}`, expr`Object.hasOwn(${it}, ${anyKey(r)})`),
    () => logged(expr`Object.${r.word("keys values entries getOwnPropertyNames")}(${it}).slice(-6)`),
    () => logged(expr`Object.${r.word("isFrozen isSealed isExtensible")}(${it})`, expr`a.viaSuper?.()`),
  );
}

const literal = (r) => expr`{ ${commas(KEYS.filter(() => r.chance(0.5)).map((key) => `${key}: ${r.id()}`))} }`;

export function objects(r) {
  const step = () => (r.chance(0.6) ? guarded(change(r)) : look(r));
  const repeated = () => stmt`for (let turn = 0; turn < 3; turn++) ${block(r.some(1, 3, step))}`;
  return [
    stmt`const root = ${literal(r)}, parent = { __proto__: root, ...${literal(r)} };`,
    stmt`let a = { __proto__: parent, ...${literal(r)}, viaSuper() { return super.p; } }, b = ${literal(r)};`,
    stmt`const read = (it) => "" + [it.p, it.q, it.r], write = (it, value) => { it.${r.pick(KEYS)} = value; };`,
    r.maybe(stmt`for (let i = 0; i < 130; i++) ${holder(r)}["k" + i] = i;`, 0.12),
    stmt`log(read(a), read(a));`,
    ...r.some(3, 8, () => (r.chance(0.3) ? repeated() : step())),
    logged(expr`read(a)`, expr`read(b)`),
    stmt`log(a, b, parent, root);`,
  ];
}
