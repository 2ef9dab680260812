// The official filesystem and everything servers as tools, and the declarations under tsc.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Workspace } from "./workspace.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const SECRET = "correct-horse-battery";

function withServers(t) {
  const more = `
    [mcp_servers.files]
    command = ${JSON.stringify([here("node_modules/.bin/mcp-server-filesystem"), "gate"])}
    read_only = ["read_text_file"]
    [mcp_servers.everything]
    command = ${JSON.stringify([here("node_modules/.bin/mcp-server-everything"), "stdio"])}
    read_only = ["get-sum", "get-env"]
    env = ["DEMO_KEY"]
    timeout_secs = 2`;
  const workspace = new Workspace(t, { more });
  workspace.env.DEMO_KEY = SECRET;
  workspace.cli("trust");
  return workspace;
}

test("a write through the filesystem server is on the receipt, and replays without it", (t) => {
  const workspace = withServers(t);
  const file = JSON.stringify(path.join(workspace.root, "gate/note.txt"));
  const { output } = workspace.cli("run", "-e", `
    await tools.files.write_file({path: ${file}, content: "hello"});
    return (await tools.files.read_text_file({path: ${file}})).output.structuredContent.content;`);
  assert.deepEqual([output.result, workspace.read("gate/note.txt")], ["hello", "hello"]);
  assert.deepEqual(output.effect_receipt.children, [
    { ordinal: 1, tool: "files.write_file", outcome: "known_result", success: true, state_changed: true },
  ]);
  workspace.write("cellgate.toml", "");
  assert.equal(workspace.cli("replay", output.cell_id).matched, true);
});

test("a server that shows its environment shows no credential", (t) => {
  const { output } = withServers(t).cli("run", "--mode", "read", "-e", `
    return JSON.parse((await tools.everything["get-env"]()).output.content[0].text);`);
  assert.deepEqual([output.result.DEMO_KEY, output.result.CELLGATE_STATE_DIR], ["[redacted]", undefined]);
});

test("a call that outlasts its timeout is unknown", (t) => {
  const source = 'await tools.everything["trigger-long-running-operation"]({duration: 30, steps: 1})';
  assert.equal(withServers(t).cli("run", "-e", source).output.verdict, "unknown");
});

test("the declarations accept the examples and catch slips", (t) => {
  const workspace = withServers(t);
  const { declarations, problems } = workspace.cli("types");
  assert.deepEqual(problems, []);
  const descriptions = here("../../src/mcp/descriptions");
  const examples = fs.readdirSync(descriptions).filter((name) => name.endsWith(".md")).map((name) => {
    return fs.readFileSync(path.join(descriptions, name), "utf8").match(/```js\n(.*?)```/s)[1];
  });
  const cells = [
    ...examples,
    'text((await tools.everything["get-sum"]({a: 1, b: 2})).output.content[0].text);',
    '(await tools.files.read_text_file({path: "a"})).output.structuredContent.content.trim();',
    "// @ts-expect-error\ntools.read_files({items: [{paht: 'a'}]});",
    "// @ts-expect-error\ntools.files.write_file({path: 'a'});",
    "// @ts-expect-error\ntools.observe_jobs({items: []});",
  ];
  workspace.write("cellgate.d.ts", declarations);
  workspace.write("cells.js", cells.map((cell) => `void async function () {\n${cell}\n};\n`).join(""));
  const compilerOptions = { lib: ["es2024"], types: [], checkJs: true, strict: false, noEmit: true };
  workspace.write("tsconfig.json", JSON.stringify({ compilerOptions }));
  const checked = spawnSync(here("node_modules/.bin/tsc"), ["-p", workspace.root], { encoding: "utf8" });
  assert.equal(checked.status, 0, checked.stdout + checked.stderr);
});
