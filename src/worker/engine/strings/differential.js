// Calls each replaced built-in on seeded arguments. The script's value is one line for each call.

let seed = 20260101;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pick = (choices) => choices[below(choices.length)];
const join = (choices, most) => Array.from({ length: below(most + 1) }, () => pick(choices)).join("");

const narrow = ["a", "a", "b", "ab", "B", " ", "\n", "\r\n", "1", "é", "$", "/"];
const wide = [...narrow, "€", "😀", "\ud83d", "\ude00", "\u2028"];
const atoms = [
  "a",
  "b",
  "ab",
  "é",
  "€",
  "😀",
  ".",
  "\\s",
  "\\w",
  "\\d",
  "[ab]",
  "[^a]",
  "/",
  "\n",
  "\\n",
  "(a)",
  "(b)?",
  "(a|)",
];
const pieces = [
  ...atoms,
  ...atoms,
  "(?<n>\\w)",
  "a*",
  "b+?",
  "\\s*",
  "|",
  "^",
  "$",
  "\\b",
  "(?=a)",
  "(?<=a)",
  "(?!b)",
  "\\1",
];
const templates = [
  "x",
  "é",
  "€",
  "$",
  "$$",
  "$&",
  "$`",
  "$'",
  "$1",
  "$2",
  "$01",
  "$10",
  "$0",
  "$00",
  "$<n>",
  "$<m>",
  "$<",
  "0",
];
const numbers = [undefined, undefined, 0, 1, 2, 3, 1.5, -1, NaN, Infinity, 2 ** 32, "2", null];
const values = [
  "0",
  "-0",
  "1.5",
  "1e21",
  "1e400",
  "9007199254740993",
  "18446744073709551616",
  "2147483648",
  "null",
  "true",
];
const strings = ['""', '"a"', '"é€"', '"\\n\\u00e9"', '"\\ud83d"', '"\\ud83d\\ude00"', '"1"', '"0"', '"toString"'];

// One in twenty is long enough for `exec` to keep a copy of it.
const text = () => join(pick([narrow, wide]), 8) + (below(20) ? "" : "-".repeat(256) + join(narrow, 4));
// Boa stores these few, and slices, in other ways than the rest.
const subject = () => pick([text, text, text, () => pick(["", "a", "$", "length", "Array"]), () => text().slice(1)])();
const needle = () => join(pick([narrow, wide]), 2);
const replacement = () =>
  below(4) ? join(templates, 3) : (...given) => JSON.stringify(given).length + "$&" + given[1];
const json = (depth) =>
  [
    () => pick(values),
    () => pick(strings),
    () => `[${Array.from({ length: below(3) }, () => json(depth + 1))}]`,
    () => `{${Array.from({ length: below(4) }, () => `${pick(strings)}: ${json(depth + 1)}`)}}`,
  ][below(depth > 2 ? 2 : 4)]();

// The `v` flag is left out: with it Boa's own steps into a surrogate pair, which the standard forbids.
function regex() {
  const made = new RegExp(
    join(pieces, 3),
    pick(["g", "g", "g", "", "y", "gy"]) + pick(["", "", "i", "m", "s", "u", "iu"]),
  );
  made.lastIndex = pick([0, 0, 1, 3]);
  if (below(20) === 0) made.exec = () => null;
  return made;
}

const show = (value) =>
  JSON.stringify(value, (_, it) => {
    if (it instanceof RegExp) return [String(it), it.lastIndex];
    if (Array.isArray(it) && "index" in it) return { ...it };
    return typeof it === "string" ? escape(it) : typeof it === "number" ? [String(it), 1 / it > 0] : (it ?? String(it));
  });

const method =
  (name) =>
  (self, ...rest) =>
    self[name](...rest);
const cases = {
  indexOf: [method("indexOf"), () => [subject(), needle(), pick(numbers)]],
  includes: [method("includes"), () => [subject(), needle(), pick(numbers)]],
  repeat: [method("repeat"), () => [needle(), pick(numbers.filter((it) => it !== 2 ** 32))]],
  split: [method("split"), () => [subject(), pick([needle, regex, regex])(), pick(numbers)]],
  replace: [method("replace"), () => [subject(), pick([needle, regex, regex])(), replacement()]],
  replaceAll: [method("replaceAll"), () => [subject(), pick([needle, regex])(), replacement()]],
  match: [method("match"), () => [subject(), regex()]],
  matchAll: [(self, pattern) => self.matchAll(pattern).take(3).toArray(), () => [subject(), regex()]],
  exec: [(self, given) => [1, 2, 3].map(() => self.exec(given)), () => [regex(), subject() + "-".repeat(256)]],
  parse: [JSON.parse, () => [json(0) + pick(["", "", "", " ", ","])]],
};

const lines = [];
for (let round = 0; round < 320; round++) {
  for (const [name, [call, make]] of Object.entries(cases)) {
    let given;
    try {
      given = make();
      lines.push(
        `${name} ${show(given)} gives ${show(call(...given))} and leaves ${show(given.find((it) => it?.exec))}`,
      );
    } catch (error) {
      lines.push(`${name} ${show(given)} throws ${error.name}`);
    }
  }
}
lines.join("\n");
