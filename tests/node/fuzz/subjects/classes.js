// Classes: when each part is evaluated, what it sees, and what ends up on the instance.

import { block, code, commas, expr, guarded, joined, logged, stmt } from "../tree.js";
import { convertible, failing, primitive, traced } from "./values.js";

const BUILT_INS = "Array Map Set Error TypeError RegExp Object Uint8Array null";
// With no argument a Date would read the clock.
const DATE = "(class extends Date { constructor() { super(0); } })";

const key = (r, at) =>
  r.oneOf(
    () => code`${r.word("p q m")}`,
    () => code`${r.word("p q m")}`,
    () => code`${r.word(`"p" 'a-b' 0 1.50 0x10 1n get set static async`)}`,
    () => code`[${r.pick([traced(r, `"${r.word("p q m")}"`), convertible(r, '"q"'), "Symbol.match", '"k" + n++'])}]`,
    () => code`[${r.pick(["outer", "round", "this?.tag", "(() => outer)()", at.async ? 'await "p"' : "n"])}]`,
  );

/** Reads only members that hold data or log, so that nothing calls itself without fuel. */
function value(r, at) {
  const own = () => r.pick(at.privates);
  return r.oneOf(
    () => traced(r),
    () => traced(r),
    () => expr`${r.word("n++ outer this.p this.q super.p super.m new.target")}`,
    () => expr`${r.pick([`typeof ${at.name}`, `${at.name}.p`, `this instanceof ${at.name}`, "Object.keys(this)"])}`,
    () => expr`${r.pick(["() => this.p", "function () {}", "class {}", "() => super.p", 'eval("this.q")'])}`,
    () => expr`${r.word("this super")}.${r.word("p q")} ${r.word("= ??=")} ${primitive(r)}`,
    () => expr`${r.word("this super")}.m?.(${r.id()})`,
    () => expr`(class { [this.q] = outer; static p = this.name; })`,
    r.chance(0.15) && (() => failing(r)),
    at.privates.length > 0 && (() => expr`${r.pick([`this.${own()}`, `this?.${own()}`, `${own()} in this`])}`),
    at.privates.length > 0 && (() => privateUse(r, at, "this")),
  );
}

function privateUse(r, at, holder) {
  const member = `${holder}.${r.pick(at.privates)}`;
  return r.oneOf(
    () => expr`${member}`,
    () => expr`${member}?.(${r.id()})`,
    () => expr`${member} ${r.word("= *= ||= &&= ??=")} ${traced(r)}`,
    at.counts && (() => expr`${member}++`),
    () => expr`[${member}] = [${r.id()}]`,
  );
}

function member(r, at, name, prefix = r.maybe("static ", 0.3)) {
  const body = (result) => code`{ if (!fuel()) return; log(${r.id()}, ${value(r, at)}); ${result} }`;
  const getter = () => code`${prefix}get ${name}() ${body(stmt`return ${r.id()};`)}`;
  const setter = () => code`${prefix}set ${name}(given) ${body(stmt`log("set", given);`)}`;
  // For `++` on a private getter that has no setter, Node throws before it calls the getter, against the standard.
  const accessors = [[setter], [getter, setter], ...(at.counts && at.privates.includes(name) ? [] : [[getter]])];
  return r.oneOf(
    () => code`${prefix}${name} = ${value(r, at)};`,
    () => code`${prefix}${name} = ${value(r, at)};`,
    () => code`${prefix}${name}${r.maybe(code` = ${value(r, at)}`)};`,
    () => code`${prefix}${name}(given) ${body(stmt`return given;`)}`,
    () => code`${prefix}${r.pick(["", "async ", "*"])}${name}(given = ${value(r, at)}) ${body("")}`,
    () => joined(" ", r.pick(accessors).map((make) => make())),
  );
}

function constructor(r, at) {
  const parent = () =>
    r.oneOf(
      ...Array(4).fill(() => stmt`super(...given);`),
      () => stmt`(() => super(...given))();`,
      () => stmt`log(super() === this);`,
      () => stmt`if (round !== 1) super();`,
      () => stmt`{ super(); ${guarded(stmt`super();`)} }`,
    );
  const steps = block(
    r.maybe(logged(value(r, at)), 0.3),
    at.derived ? parent() : "",
    r.some(0, 2, () => stmt`log(${value(r, at)});`),
    // A subclass of one that freezes its instances is a known difference, which docs/scripts.md lists.
    r.maybe(stmt`return ${r.word(`({p:7}) 1 undefined this ${at.extended ? "this" : "Object.freeze(this)"}`)};`, 0.15),
  );
  return code`constructor(...given) ${steps}`;
}

function definition(r, { async }, name, parent, extended) {
  const privates = ["#a", "#b"].filter(() => r.chance(0.5));
  const at = { async, name, derived: parent !== "", extended, privates, counts: r.chance(0.5) };
  const members = [
    ...r.some(1, 4, () => member(r, at, key(r, at))),
    ...at.privates.map((own) => member(r, at, own)),
    r.maybe(code`static ${block(stmt`var outer = ${r.id()};`, logged(value(r, at)))}`, 0.25),
    r.maybe(constructor(r, at)),
    at.privates.length > 0 ? code`static peek(other) { return ${privateUse(r, at, "other")}; }` : "",
  ];
  const shuffled = members.map((one) => [r.fraction(), one]).sort(([a], [b]) => a - b);
  const rest = code`${parent && code`extends ${parent} `}${block(shuffled.map(([, one]) => one))}`;
  return r.oneOf(
    () => stmt`class ${name} ${rest}`,
    () => stmt`const ${name} = class ${r.maybe("Inner ")}${rest};`,
    // One piece of code makes two classes, which must share neither keys nor private names.
    () => stmt`let ${name}; for (const outer of ["p", "m"]) { ${name} = class ${rest}; made.push(${name}); }`,
  );
}

function use(r, names) {
  const name = r.pick(names);
  const holder = r.pick(["it", "it", name]);
  return r.oneOf(
    () => logged(expr`it = new ${name}(${r.maybe(r.int(0, 2))})`),
    () => logged(expr`${holder}.${r.word("p q m length size")}`),
    () => logged(expr`${holder}.${r.word("p q m")}?.(${r.id()})`),
    () => logged(expr`${holder}.${r.word("p q")} = ${r.id()}`, holder),
    () => logged(expr`${name}.peek?.(${r.pick([holder, holder, "{}", "new made[0]()"])})`),
    () => logged(expr`${name}.prototype`, expr`Reflect.ownKeys(${name})`, expr`{ ...${name} }`),
    () => logged(expr`made.map((Made) => new Made())`),
    () => logged(commas(names.map((one) => `it instanceof ${one}`)), expr`it.slice?.(0).constructor`),
    () => logged(expr`${r.pick([`${name}()`, `Reflect.construct(${name}, [], ${r.pick(names)})`, `String(${name})`])}`),
  );
}

export function classes(r, mode) {
  const names = ["A", "B", "C"].slice(0, r.int(1, 3));
  const root = r.oneOf(
    () => "",
    () => "",
    () => (r.chance(0.9) ? r.word(BUILT_INS) : DATE),
    () => traced(r, "function Old() { this.p = new.target.name; }"),
  );
  return [
    stmt`let n = 0, outer = "q", it = {}, made = [];`,
    ...names.map((name, i) => definition(r, mode, name, i === 0 ? root : names[i - 1], i < names.length - 1)),
    logged(expr`it = new ${names.at(-1)}()`),
    ...r.some(3, 7, () => use(r, names)),
  ];
}
