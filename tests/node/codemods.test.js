// The cells in codemods/, run on copies of a real package, leave the same bytes as they do under Node.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import vm from "node:vm";

import { cellgateFor } from "./cellgate.js";
import { filesIn, here } from "./inputs.js";
import { assertSameText } from "./same.js";
import { toolsOver } from "./tools.js";

const PACKAGE = here("node_modules/semver");
const CODEMODS = {
  "move-folder": { from: "internal", to: "lib/private" },
  "strip-comments": undefined,
  "restructure-manifest": undefined,
};

const require = createRequire(import.meta.url);

/** Read as Latin-1, in which equal text means equal bytes. */
const treeOf = (root) => new Map(filesIn(root).map((name) => [name, fs.readFileSync(path.join(root, name), "latin1")]));

for (const [name, input] of Object.entries(CODEMODS)) {
  test(name, async (t) => {
    const source = fs.readFileSync(here(`codemods/${name}.js`), "utf8");
    const cellgate = cellgateFor(t);
    const copy = path.join(cellgate.outside, "under-node");
    for (const root of [cellgate.root, copy]) fs.cpSync(PACKAGE, root, { recursive: true });

    const underNode = vm.runInThisContext(`(async (tools, input, require) => {${source}\n})`);
    const returned = await underNode(toolsOver(copy), input, require);
    const expected = treeOf(copy);
    assert.notDeepEqual(expected, treeOf(PACKAGE), "the codemod changed nothing");
    assert.ok(require(copy).satisfies("1.2.3", "^1"), "the codemod broke the package");

    const { result, failure } = cellgate.run(source, { input, mode: "edit" });
    assert.ifError(failure);
    const actual = treeOf(cellgate.root);
    assert.deepEqual([...actual.keys()], [...expected.keys()]);
    for (const [file, text] of expected) assertSameText(actual.get(file), text, file);
    assert.deepEqual(result, returned);
  });
}
