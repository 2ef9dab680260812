// Arrays through their changes of storage: packed, holey, of doubles, frozen, long.

import { block, code, commas, expr, guarded, logged, stmt } from "../tree.js";
import { convertible, primitive } from "./values.js";

const index = (r) => r.word("0 0 1 1 2 3 5 -1 -2 list.length list.length-1 110 1.5 undefined NaN");
const item = (r) => (r.chance(0.6) ? expr`${r.id()}` : primitive(r));
const items = (r) => commas(r.some(0, 3, () => item(r)));

const array = (r) =>
  r.oneOf(
    ...Array(3).fill(() => expr`[${commas(r.some(0, 6, () => r.int(0, 9)))}]`),
    ...Array(3).fill(() => expr`[${commas(r.some(1, 6, () => (r.chance(0.2) ? code`` : item(r))))}]`),
    () => expr`${r.pick(["new Array(4)", "[0.5, 1.5, -0]", "[[1, [2]], , [3]]", '[..."abc"]'])}`,
    () => expr`Array.from({ length: ${r.int(101, 130)} }, (_, i) => ${r.word('i i/2 "s"+i')})`,
  );

const change = (r) =>
  r.oneOf(
    () => expr`list.${r.word("push unshift")}(${items(r)})`,
    () => expr`list.${r.word("pop shift")}()`,
    () => expr`list.splice(${commas(r.some(0, 2, () => index(r)))}).slice(0, 5)`,
    () => expr`list.splice(${r.chance(0.9) ? index(r) : convertible(r, 1)}, ${r.int(0, 2)}, ${items(r)})`,
    () => expr`list.length = ${r.word("0 1 2 7 round list.length-1 list.length+2")}`,
    () => expr`${r.pick(["list.length--", "list.length >>= 1", "cut(list, 1)", "cut(list, 4)"])}`,
    () => expr`list[${index(r)}] = ${item(r)}`,
    () => expr`delete list[${index(r)}]`,
    () => expr`list.${r.pick(["reverse()", `fill(0, ${index(r)})`, `copyWithin(${index(r)}, ${index(r)})`])}.length`,
  );

// Node unseals the other elements when one is defined again, against the standard, so no program does both.
const harden = (r, seals) =>
  r.oneOf(
    () => stmt`Object.${r.word(seals ? "freeze seal seal preventExtensions" : "freeze preventExtensions")}(list);`,
    () => stmt`Object.defineProperty(list, "length", { writable: false });`,
    !seals &&
      (() => stmt`Object.defineProperty(list, ${r.int(0, 3)}, { value: 8, ${r.word("writable configurable")}: false });`),
    () => stmt`Object.defineProperty(list, 1, { get: () => log("get", 6), set: log, configurable: true });`,
    () => stmt`Object.setPrototypeOf(list, Object.assign([], { 1: "inherited", 6: "too" }));`,
    () => stmt`list = { __proto__: Array.prototype, ...list, length: list.length };`,
    () => stmt`list = (class Sub extends Array {}).from(list);`,
  );

function visit(r) {
  const during = r.maybe(stmt`if (fuel() && i % 2) ${change(r)};`, 0.6);
  const each = block(stmt`if (i < 4) log(i, value);`, during);
  const method = r.word("forEach map filter some every find findIndex findLast findLastIndex flatMap");
  return r.oneOf(
    () => stmt`log(brief(list.${method}((value, i) => { ${each} return value ${r.word("> < ===")} 3; })));`,
    () => stmt`log(list.${r.word("reduce reduceRight")}((sum, value, i) => { ${each} return i; }${r.maybe(", 0")}));`,
    () => stmt`for (const [i, value] of list.entries()) ${each}`,
    () => stmt`for (let i = 0; i < list.length; i++) { const value = list[i]; ${each} }`,
    () => stmt`{ let i = 0; for (const value of list) { i++; ${each} } }`,
    () => stmt`for (const i in list) { const value = list[i]; ${each} }`,
  );
}

const look = (r) =>
  r.oneOf(
    () => expr`[list.length, list[${index(r)}], list.at(${index(r)}), ${index(r)} in list]`,
    () => expr`list.${r.word("indexOf lastIndexOf includes")}(${primitive(r)}${r.maybe(`, ${index(r)}`)})`,
    () => expr`list.${r.word("slice toSpliced with")}(${index(r)}, ${index(r)})`,
    () => expr`list.${r.word('join() join("") join(null) toString() flat() flat(2) toReversed() concat(1,[,2])')}`,
    () => expr`${r.pick(["[...list]", "Array.from(list)", "Object.keys(list)", "Math.max(...list)"])}`,
    () => expr`[...${r.word("Uint8Array Int16Array Uint8ClampedArray Float32Array")}.from(list).subarray(1).sort()]`,
  );

export function arrays(r) {
  const seals = r.chance(0.4);
  const step = () =>
    r.oneOf(
      ...Array(3).fill(() => logged(change(r))),
      () => logged(expr`brief(${look(r)})`),
      () => guarded(visit(r)),
      r.chance(0.4) && (() => guarded(harden(r, seals))),
    );
  const repeated = () => stmt`for (let turn = 0; turn < 3; turn++) ${block(r.some(1, 3, step))}`;
  return [
    stmt`let list = ${array(r)};`,
    stmt`const cut = (it, length) => (it.length = length);`,
    stmt`const brief = (it) => (Array.isArray(it) && it.length > 12 ? it.join() : it);`,
    ...r.some(2, 7, () => (r.chance(0.25) ? repeated() : step())),
    stmt`log(list);`,
  ];
}

const SOUND = ["a - b", "b - a", "a % 3 - b % 3", "(a > b) - (a < b)", "0", "String(a).localeCompare(b)"];
// The standard leaves the outcome of these open, but people write them, and rely on what Node does.
const CARELESS = ["a > b", "a < b", "a > b ? 1 : -1", "a < b ? -1 : 1", "a >= b ? 1 : 0", "a > b ? -1 : 0", "1", "-1",
  "undefined", "a % 2 ? 1 : -1", "(a * 7 + b) % 3 - 1", "a % 5 ? a - b : NaN"];

export function sorting(r) {
  const length = r.pick([r.int(0, 8), r.int(0, 8), r.int(9, 40), r.int(9, 40), r.int(101, 200)]);
  const value = r.pick([`(i * ${r.int(3, 97)} + round) % ${r.int(2, 61)}`, "i", "-i", "i % 40", "i % 9 ? i : 50 - i"]);
  const order = r.pick(r.chance(0.5) ? SOUND : CARELESS);
  const method = r.word("sort sort toSorted");
  const sorted = r.oneOf(
    () => expr`list.${method}((a, b) => ${order})`,
    () => expr`list.map((key, i) => [key, i]).${method}(([a], [b]) => ${order})`,
    () => expr`list.map(${r.word("String Number")}).${method}()`,
    () => expr`${r.word("Int32Array Float64Array")}.from(list).${method}(${r.maybe(`(a, b) => ${order}`)})`,
    () => expr`list.${method}((a, b) => { if (a === ${r.int(0, 5)}) throw "stop"; return ${order}; })`,
  );
  return [
    stmt`const list = Array.from({ length: ${length} }, (_, i) => ${value});`,
    ...r.some(0, 2, () => r.maybe(r.pick([stmt`delete list[1];`, stmt`list[${r.int(0, 5)}] = ${primitive(r)};`]))),
    logged(expr`${sorted}.join(" ")`),
    stmt`log(list.join(" "), Object.keys(list).length);`,
  ];
}
