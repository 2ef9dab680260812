// Values that several subjects use.

import { block, code, commas, expr, stmt } from "../tree.js";

export const primitive = (r) =>
  expr`${r.oneOf(
    () => r.int(0, 9),
    () => r.int(0, 9),
    () => r.word("round (-1) (-0) 0.5 NaN Infinity 2147483647 (-2147483648) 4294967296 1e21"),
    () => r.word(`"" "a" "b" "1" "02" "-0" "é" "0x1f"`),
    () => r.word("null undefined true false"),
  )}`;

/** Leaves a mark in the trace when it is evaluated. */
export const traced = (r, value = primitive(r)) => expr`log(${r.id()}, ${value})`;

export const thrown = (r) => expr`${r.pick([r.id(), `"e${r.id()}"`, `new RangeError("!${r.id()}")`])}`;

/** An expression that throws. */
export const failing = (r) =>
  r.oneOf(
    () => expr`(() => { throw ${thrown(r)}; })()`,
    () => expr`null.x`,
    () => expr`missing`,
    () => expr`JSON.parse("{")`,
  );

/** An object that logs when it is converted. */
export const convertible = (r, value = primitive(r)) =>
  r.oneOf(
    () => expr`({ valueOf() { return log("valueOf", ${value}); }, toString() { return log("toString", ${value}); } })`,
    () => expr`({ [Symbol.toPrimitive](hint) { return log(hint, ${value}); } })`,
  );

/** An iterable that logs each use of the protocol, and sometimes breaks it. */
export function iterable(r, { async = false, item = () => expr`at` } = {}) {
  const name = `"it${r.id()}"`;
  const prefix = async ? r.maybe("async ", 0.7) : "";
  const ending = (method) => {
    const outcome = r.oneOf(
      () => stmt`return { done: true, value: sent };`,
      () => stmt`return { done: ${r.word("true false")}, value: ${r.id()} };`,
      () => stmt`return {};`,
      () => stmt`throw ${thrown(r)};`,
      () => stmt`return ${r.word("undefined 1")};`,
    );
    return code`${prefix}${method}(sent) ${block(stmt`log(${name}, "${method}", sent, arguments.length);`, outcome)}`;
  };
  const [done, value] = [code`at > ${r.int(0, 3)}`, item()];
  const next = block(
    stmt`log(${name}, "next", sent);`,
    r.maybe(stmt`if (at === ${r.int(1, 3)}) ${r.chance(0.7) ? code`throw ${thrown(r)}` : "return 1"};`, 0.15),
    r.chance(0.8)
      ? code`return { done: ${done}, value: ${value} };`
      : code`return { get done() { return log("done", ${done}); }, get value() { return log("value", ${value}); } };`,
  );
  const methods = commas(
    code`${prefix}next(sent) { if (++at > 9) return { done: true }; ${next} }`,
    r.maybe(ending("return"), 0.8),
    r.maybe(ending("throw"), 0.4),
  );
  return expr`({ [Symbol.${async ? "asyncIterator" : "iterator"}]() { let at = 0; return { ${methods} }; } })`;
}
