// Runs generated programs in cellgate and in Node, and fails if any trace differs.

import { parseArgs } from "node:util";

import { Cellgate } from "./cellgate.js";
import { campaign } from "./fuzz/campaign.js";
import { inCellgate } from "./fuzz/engines.js";
import { generate, sourceOf } from "./fuzz/program.js";
import { SUBJECTS } from "./fuzz/subjects/index.js";

const USAGE = `usage: node tests/node/fuzz.js BINARY [options]
  --seed N        The first seed. Fresh by default
  --count N       Programs in all, shared among the subjects. 3,000 by default
  --subject NAME  Only this subject, and may be repeated: ${Object.keys(SUBJECTS).join(", ")}
  --shrinks N     How many of each subject's differences to shrink and show. 2 by default
  --seconds N     When a batch counts as hung. One program gets a tenth. 10 by default
  --print         Print the programs and run nothing`;

function usage() {
  console.error(USAGE);
  process.exit(2);
}

const whole = (text) => (/^\d+$/.test(text) ? Number(text) : usage());

function readArguments() {
  const options = {
    seed: { type: "string", default: String(Math.floor(Math.random() * 1e9)) },
    count: { type: "string", default: "3000" },
    subject: { type: "string", multiple: true, default: Object.keys(SUBJECTS) },
    shrinks: { type: "string", default: "2" },
    seconds: { type: "string", default: "10" },
    print: { type: "boolean" },
  };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch {
    return usage();
  }
}

const { values, positionals } = readArguments();
if (positionals.length !== 1 || !values.subject.every((name) => Object.hasOwn(SUBJECTS, name))) usage();
const [seed, count, shrinks, seconds] = [values.seed, values.count, values.shrinks, values.seconds].map(whole);
const subjects = Object.fromEntries(values.subject.map((name) => [name, SUBJECTS[name]]));
const each = Math.ceil(count / Object.keys(subjects).length);

if (values.print) {
  for (const [name, subject] of Object.entries(subjects)) {
    for (let i = 0; i < each; i++) console.log(`// ${name} ${seed + i}\n${sourceOf(generate(subject, seed + i))}\n`);
  }
} else {
  const cellgate = new Cellgate(positionals[0]);
  process.on("exit", () => cellgate.close());
  const engine = inCellgate(cellgate, seconds);
  process.exitCode = campaign({ engine, subjects, seed, each, shrinks, say: console.log }) ? 0 : 1;
}
