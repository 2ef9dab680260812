// Makes a program smaller for as long as it differs in the same way.

import { judge } from "./judge.js";
import { nodeAccepts, sourceOf } from "./program.js";
import { expr, render } from "./tree.js";

const SECONDS = 30;
const isNode = (part) => typeof part === "object";
const family = (node) => (node.kind === "block" ? "stmt" : node.kind);

/** The nearest nodes of that family below `node`. */
function* below(node, wanted) {
  for (const part of node.parts.filter(isNode)) {
    if (family(part) === wanted) yield part;
    if (family(part) !== wanted || part.kind === "block") yield* below(part, wanted);
  }
}

/** What could stand in the place of `node`, the boldest first. */
function* replacements(node) {
  if (node.separator !== undefined) {
    for (let size = node.parts.length; size >= 1; size >>= 1) {
      for (let at = 0; at < node.parts.length; at += size) yield { ...node, parts: node.parts.toSpliced(at, size) };
    }
  }
  if (node.kind === "block") {
    for (const [at, part] of node.parts.entries()) {
      if (part.kind === "block") yield { ...node, parts: node.parts.toSpliced(at, 1, ...part.parts) };
    }
  }
  if (node.kind === "expr") yield expr`0`;
  if (["expr", "stmt", "target"].includes(node.kind)) yield* below(node, node.kind);
}

/** Shrinks `node` and then its parts. `differs` tries the whole program with another node in this place. */
function reduce(node, differs) {
  for (let again = true; again; ) {
    const size = render(node).length;
    const smaller = [...replacements(node)].find((other) => render(other).length < size && differs(other));
    again = smaller !== undefined;
    node = smaller ?? node;
  }
  for (let i = 0; i < node.parts.length; i++) {
    const withPart = (part) => ({ ...node, parts: node.parts.with(i, part) });
    if (isNode(node.parts[i])) node = withPart(reduce(node.parts[i], (part) => differs(withPart(part))));
  }
  return node;
}

/** Gives the smallest difference found, or nothing if the program does not differ when it runs alone. */
export function shrink(engine, program) {
  let [best] = judge(engine, [program]);
  if (!best || best.kind === "unjudged") return undefined;
  if (best.kind === "generator") return best;

  const deadline = Date.now() + SECONDS * 1000;
  const tried = new Set();
  function differs(change) {
    const candidate = { ...best.program, ...change };
    const source = sourceOf(candidate);
    if (Date.now() > deadline || tried.has(source) || !nodeAccepts(source)) return false;
    tried.add(source);
    const [difference] = judge(engine, [candidate]);
    if (difference?.kind !== best.kind) return false;
    best = difference;
    return true;
  }

  differs({ layout: "plain" });
  for (let before; before !== best; ) {
    before = best;
    reduce(best.program.tree, (tree) => differs({ tree }));
  }
  return best;
}
