// From a subject and a seed to a function's source.

import vm from "node:vm";

import { Random } from "./random.js";
import { block, code, render, stmt } from "./tree.js";

/** A subject is `(random, {strict, async}) => statements`. The parameters are those that `harness.js` passes. */
export function generate(subject, seed) {
  const r = new Random(seed);
  const mode = { strict: r.chance(0.3), async: r.chance(0.3) };
  const layout = r.word("plain plain plain bare bare tight commented");
  const body = block(mode.strict ? stmt`"use strict";` : "", subject(r, mode));
  return { seed, layout, tree: code`${mode.async ? "async " : ""}function (log, round, fuel) ${body}` };
}

export const sourceOf = (program) => render(program.tree, program.layout);

export function nodeAccepts(source) {
  try {
    new vm.Script(`(${source})`);
    return true;
  } catch (error) {
    if (error instanceof SyntaxError) return false;
    throw error;
  }
}
