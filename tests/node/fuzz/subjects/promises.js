// Chains that run side by side, so that the trace shows the tick on which each step happens.

import { block, code, commas, expr, guarded, stmt } from "../tree.js";
import { body, inFunction } from "./control.js";
import { failing, iterable, primitive, thrown, traced } from "./values.js";

const outcome = (r, depth) => (depth > 0 && r.chance(0.5) ? promise(r, depth - 1) : primitive(r));

const executor = (r, depth) =>
  block(
    r.some(1, 2, () =>
      r.oneOf(
        () => stmt`resolve(${outcome(r, depth)});`,
        () => stmt`reject(${thrown(r)});`,
        () => stmt`throw ${thrown(r)};`,
        () => stmt`log(${traced(r)}, ${failing(r)});`,
        () => stmt`Promise.resolve(${r.id()}).then(resolve);`,
      ),
    ),
  );

const handler = (r, depth) =>
  r.oneOf(
    () => expr`(value) => log(${r.id()}, value)`,
    () => expr`(value) => { log(${r.id()}, value); return ${outcome(r, depth)}; }`,
    () => expr`(value) => { log(${r.id()}, value); throw ${thrown(r)}; }`,
    () => expr`async (value) => log(${r.id()}, value, await ${outcome(r, depth)})`,
    () => expr`undefined`,
  );

function promise(r, depth) {
  const inner = () => promise(r, depth - 1);
  const several = () => (r.chance(0.8) ? expr`[${commas(r.some(0, 3, () => outcome(r, depth)))}]` : iterable(r));
  return r.oneOf(
    () => expr`Promise.resolve(${outcome(r, depth)})`,
    () => (r.chance(0.5) ? expr`Promise.reject(${thrown(r)})` : expr`Sub.resolve(${outcome(r, depth)})`),
    () => expr`new Promise((resolve, reject) => ${executor(r, depth)})`,
    () => expr`Promise.resolve({ then(resolve, reject) ${executor(r, depth)} })`,
    () => expr`(async () => ${r.maybe("await ")}${outcome(r, depth)})()`,
    () => expr`(async (given = ${r.chance(0.5) ? failing(r) : traced(r)}) => given)()`,
    depth > 0 && (() => expr`(async () => ${body(r, inFunction({ async: true }, 1))})()`),
    depth > 0 && (() => expr`${inner()}.then(${commas(r.some(1, 2, () => handler(r, depth - 1)))})`),
    depth > 0 && (() => expr`${inner()}.${r.word("catch finally")}(${handler(r, depth - 1)})`),
    depth > 0 && (() => expr`Promise.${r.word("all allSettled race any")}(${several()})`),
  );
}

export function promises(r, { async }) {
  const watch = code`.then((value) => log("kept", value), (error) => log("broken", error))`;
  const step = () =>
    r.oneOf(
      () => stmt`${promise(r, 2)}${watch};`,
      () => stmt`log(${traced(r)}, ${promise(r, 1)}, ${traced(r)})${r.maybe("?.valueOf()")};`,
      () => stmt`[${traced(r)}, ${promise(r, 1)}].at(1)${watch};`,
      async && (() => guarded(stmt`log(${traced(r)}, await ${promise(r, 2)}, n);`)),
    );
  return [
    stmt`let n = 0;`,
    stmt`class Sub extends Promise { then(...given) { log("Sub.then"); return super.then(...given); } }`,
    stmt`(async () => { for (let tick = 0; tick < 8; tick++) await log("tick", tick); })();`,
    ...r.some(2, 4, step),
  ];
}
