// Real libraries, each bundled into a cell with its driver from libraries/, give the same bytes as under Node.

import assert from "node:assert/strict";
import { test } from "node:test";
import vm from "node:vm";

import { buildSync } from "esbuild";

import { cellgateFor } from "./cellgate.js";
import { here, INPUT, LIBRARIES } from "./inputs.js";
import { assertSameText } from "./same.js";

process.env.TZ = "UTC";

function cellOf(name, minify) {
  const { outputFiles } = buildSync({
    entryPoints: [here(`libraries/${name}.js`)],
    bundle: true,
    platform: "browser",
    target: "node20",
    globalName: "driver",
    minify,
    write: false,
  });
  return `${outputFiles[0].text}\nreturn JSON.stringify(driver.default(input), null, 1);`;
}

for (const name of LIBRARIES) {
  // A minifier writes constructs that people do not.
  for (const minify of [false, true]) {
    test(minify ? `${name}, minified` : name, async (t) => {
      const cell = cellOf(name, minify);
      const expected = await vm.runInThisContext(`(async (input) => {${cell}\n})`)(structuredClone(INPUT));
      assert.ok(expected.length > 200, "the driver gives too little to compare");

      const { result, failure } = cellgateFor(t).run(cell, { input: INPUT });
      assert.ifError(failure);
      assertSameText(result, expected, name);
    });
  }
}
