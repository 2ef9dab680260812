// Every way to leave a statement, inside every statement that can be left.

import { block, code, commas, expr, guarded, joined, stmt } from "../tree.js";
import { failing, iterable, primitive, thrown, traced } from "./values.js";

/** What the code at some place may do. `loops` are the labels that `continue` may name. */
export const inFunction = (kind, depth = 3) => ({ ...kind, depth, labels: [], loops: [], variables: ["n"] });
const deeper = (at, changes) => ({ ...at, depth: at.depth - 1, ...changes });

const awaitable = (r) =>
  r.oneOf(
    () => primitive(r),
    () => expr`Promise.resolve(${r.id()})`,
    () => expr`Promise.reject(${thrown(r)})`,
    () => expr`({ then(resolve) { resolve(log("then", ${r.id()})); } })`,
  );

function value(r, at) {
  return r.oneOf(
    () => traced(r),
    () => expr`${r.pick(at.variables)}`,
    () => expr`${r.word("n++ ++n round")}`,
    () => (r.chance(0.4) ? failing(r) : expr`[${value(r, at)}, ${value(r, at)}]`),
    at.async && (() => expr`await ${awaitable(r)}`),
    at.generator && (() => expr`(yield ${at.async ? awaitable(r) : r.pick(at.variables)})`),
    at.generator && (() => expr`(yield${r.chance(0.5) ? code`* ${at.async ? delegate(r, at) : source(r, at, false)}` : ""})`),
  );
}

const condition = (r, at) =>
  r.oneOf(
    () => expr`round ${r.word("=== !== >")} ${r.int(0, 2)}`,
    () => expr`n++ % ${r.int(2, 3)}`,
    () => expr`${r.pick(at.variables)} ${r.word("== <")} ${r.int(0, 2)}`,
    () => value(r, at),
  );

function source(r, at, async) {
  const inner = inFunction({ generator: true, async: async && r.chance(0.6) }, at.depth - 1);
  return r.oneOf(
    () => expr`[${commas(r.some(1, 3, () => (async ? awaitable(r) : r.int(0, 3))))}]`,
    () => iterable(r, { async: inner.async }),
    () => iterable(r, { item: () => (async ? awaitable(r) : expr`at`) }),
    at.depth > 0 && (() => expr`(${inner.async ? "async " : ""}function* () ${body(r, inner)})()`),
  );
}

// Node 20 predates the rules by which an async generator closes a plain iterator that it delegates to.
const delegate = (r, at) =>
  r.oneOf(
    () => iterable(r, { async: true }),
    at.depth > 0 && (() => expr`(async function* () ${body(r, inFunction({ generator: true, async: true }, at.depth - 1))})()`),
  );

const jump = (r, at) =>
  r.oneOf(
    () => stmt`return${r.chance(0.8) ? code` ${value(r, at)}` : ""};`,
    () => stmt`throw ${thrown(r)};`,
    at.breakable && (() => stmt`break;`),
    at.inLoop && (() => stmt`continue;`),
    at.labels.length > 0 && (() => stmt`break ${r.pick(at.labels)};`),
    at.loops.length > 0 && (() => stmt`continue ${r.pick(at.loops)};`),
  );

function loop(r, at) {
  const i = `i${r.id()}`;
  const labels = r.chance(0.5) ? r.some(1, 3, () => `L${r.id()}`) : [];
  const inner = deeper(at, {
    inLoop: true,
    breakable: true,
    labels: [...at.labels, ...labels],
    loops: [...at.loops, ...labels],
    variables: [...at.variables, i],
  });
  const each = r.chance(0.8) ? body(r, inner) : statement(r, inner);
  const names = joined("", labels.map((label) => `${label}: `));
  const [kind, turns] = [r.word("const let var"), r.int(1, 3)];
  return r.oneOf(
    () => stmt`${names}for (${r.word("let var")} ${i} = 0; ${i} < ${turns}; log("step", ${i}++)) ${each}`,
    () => stmt`{ let ${i} = 0; ${names}while (${i}++ < ${turns}) ${each} }`,
    () => stmt`{ let ${i} = 0; ${names}do ${each} while (log("test", ++${i} < ${turns})); }`,
    () => stmt`{ let ${i} = 0; ${names}for (;;) { if (${i}++ >= ${turns}) break; ${each} } }`,
    () => stmt`${names}for (${kind} ${i} in ${r.pick(["{ p: 1, q: 2 }", "[7, , 9]", '"ab"', "null"])}) ${each}`,
    () => stmt`${names}for (${kind} ${i} of ${source(r, at, false)}) ${each}`,
    () => stmt`${names}for (${kind} ${i} of ${iterable(r)}) ${each}`,
    at.async && (() => stmt`${names}for await (${kind} ${i} of ${source(r, at, true)}) ${each}`),
    at.async && (() => stmt`${names}for await (${kind} ${i} of ${iterable(r, { async: true })}) ${each}`),
  );
}

