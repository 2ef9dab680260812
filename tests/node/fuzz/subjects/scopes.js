// Which binding a name means. A few names are declared again and again, in every kind of scope.

import { block, code, commas, expr, guarded, joined, logged, stmt } from "../tree.js";

const NAMES = ["a", "b", "c", "d"];

/**
 * `taken` has the names that this scope may not declare with `let`, and `lexical` those that a `var` may not cross.
 * `open` has every scope out to the function's, since a `var` takes its name in all of them.
 */
function enter(at, { lexical = [], taken = [], isFunction = false, ...changes } = {}) {
  const scope = { lexical: new Set(lexical), taken: new Set([...lexical, ...taken]) };
  return { ...at, ...changes, depth: at.depth - 1, scope, open: isFunction ? [scope] : [...at.open, scope] };
}

function lexicalName(r, { scope }) {
  const name = r.pick(NAMES.filter((name) => !scope.taken.has(name))) ?? `u${r.id()}`;
  scope.taken.add(name);
  scope.lexical.add(name);
  return name;
}

function varName(r, { open }) {
  const name = r.pick(NAMES.filter((name) => open.every((scope) => !scope.lexical.has(name)))) ?? `u${r.id()}`;
  for (const scope of open) scope.taken.add(name);
  return name;
}

function value(r, at) {
  const name = r.pick(NAMES);
  return r.oneOf(
    () => expr`${r.id()}`,
    () => expr`${r.id()}`,
    () => expr`${name}`,
    () => expr`typeof ${name}`,
    () => expr`(${name} = ${r.id()})`,
    () => expr`() => ${name}`,
    () => expr`${r.word("this?.tag arguments[0] arguments.length new.target")}`,
    at.depth > 0 && (() => callable(r, at)),
  );
}

function signature(r, at) {
  const names = NAMES.filter(() => r.chance(0.4));
  const simple = r.chance(0.5);
  const parameter = (name, i) =>
    r.oneOf(
      () => code`${name}`,
      !simple && (() => code`${name} = ${value(r, { ...at, depth: 0 })}`),
      !simple && (() => code`{ ${name} = ${value(r, { ...at, depth: 0 })} } = {}`),
      !simple && i === names.length - 1 && (() => code`...${name}`),
    );
  const strict = simple && r.chance(0.15);
  const inner = enter(at, { taken: names, isFunction: true, strict: at.strict || strict });
  const steps = joined(" ", statements(r, inner), r.chance(0.6) ? stmt`return ${value(r, inner)};` : "");
  // Names are rebound at random, so a function may come to call itself.
  const body = code`{ ${strict ? '"use strict"; ' : ""}if (!fuel()) return; ${steps} }`;
  return [code`(${commas(names.map(parameter))})`, body];
}

function callable(r, at) {
  const [parameters, body] = signature(r, at);
  return r.oneOf(
    () => expr`function ${r.maybe(r.pick(NAMES))}${parameters} ${body}`,
    () => expr`${parameters} => ${body}`,
    () => expr`({ method${parameters} ${body} }).method`,
  );
}

function call(r, at, callee) {
  const given = commas(r.some(0, 3, () => r.word(`${r.id()} undefined ${r.pick(NAMES)}`)));
  return r.oneOf(
    () => expr`(${callee})(${given})`,
    () => expr`(${callee}).call({ tag: ${r.id()} }, ${given})`,
    () => expr`(${callee}).apply(${r.word("null 1 this")}, [${given}])`,
    at.depth > 0 && r.chance(0.4) && (() => expr`new (${callee})(${given})`),
  );
}

function declaration(r, at) {
  const nameOfFunction = () => (at.open.length === 1 ? varName(r, at) : lexicalName(r, at));
  return r.oneOf(
    () => stmt`${r.word("let const")} ${lexicalName(r, at)} = ${value(r, at)};`,
    () => stmt`let ${lexicalName(r, at)};`,
    () => stmt`var ${varName(r, at)}${r.chance(0.6) ? code` = ${value(r, at)}` : ""};`,
    () => stmt`var ${varName(r, at)}${r.chance(0.6) ? code` = ${value(r, at)}` : ""};`,
    () => stmt`function ${nameOfFunction()}() { return ${r.id()}; }`,
    () => stmt`class ${lexicalName(r, at)} { static own = ${r.pick(NAMES)}; }`,
    at.depth > 0 && (() => stmt`function ${nameOfFunction()}${joined(" ", signature(r, at))}`),
  );
}

