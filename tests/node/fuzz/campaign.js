// One run: generates, judges, shrinks and gives the verdict.

import { TRACED, judge } from "./judge.js";
import { generate, nodeAccepts, sourceOf } from "./program.js";
import { describe } from "./report.js";
import { shrink } from "./shrink.js";

const BATCH = 100;
/** Each crash is slow to find, and by this many the verdict is clear. */
const MOST_CRASHES = 20;
/** Past this share of programs that Node refuses or dies of, the generator is broken and a pass would say little. */
const MOST_REFUSED = 0.03;
/** A clear error in place of what Node does is no wrong value, but it must stay rare. */
const MOST_LOUD = 0.01;

function survey(engine, subject, seed, count) {
  const tally = { ran: 0, refused: 0, crashed: 0, loud: 0, differences: [] };
  for (let done = 0; done < count && tally.crashed < MOST_CRASHES; done += BATCH) {
    const made = Array.from({ length: Math.min(BATCH, count - done) }, (_, i) => generate(subject, seed + done + i));
    const programs = made.filter((program) => nodeAccepts(sourceOf(program)));
    const found = judge(engine, programs);
    const differences = found.filter(({ kind }) => kind !== "unjudged");
    const ran = programs.length - (found.length - differences.length);
    tally.ran += ran;
    tally.refused += made.length - ran;
    for (const difference of differences) {
      if (!TRACED.includes(difference.kind)) tally.crashed++;
      if (difference.kind === "loud") tally.loud++;
      // Traces are large, so of many wrong ones the later are only counted.
      tally.differences.push(tally.differences.length < 500 || difference.kind !== "trace" ? difference : {});
    }
  }
  return tally;
}

/** Crashes come first, or a common wrong value would hide them. Clear errors come last. */
function* examples(engine, name, differences, shrinks) {
  const kept = differences.filter(({ program }) => program);
  const crashes = kept.filter(({ kind }) => !TRACED.includes(kind)).slice(0, Math.ceil(shrinks / 2));
  const silent = kept.filter(({ kind }) => kind === "trace");
  for (const difference of [...new Set([...crashes, ...silent, ...kept])].slice(0, shrinks)) {
    const shrunk = difference.company ? undefined : shrink(engine, difference.program);
    const company = difference.company ? `the ${difference.company} programs after it` : "its batch";
    yield shrunk ? describe(name, shrunk) : describe(name, difference, ` (only with ${company})`);
  }
}

/** Runs `each` programs of every subject, from `seed` up. Tells whether all is well. */
export function campaign({ engine, subjects, seed, each, shrinks, say }) {
  const total = { ran: 0, refused: 0, differ: 0, loud: 0 };
  say(`Seeds ${seed} to ${seed + each - 1}`);
  for (const [name, subject] of Object.entries(subjects)) {
    const started = Date.now();
    const { ran, refused, crashed, loud, differences } = survey(engine, subject, seed, each);
    const seconds = ((Date.now() - started) / 1000).toFixed(1);
    const differ = differences.length - loud;
    say(`== ${name}: ${ran} ran, ${refused} refused by Node, ${differ} differ, ${loud} only by an error, in ${seconds} s`);
    if (crashed > 0) say(`${crashed} of those crashed or hung${ran + refused < each ? ", so no more were run" : ""}`);
    if (differences.length > 0) {
      say(`First seeds: ${differences.slice(0, 12).map(({ program }) => program.seed).join(" ")}`);
      for (const example of examples(engine, name, differences, shrinks)) say(`${example}\n`);
    }
    total.ran += ran;
    total.refused += refused;
    total.differ += differ;
    total.loud += loud;
  }

  const faults = [
    total.differ > 0 && `${total.differ} differ`,
    total.loud > MOST_LOUD * total.ran && "too many errors that Node does not give",
    total.ran === 0 && "nothing ran",
    total.refused > MOST_REFUSED * (total.ran + total.refused) && "Node refused too many",
  ].filter(Boolean);
  const passed = total.loud > 0 ? `no silent difference, ${total.loud} differ by an error` : "all agree";
  const verdict = faults.length > 0 ? `FAILED, ${faults.join(", ")}` : passed;
  say(`${total.ran} ran, ${total.refused} refused: ${verdict}`);
  return faults.length === 0;
}
