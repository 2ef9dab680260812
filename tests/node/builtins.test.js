// Runs each suite in `builtins/` as a cell and under Node. A cell must give Node's value, throw the kind of error
// that Node throws, or say that it does not have the thing. BUILTINS_SEED and BUILTINS_SCALE try more cases.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import { after, test } from "node:test";

import { runSuite } from "./builtins/kit.js";
import * as locales from "./builtins/locales.js";
import * as modules from "./builtins/modules.js";
import * as web from "./builtins/web.js";

const { CELLGATE, BUILTINS_SEED = 1, BUILTINS_SCALE = 1 } = process.env;
assert.ok(CELLGATE, "set CELLGATE to the binary");

const root = mkdtempSync(join(tmpdir(), "cellgate-builtins-"));
const workspace = join(root, "workspace");
mkdirSync(workspace);
writeFileSync(join(workspace, "cellgate.toml"), "[limits]\noutput_bytes = 8000000\n");
after(() => rmSync(root, { recursive: true, force: true }));

/** Node is put where a cell is: in "/", in UTC and in en-US. */
function run(command, commandArguments) {
  const env = { ...process.env, CELLGATE_STATE_DIR: join(root, "state"), TZ: "UTC", LC_ALL: "en_US.UTF-8" };
  const done = spawnSync(command, commandArguments, { cwd: "/", env, encoding: "utf8", maxBuffer: 2 ** 28 });
  assert.equal(done.status, 0, `${done.error ?? ""}${done.stderr}${done.stdout?.slice(0, 2000)}`);
  return done.stdout;
}

function save(name, source) {
  writeFileSync(join(root, name), source);
  return join(root, name);
}

function inCell(expression) {
  const file = save("cell.js", `return JSON.stringify(await ${expression});`);
  const { output } = JSON.parse(run(resolve(CELLGATE), ["-C", workspace, "run", "--json", "--mode", "read", file]));
  return { rows: JSON.parse(output.result), printed: output.content ?? [] };
}

function inNode(expression) {
  const file = save("node.cjs", `${expression}.then((rows) => console.log(JSON.stringify(rows)));`);
  const printed = run(process.execPath, [file]).split("\n").slice(0, -1);
  return { rows: JSON.parse(printed.pop()), printed };
}

for (const [name, suite] of Object.entries({ ...modules, ...locales, ...web })) {
  test(`${name} is as in Node`, () => {
    const start = `(kit) => (${suite})(kit, (name) => require(name))`;
    const expression = `(${runSuite})(${start}, ${Number(BUILTINS_SEED)}, ${Number(BUILTINS_SCALE)})`;
    const [cell, node] = [inCell(expression), inNode(expression)];
    assert.deepEqual(cell.printed, node.printed);
    assert.equal(cell.rows.length, node.rows.length);

    const wrong = cell.rows.flatMap(([label, outcome], index) => {
      const expected = node.rows[index][1];
      return outcome === expected || outcome === "refused" ? [] : `${label}\n  cell: ${outcome}\n  node: ${expected}`;
    });
    assert.ok(wrong.length === 0, `${wrong.length} of ${cell.rows.length} differ:\n${wrong.slice(0, 12).join("\n")}`);

    // Refusing everything would pass the comparison.
    const values = ({ rows }) => rows.filter(([, outcome]) => outcome !== "refused" && outcome[0] !== "!").length;
    assert.ok(values(cell) >= 0.6 * values(node), `only ${values(cell)} of Node's ${values(node)} values were given`);
  });
}
