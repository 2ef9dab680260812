// Maps and Sets that change while iterators are open on them.

import { block, commas, expr, guarded, logged, stmt } from "../tree.js";

const key = (r) =>
  expr`${r.word('0 1 2 3 4 5 60 119 -0 NaN "1" "a" ("a"+"b") "ab" 1n 1.5 (3/3) null undefined token')}`;

export function collections(r) {
  const isMap = r.chance(0.5);
  const add = (added) => (isMap ? expr`it.set(${added}, ${r.id()})` : expr`it.add(${added})`);
  const opened = () => expr`it${r.word(".keys() .values() .entries() [Symbol.iterator]()")}`;
  const change = (chosen = key(r)) =>
    r.oneOf(
      () => stmt`${add(chosen)};`,
      () => stmt`${add(key(r))};`,
      () => stmt`log(it.delete(${chosen}));`,
      () => stmt`log(it.delete(${key(r)}));`,
      () => stmt`{ it.delete(${chosen}); ${add(chosen)}; }`,
      () => stmt`it.delete(it.keys().next().value);`,
      () => stmt`for (let i = ${r.int(0, 3)}; i < ${r.pick([6, 6, 120])}; i += ${r.int(1, 2)}) it.delete(i);`,
      r.chance(0.3) && (() => stmt`it.clear();`),
    );
  const during = () => block(stmt`log(key);`, r.some(1, 2, () => change(expr`key`)));
  const step = () =>
    r.oneOf(
      change,
      change,
      () => stmt`log(it.size, it.has(${key(r)})${isMap ? expr`, it.get(${key(r)})` : ""});`,
      () => stmt`log(${r.word("first second")}.next());`,
      () => stmt`${r.word("first second")} = ${opened()};`,
      () => stmt`for (const key of it.keys()) { if (!fuel() || key === ${r.int(0, 9)}) break; ${during()} }`,
      () => stmt`it.forEach((value, key) => { if (fuel()) ${during()} });`,
      () => guarded(stmt`it.forEach((value, key) => { ${change()} throw key; });`),
      () => stmt`it = new it.constructor(it);`,
      () => logged(expr`weak.${r.word("add has delete")}(${r.word("token it first 1")}) === true`),
    );
  const repeated = () => stmt`for (let turn = 0; turn < 3; turn++) ${block(r.some(1, 3, step))}`;
  const initial = commas(r.some(0, 4, () => (isMap ? expr`[${key(r)}, ${r.id()}]` : key(r))));
  return [
    stmt`const token = {}, weak = new WeakSet();`,
    stmt`let it = new ${isMap ? "Map" : "Set"}([${initial}]);`,
    stmt`for (let i = 0; i < ${r.pick([0, 3, 6, 6, 120])}; i++) ${add("i")};`,
    stmt`let first = ${opened()}, second = ${opened()};`,
    ...r.some(3, 9, () => (r.chance(0.2) ? repeated() : step())),
    stmt`log(it, it.size, [...first].join(), second.next());`,
  ];
}
