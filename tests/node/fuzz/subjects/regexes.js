// Regexes, and everything that takes one. Texts are short, which bounds the backtracking.

import { block, code, commas, expr, guarded, joined, logged, render, stmt } from "../tree.js";

const LETTERS = String.raw`a a a b b c A 1 - , é ſ K 😀 \/ \/ \\ \. \n \t \$ \( \[ \x61 \u0062 \cJ \ud83d`;
const SETS = String.raw`. . \d \D \w \w \W \s \S`;
const IN_CLASS = String.raw`a b a-c A-Z 0-9 \/ \\ \] \- \d \w \s \W \n \b é . \^`;
const UNICODE = String.raw`\p{L} \p{Lu} \P{Ll} \p{Script=Greek} \p{Emoji_Presentation} \u{1F600} [😀-😎]`;
const SET_NOTATION = String.raw`[\w--[ab]] [\p{L}&&[a-c]] [\q{ab|c}1] [[ab][1]]`;
const LEGACY = String.raw`\- \a \8 \07 ] } x{ \c [/] [a/] [\w-.] \k \u{2}`;
const PIECES = [..."aaaabbbcAB1-,./// ", "ab", "é", "É", "ſ", "k", "😀", "\\\\", "\\n", "\\r\\n", "\\ud83d",
  "$", "(", "α"];

function atom(r, at) {
  const inner = () => alternatives(r, { ...at, depth: at.depth - 1 });
  const named = () => {
    at.groups.push(`g${at.groups.length}`);
    return code`(?<${at.groups.at(-1)}>${inner()})`;
  };
  return r.oneOf(
    ...Array(3).fill(() => code`${r.word(LETTERS)}`),
    () => code`${r.word(SETS)}`,
    () => code`[${r.maybe("^", 0.3)}${joined("", r.some(0, 3, () => r.word(IN_CLASS)))}]`,
    r.chance(0.5) && (() => code`${r.word(at.sets ? `${UNICODE} ${SET_NOTATION}` : at.unicode ? UNICODE : LEGACY)}`),
    at.depth > 0 && (() => code`(${r.maybe("?:", 0.3)}${inner()})`),
    at.depth > 0 && (() => (r.chance(0.5) ? named() : code`(${inner()})`)),
    at.groups.length > 0 && (() => code`${r.pick(["(?:\\1)", `\\k<${r.pick(at.groups)}>`])}`),
  );
}

function term(r, at) {
  // With the flag u, Node finds \B inside a surrogate pair, against the standard.
  if (r.chance(0.1)) return code`${r.word(at.unicode ? String.raw`^ $ \b` : String.raw`^ $ \b \B`)}`;
  if (at.depth > 0 && r.chance(0.1)) return code`(?${r.word("= ! <= <!")}${alternatives(r, { ...at, depth: 0 })})`;
  const repeats = at.depth === 0 && at.deep ? "? {2} {0,2}" : "* * + + ? ? {2} {0,2} {1,}";
  return code`${atom(r, at)}${joined("", r.maybe(r.word(repeats) + r.maybe("?", 0.25), 0.4))}`;
}

const alternatives = (r, at) =>
  joined("|", r.some(1, r.chance(0.3) ? 2 : 1, () => joined("", r.some(1, r.int(1, 3), () => term(r, at)))));

function regex(r) {
  const unicode = r.word("- - - - u u v").replace("-", "");
  const flags = [r.maybe("d", 0.15), r.maybe("g", 0.6), ...[..."ims"].map((flag) => r.maybe(flag, 0.25)), unicode];
  const allFlags = joined("", flags, r.maybe("y", 0.15));
  const depth = r.int(0, 2);
  const draw = () => alternatives(r, { depth, deep: depth === 2, unicode, sets: unicode === "v", groups: [] });
  let pattern = draw();
  if (r.chance(0.25)) {
    const text = render(pattern);
    const spelt = r.chance(0.5) ? text : text.replaceAll("\\/", "/").replaceAll("\\n", "\n");
    return expr`${r.maybe("new ")}RegExp(${JSON.stringify(spelt)}, "${allFlags}")`;
  }
  // A literal that does not compile would cost the whole program. The constructor above gets those.
  while (!compiles(render(pattern), unicode)) pattern = draw();
  return expr`/${pattern}/${allFlags}`;
}

function compiles(pattern, flags) {
  try {
    return Boolean(new RegExp(pattern, flags));
  } catch {
    return false;
  }
}

const text = (r) => expr`"${joined("", r.some(0, 10, () => r.pick(PIECES)))}"`;

const replacement = (r) =>
  r.oneOf(
    () => expr`"${joined("", r.some(0, 3, () => r.word("- x $& $1 $2 $01 $10 $0 $$ $` $' $<g0> $<none> $< $")))}"`,
    () => expr`"-"`,
    () => expr`(...found) => log(found).length`,
    () => expr`(found) => ${r.pick(['"$&"', "RegExp.$1", "re.lastIndex", 'found.replace(/a/g, "b")', "undefined"])}`,
  );

function use(r) {
  const re = r.chance(0.8) ? "re" : regex(r);
  const s = r.chance(0.7) ? "s" : text(r);
  const statics = () => `RegExp${r.word(".$1 .$1 .$2 .lastMatch .lastParen .leftContext .rightContext .input")}`;
  return r.oneOf(
    () => logged(expr`${re}.${r.word("exec exec test")}(${s})`, "re.lastIndex"),
    () => logged(expr`${s}.${r.word("match match search")}(${re})`, "re.lastIndex"),
    () => logged(expr`[...${s}.matchAll(${re})].slice(0, 3)`),
    () => logged(expr`${s}.${r.word("replace replace replaceAll")}(${re}, ${replacement(r)})`, "re.lastIndex"),
    () => logged(expr`${s}.${r.word("replace replace replaceAll")}(${re}, ${replacement(r)})`),
    () => logged(expr`${s}.split(${re}${r.maybe(`, ${r.int(0, 3)}`, 0.3)})`),
    () => stmt`re.lastIndex = ${r.word('0 1 2 3 99 -1 "1"')};`,
    () => guarded(stmt`for (let m, i = 0; i < 4 && (m = re.exec(s)); i++) log(m[0], m.index, re.lastIndex);`),
    () => logged("re.source", "re.flags", "String(re)", expr`re.${r.word("global sticky unicode dotAll hasIndices")}`),
    () => logged(expr`re = new RegExp(${r.word('re re,"g" re,"iy" re.source re.source,re.flags')})`),
    () => logged(expr`${s}.${r.word("match search split")}(${r.word('"a" "." "/" "" undefined')})`),
    r.chance(0.5) && (() => logged(expr`!!${s}.${r.word("match search")}(${re})`, commas(r.some(1, 2, statics)))),
    r.chance(0.5) && (() => stmt`for (const _ of "12") ${block(logged(expr`${regex(r)}.exec(${s})?.index`))}`),
    r.chance(0.2) && (() => stmt`re.exec = function (it) { return log("exec", fuel() ? /a/y.exec(it) : null); };`),
    r.chance(0.2) && (() => logged(expr`${s}.${r.word("includes startsWith endsWith")}(re)`)),
  );
}

export function regexes(r) {
  return [
    // Other programs have left their own last match.
    code`/(.)/.exec("0");`,
    stmt`let re = ${regex(r)};`,
    stmt`const s = ${text(r)}${r.maybe(code` + ${text(r)}`, 0.3)};`,
    ...r.some(3, 7, () => use(r)),
  ];
}