function use(r, at) {
  const name = r.pick(NAMES);
  const evaluated = r.pick([name, `${name} = ${r.id()}`, `typeof ${name}`, "this?.tag", `let ${name} = 1; ${name}`]);
  return r.oneOf(
    () => logged(name),
    () => logged(NAMES),
    () => logged(value(r, at)),
    () => logged(call(r, at, expr`${name}`)),
    () => guarded(stmt`${name} ${r.word("= = ||= ??=")} ${value(r, at)};`),
    () => guarded(stmt`${r.pick([`${name}++`, `arguments[${r.int(0, 1)}] = ${r.id()}`, "log([...arguments])"])};`),
    () => stmt`later.push(() => ${r.pick([name, `${name}++`, "this?.tag", "(() => arguments[0])()"])});`,
    () => logged(expr`${name}?.name`, expr`${name}?.length`, r.maybe(expr`String(${name})`)),
    () =>
      r.oneOf(
        () => logged(expr`eval("${evaluated}")`),
        () => logged(expr`eval("var ${name} = ${r.id()}; ${name}")`, name),
        () => logged(expr`(0, eval)("typeof ${name}")`),
        () => logged(call(r, at, expr`new Function("${name}", "q = 2", "return [${name}, q, typeof later]")`)),
      ),
  );
}

function nested(r, at) {
  const name = r.pick(NAMES);
  const body = (outer = at) => block(statements(r, enter(outer)));
  const inHead = () => ({ ...enter(at, { lexical: [name] }), depth: at.depth });
  const turn = `turn${r.id()}`;
  const step = r.pick([`${name}++`, `later.push(() => ${name}), ${name}++`]);
  const cases = enter(at);
  const clause = () => joined(" ", statements(r, cases));
  return r.oneOf(
    () => stmt`${r.pick(["", "if (round !== 1) "])}${body()}`,
    () => stmt`for (let ${turn} = 0, ${name} = ${r.id()}; ${turn}++ < 2; ${step}) ${body(inHead())}`,
    () => stmt`for (${r.word("let const")} ${name} ${r.word("of in")} [1, ${value(r, at)}]) ${body(inHead())}`,
    () => stmt`for (var ${varName(r, at)} of [1, 2]) ${body()}`,
    () => stmt`try { throw ${r.id()}; } catch (${name}) ${block(statements(r, enter(at, { taken: [name] })))}`,
    () => stmt`switch (round) { case 0: ${clause()} case 1: ${clause()} }`,
    () => stmt`log(${call(r, at, callable(r, at))});`,
    () => stmt`log(${call(r, at, callable(r, at))});`,
    () => stmt`log(${call(r, at, callable(r, at))});`,
    !at.strict && r.chance(0.4) && (() => stmt`with ({ ${name}: ${r.id()} }) ${body()}`),
  );
}

function statements(r, at) {
  return r.some(1, 4, () =>
    r.oneOf(
      () => declaration(r, at),
      () => use(r, at),
      at.depth > 0 && (() => guarded(nested(r, at))),
    ),
  );
}

export function scopes(r, { strict }) {
  const at = enter({ depth: 3, strict }, { isFunction: true });
  const main = block(statements(r, at), guarded(nested(r, at)), logged(NAMES));
  return [
    // Every name is declared here, so that no assignment makes a global for other programs to find.
    code`let a = "a", b = "b", c = "c", d = "d";`,
    stmt`const later = [];`,
    guarded(stmt`(function () ${main}).call({ tag: "main" }, "first");`),
    stmt`for (const closure of later) ${logged(expr`closure()`)}`,
    stmt`log(a, b, c, d);`,
  ];
}
