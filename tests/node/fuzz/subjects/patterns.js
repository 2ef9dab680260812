// Destructuring, in every place that allows it. A pattern is made together with a value that mostly fits it.

import { block, code, commas, expr, guarded, stmt, target } from "../tree.js";
import { convertible, failing, iterable, primitive, traced } from "./values.js";

function name(r, at) {
  at.names.push(`x${r.id()}`);
  return at.names.at(-1);
}

const leaf = (r, at) =>
  r.oneOf(
    () => target`${name(r, at)}`,
    () => target`${name(r, at)}`,
    at.assigning && (() => target`${r.word("box.p box.spy")}`),
    at.assigning && (() => target`log("base", box)[${traced(r, expr`"k${r.id()}"`)}]`),
  );

const fallback = (r, at) =>
  r.oneOf(
    () => traced(r),
    () => traced(r),
    () => expr`${r.pick(["function () {}", "() => {}", "class {}", "(0, () => {})"])}`,
    at.names.length > 0 && (() => expr`${r.pick(at.names)}`),
    at.async && (() => expr`await ${traced(r)}`),
    r.chance(0.2) && (() => failing(r)),
  );

/** Each of these gives `[pattern, value]`. */
function element(r, at) {
  const nests = at.depth > 0 && r.chance(0.45);
  const [inner, value] = nests ? pattern(r, { ...at, depth: at.depth - 1 }) : [leaf(r, at), primitive(r)];
  if (r.chance(0.65)) return [inner, value];
  return [target`${inner} = ${nests ? value : fallback(r, at)}`, r.chance(0.6) ? expr`undefined` : value];
}

function property(r, at, key, getters) {
  if (r.chance(0.2)) {
    const own = name(r, at);
    return [code`${own}${r.chance(0.4) ? code` = ${fallback(r, at)}` : ""}`, r.maybe(code`${own}: ${primitive(r)}`)];
  }
  const [inner, value] = element(r, at);
  const text = key.startsWith("Symbol") ? key : `"${key}"`;
  const written = r.oneOf(
    text !== key && (() => code`${key}`),
    text !== key && (() => code`${key}`),
    text !== key && (() => code`${text}`),
    () => code`[${r.pick([text, traced(r, text), convertible(r, text)])}]`,
  );
  const getter = code`get [${text}]() { log(${r.id()}); return ${value}; }`;
  const held = getters && r.chance(0.3) ? getter : code`[${text}]: ${value}`;
  return [code`${written}: ${inner}`, held];
}

function objectPattern(r, at) {
  const [hasRest, proxied] = [r.chance(0.55), r.chance(0.15)];
  // For a rest, Node 20 calls the getter of an excluded key or not, by what ran before. A proxy keeps it steady.
  const getters = proxied || !hasRest;
  const keys = [...new Set(r.some(0, 3, () => r.word("p q r s 0 1 length Symbol.match")))];
  const pairs = keys.map((key) => property(r, at, key, getters));
  if (r.chance(0.15)) pairs.push([code`${r.word("p q")}: ${leaf(r, at)}`, ""]);
  const rest = hasRest ? code`...${leaf(r, at)}` : "";
  const extras = [r.maybe("extra: 1"), r.maybe('get lazy() { return log("lazy"); }', 0.3)];
  const fitting = expr`({ ${commas(pairs.map(([, held]) => held), extras, r.maybe("__proto__: { p: 9 }", 0.2))} })`;
  const plain = r.chance(0.9) ? fitting : expr`${r.word('"ab" [5,6] 1 null undefined')}`;
  const value = proxied ? code`new Proxy(${fitting}, spying)` : plain;
  return [target`{ ${commas(pairs.map(([written]) => written), rest)} }`, value];
}

function arrayPattern(r, at) {
  const pairs = r.some(0, 3, () => (r.chance(0.15) ? [code``, primitive(r)] : element(r, at)));
  const rest = () => (at.depth > 0 && r.chance(0.3) ? pattern(r, { ...at, depth: 0 })[0] : leaf(r, at));
  const items = expr`[${commas(pairs.map(([, value]) => value), r.some(0, 2, () => primitive(r)))}]`;
  const value = r.oneOf(
    () => items,
    () => items,
    () => iterable(r, { item: () => expr`${items}[at - 1]` }),
    () => expr`(function* () { try { yield* ${items}; } finally { log("closed"); } })()`,
    () => (r.chance(0.7) ? expr`new Set(${items})` : expr`${r.word('"a😀b" [,1] ({}) null')}`),
  );
  return [target`[${commas(pairs.map(([written]) => written), r.chance(0.4) ? code`...${rest()}` : "")}]`, value];
}

const pattern = (r, at) => (r.chance(0.6) ? objectPattern(r, at) : arrayPattern(r, at));

function binding(r, async) {
  const inParameter = r.chance(0.35);
  const names = [];
  const [written, value] = pattern(r, { depth: 2, names, async: async && !inParameter });
  const show = stmt`log(${commas(names.map((one) => r.pick([one, one, `(() => ${one})()`])))});`;
  const kind = r.word("const let var");
  if (inParameter) {
    return r.oneOf(
      () => stmt`(function (${written}) { ${show} log(arguments.length); })(${value});`,
      () => stmt`((first, ${written} = ${value}) => { ${show} })();`,
      () => stmt`((...[${written}]) => ${block(show)})(${value});`,
      () => stmt`log(((${written}) => [${commas(names)}])(${value}));`,
      () => stmt`(function* (${written}) { ${show} })(${value}).next(log("made"));`,
      () => stmt`(async (${written}) => { ${show} })(${value}).catch(log);`,
      () => stmt`({ set p(${written}) { ${show} } }).p = ${value};`,
      () => stmt`new (class { constructor(${written}) { ${show} } })(${value});`,
    );
  }
  return r.oneOf(
    () => stmt`{ ${kind} ${written} = ${value}; ${show} }`,
    () => stmt`{ ${kind} before = ${traced(r)}, ${written} = ${value}, after = ${traced(r)}; ${show} }`,
    () => stmt`for ${async ? r.maybe("await ") : ""}(${kind} ${written} of [${value}, ${value}]) ${show}`,
    () => stmt`for (${kind} ${written} = ${value}; ; ) { ${show} break; }`,
    () => stmt`{ const given = ${value}; try { throw given; } catch (${written}) { ${show} } }`,
    r.chance(0.3) && (() => stmt`for (${kind} ${written} in { ab: 1, c: 2 }) ${show}`),
  );
}

function assignment(r, async) {
  const names = [];
  const [written, value] = pattern(r, { depth: 2, names, async, assigning: true });
  const step = r.oneOf(
    () => stmt`(${written} = ${value});`,
    () => stmt`{ const given = ${value}; log((${written} = given) === given); }`,
    () => stmt`(${written} = ${written} = ${value});`,
    () => stmt`for (${written} of [${value}]) log("turn");`,
  );
  const all = ["unused", ...names].join(", ");
  return stmt`{ ${r.word("let var")} ${all}; ${guarded(step)} log(${all}, box); }`;
}

export function patterns(r, { async }) {
  return [
    stmt`const box = { set spy(value) { log("set", value); } }, spying = {};`,
    stmt`for (const trap of ["get", "ownKeys", "getOwnPropertyDescriptor"]) spying[trap] = (object, key) =>
      (key !== Symbol.toStringTag && log(trap, key), Reflect[trap](object, key));`,
    ...r.some(1, 3, () => guarded(r.pick([binding, binding, assignment])(r, async))),
  ];
}
