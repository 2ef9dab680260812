// Compares an engine's traces with Node's.

import { inNode } from "./engines.js";
import { cellOf } from "./harness.js";
import { sourceOf } from "./program.js";

/** The kinds of difference for which both engines gave a trace. */
export const TRACED = ["trace", "loud"];

/**
 * Gives `{program, kind, expected, actual}` for each program that differs. The kind is "trace", "loud" if the traces
 * part at an error of the engine's, "crash" if the cell failed as a whole, "generator" if it did so in Node, or
 * "unjudged" if Node itself crashed.
 */
export function judge(engine, programs) {
  if (programs.length === 0) return [];
  const cell = cellOf(programs.map(sourceOf));
  const node = inNode(cell);
  const ours = node.failure ? {} : engine(cell, programs.length);

  if (Array.isArray(ours.result) && ours.result.length === programs.length) {
    return programs
      .map((program, i) => ({ program, expected: node.result[i], actual: String(ours.result[i]) }))
      .filter(({ expected, actual }) => expected !== actual)
      .map((difference) => ({ ...difference, kind: isLoud(difference) ? "loud" : "trace" }));
  }

  if (programs.length > 1) {
    // By tens and not by halves, so that a hang is waited for only three times.
    const size = programs.length > 10 ? 10 : 1;
    const found = [];
    for (let at = 0; at < programs.length; at += size) found.push(...judge(engine, programs.slice(at, at + size)));
    // Parts that pass do not excuse a whole that failed.
    if (node.died || found.some(({ kind }) => !TRACED.includes(kind))) return found;
    return [...found, { ...failure(programs[0], node, ours), company: programs.length - 1 }];
  }
  return [failure(programs[0], node, ours)];
}

/** Whether our first line that differs reports an error that Node's does not. A program's own errors end otherwise. */
function isLoud({ expected, actual }) {
  const [theirs, ours] = [expected.split("\n"), actual.split("\n")];
  const at = ours.findIndex((line, i) => line !== theirs[i]);
  const error = ours[at]?.match(/ (Type|Reference|Syntax|Range)Error$/)?.[0];
  return error !== undefined && !theirs[at]?.endsWith(error);
}

function failure(program, node, ours) {
  if (node.died) return { program, kind: "unjudged" };
  if (node.failure) return { program, kind: "generator", expected: node.failure, actual: "(not run)" };
  const actual = ours.failure ?? `not a list of traces: ${String(JSON.stringify(ours.result)).slice(0, 200)}`;
  return { program, kind: "crash", expected: node.result[0], actual };
}