function attempt(r, at) {
  const part = () => body(r, deeper(at));
  const handler = () =>
    r.oneOf(
      () => code` catch ${part()}`,
      () => code` catch (e) ${block(stmt`log("caught", e);`, part().parts, r.maybe(stmt`throw e;`, 0.2))}`,
    );
  const cleanup = () => code` finally ${block(stmt`log("finally", ${r.id()});`, r.chance(0.7) ? part().parts : "")}`;
  return stmt`try ${part()}${joined("", r.pick([[handler], [cleanup], [handler, cleanup]]).map((make) => make()))}`;
}

function choice(r, at) {
  const inner = deeper(at, { breakable: true });
  const heads = r.some(1, 3, () => code`case ${r.chance(0.7) ? r.int(0, 2) : value(r, at)}:`);
  if (r.chance(0.6)) heads.splice(r.int(0, heads.length), 0, "default:");
  const clauses = heads.map((head) => code`${head} ${joined(" ", body(r, inner).parts, r.maybe("break;"))}`);
  return stmt`switch (${r.pick(["round", "n % 3", ...at.variables])}) ${block(clauses)}`;
}

function nestedCall(r, at) {
  const inner = inFunction({ async: r.chance(at.async ? 0.7 : 0.15) }, at.depth - 1);
  const call = expr`(${inner.async ? "async " : ""}${r.pick(["() =>", "function ()"])} ${body(r, inner)})()`;
  return stmt`log(${r.id()}, ${at.async ? r.maybe("await ", 0.7) : ""}${call});`;
}

function statement(r, at) {
  if (at.depth <= 0 || r.chance(0.35)) {
    return r.oneOf(
      () => stmt`log(${r.id()}, ${value(r, at)});`,
      () => stmt`n = n + (${value(r, at)} ? 1 : 2);`,
      () => stmt`if (${condition(r, at)}) ${jump(r, at)}`,
      at.generator && (() => stmt`log("got", yield ${r.id()});`),
      at.async && (() => stmt`log("awaited", await ${awaitable(r)});`),
    );
  }
  const label = `L${r.id()}`;
  const labelled = deeper(at, { labels: [...at.labels, label] });
  return r.oneOf(
    () => attempt(r, at),
    () => attempt(r, at),
    () => attempt(r, at),
    () => loop(r, at),
    () => loop(r, at),
    () => choice(r, at),
    () => nestedCall(r, at),
    () => stmt`if (${condition(r, at)}) ${body(r, deeper(at))} else ${statement(r, deeper(at))}`,
    () => stmt`${label}: ${r.pick([body, attempt, choice, loop])(r, labelled)}`,
  );
}

export const body = (r, at) => block(r.some(1, 2, () => statement(r, at)), r.maybe(jump(r, at), 0.25));

export function control(r, { async }) {
  return [stmt`let n = 0;`, ...r.some(1, 2, () => statement(r, inFunction({ async }))), stmt`return n;`];
}

export function generators(r, mode) {
  const async = r.chance(0.5);
  const steps = body(r, inFunction({ generator: true, async }, r.int(2, 3)));
  const prefix = async ? "async " : "";
  const drive = () => {
    const call = expr`it.${r.word("next next next next next return throw")}(${async ? awaitable(r) : primitive(r)})`;
    if (!async) return guarded(stmt`log(${call});`);
    if (mode.async && r.chance(0.6)) return guarded(stmt`log(await ${call});`);
    return stmt`${call}.then((step) => log(${r.id()}, step), (error) => log("failed", error));`;
  };
  const made = r.oneOf(
    () => expr`(${prefix}function* () ${steps})()`,
    () => expr`({ ${prefix}*steps() ${steps} }).steps()`,
    () => expr`(class { static ${prefix}*steps() ${steps} }).steps()`,
  );
  return [stmt`let n = 0;`, stmt`const it = ${made};`, guarded(stmt`log(it.next());`), ...r.some(2, 7, drive)];
}
