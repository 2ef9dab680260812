// The values that the Rust tests expect of Boa's known faults are Node's.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import vm from "node:vm";

const table = fs.readFileSync(new URL("../../fixtures/engine/faults.txt", import.meta.url), "utf8");
const entries = table.split("\n\n").filter((entry) => !entry.startsWith("## "));
assert.ok(entries.length > 0);

for (const entry of entries) {
  const [, name, source, right] = entry.match(/^# (.*)\n([^]*)\n=> (.*)\n?$/);
  test(name, async () => {
    assert.equal(await vm.runInNewContext(`(async () => {\n${source}\n})().then(JSON.stringify)`), right);
  });
}
