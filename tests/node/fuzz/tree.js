// A program is a tree of text. A node's kind tells the shrinker what may stand in its place, and a list's items may go.

function tag(kind) {
  return (strings, ...values) => {
    // A line break in a template is only there to keep the generator's own lines short.
    const texts = strings.raw.map((text) => (text.includes("\n") ? text.replace(/\n\s*/g, " ") : text));
    return { kind, parts: texts.flatMap((text, i) => (i < values.length ? [text, values[i]] : [text])) };
  };
}

export const expr = tag("expr");
export const stmt = tag("stmt");
export const target = tag("target");
export const code = tag("code");

const list = (kind, items, separator) => ({ kind, parts: items.flat().filter((item) => item !== ""), separator });

export const block = (...items) => list("block", items, "\n");
export const commas = (...items) => list("list", items, ", ");
export const joined = (separator, ...items) => list("list", items, separator);

/** A template literal. Strings are its text, and nodes its substitutions. */
export function template(...pieces) {
  const inner = pieces.map((piece) => (typeof piece === "string" ? piece : code`${"${"}${piece}}`));
  return expr`${"`"}${joined("", inner)}${"`"}`;
}

/** Goes on after an error, with the code left in the same function. */
export const guarded = (...statements) => stmt`try ${block(...statements)} catch (error) { log("caught", error); }`;
export const logged = (...values) => guarded(stmt`log(${commas(...values)});`);

/** Source is rewritten on its way to the engine, so how it is laid out can matter. */
const LAYOUTS = {
  plain: (lines) => `{\n${lines.join("\n").replace(/^/gm, "  ")}\n}`,
  tight: (lines) => `{${lines.join("")}}`,
  commented: (lines) => LAYOUTS.plain(lines.map((line) => `/* é{ */ ${line} // }`)),
  bare: (lines) =>
    LAYOUTS.plain(lines.map((line, i) => (/^[^\w{]|^in/.test(lines[i + 1] ?? "") ? line : line.replace(/;$/, "")))),
};

export function render(node, layout = "plain") {
  if (typeof node !== "object") return String(node);
  const parts = node.parts.map((part) => render(part, layout));
  if (node.kind === "block") return parts.length > 0 ? LAYOUTS[layout](parts) : "{}";
  return parts.join(node.separator ?? "");
}
