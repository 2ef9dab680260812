// How a difference is shown.

import { TRACED } from "./judge.js";
import { sourceOf } from "./program.js";

const LINES = 8;
const COLUMNS = 300;

function firstDifference(ours, theirs) {
  let at = 0;
  while (at < ours.length && ours[at] === theirs[at]) at++;
  return at;
}

/** The part of `trace` around the place where it leaves `other`, which is marked. */
function excerpt(trace, other) {
  const [lines, others] = [trace.split("\n"), other.split("\n")];
  const at = firstDifference(lines, others);
  const from = Math.max(0, at - 3);
  const column = Math.max(0, firstDifference(lines[at] ?? "", others[at] ?? "") - COLUMNS / 2);
  const shown = [...lines, "(end)"].slice(from, from + LINES).map((line, i) => {
    const start = from + i === at ? column : 0;
    const cut = `${start > 0 ? "…" : ""}${line.slice(start, start + COLUMNS)}`;
    return `${from + i === at ? ">" : " "} ${cut}${line.length > start + COLUMNS ? "…" : ""}`;
  });
  return shown.join("\n");
}

export function describe(subject, { program, kind, expected, actual }, note = "") {
  return [
    `\n--- ${kind}: --subject ${subject} --seed ${program.seed} --count 1${note}`,
    sourceOf(program),
    `Node:\n${excerpt(expected, actual)}`,
    `cellgate:\n${TRACED.includes(kind) ? excerpt(actual, expected) : actual.slice(0, 4 * COLUMNS)}`,
  ].join("\n");
}
