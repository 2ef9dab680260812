import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";

import { CellgateError, Failed, HostLost, NothingHappened, Runtime, Unchanged, tool } from "cellgate";
import { z } from "zod";

const EDIT = 'await tools.edit_project_files({changes: [{path: "a.txt", edits: [{old_text: "before", new_text: "after"}]}]});';
const CHECK = 'await tools.project_validate({action: "check"});';
const SEND = 'return await tools.send({text: "hi"})';

/** A project, and a way to open runtimes on it that have the tool `send`. */
function setUp(t, { config = "validators.check.command = ['grep', 'after', 'a.txt']", then = () => {}, input } = {}) {
  const outside = fs.mkdtempSync(path.join(os.tmpdir(), "cellgate-"));
  const [project, state, sent, opened] = [path.join(outside, "project"), path.join(outside, "state"), [], []];
  t.after(async () => {
    for (const runtime of opened) await runtime.close();
    fs.rmSync(outside, { recursive: true, force: true, maxRetries: 5 });
  });
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, "a.txt"), "before\n");
  fs.writeFileSync(path.join(project, "cellgate.toml"), config);
  const send = tool({ name: "send", kind: "outside_mutation", input, run: ({ text }) => (sent.push(text), then()) });
  const open = async () => {
    opened.push(await Runtime.open({ project, state, tools: [send] }));
    return opened.at(-1);
  };
  return { open, sent, read: () => fs.readFileSync(path.join(project, "a.txt"), "utf8") };
}

test("edits, checks and undoes", async (t) => {
  const { open, read } = setUp(t);
  const runtime = await open();
  assert.equal((await runtime.run(EDIT + CHECK, { dryRun: true })).verdict, "ok");
  const input = { someText: "é\u2028".repeat(9000) };
  const done = await runtime.run(`${EDIT}${CHECK} return input`, { input });
  assert.deepEqual([done.verdict, done.result, done.receipt.length, read()], ["ok", input, 2, "after\n"]);
  await runtime.call("undo_cell", { cell_id: done.cellId });
  assert.equal(read(), "before\n");
});

test("a draft lands later", async (t) => {
  const { open, read } = setUp(t);
  const runtime = await open();
  assert.deepEqual([(await runtime.run(EDIT + CHECK, { draft: "fix" })).draft.landed, read()], [false, "before\n"]);
  await runtime.call("land_draft", { draft: "fix", require: ["check"] });
  assert.equal(read(), "after\n");
});

test("a repeated key calls nothing, from any runtime", async (t) => {
  const { open, sent } = setUp(t, { then: () => new Unchanged(new Map([["id", 2n ** 63n]])) });
  for (const replayed of [false, true]) {
    const done = await (await open()).run(SEND, { key: "job-17" });
    const expected = [replayed, { id: "9223372036854775808" }, false, ["hi"]];
    assert.deepEqual([done.replayed, done.result.output, done.receipt[0].state_changed, sent], expected);
  }
});

for (const [error, verdict, outcomes] of [
  [new Error("lost"), "unknown", ["outcome_unknown"]],
  ["lost", "unknown", ["outcome_unknown"]],
  [new Failed("lost"), "failed", ["known_result"]],
  [new NothingHappened("lost"), "failed", []],
]) {
  test(`a tool that throws ${error.constructor.name} is ${verdict}`, async (t) => {
    const done = await (await setUp(t, { then: () => Promise.reject(error) }).open()).run(SEND);
    assert.deepEqual([done.verdict, done.receipt.map((it) => it.outcome)], [verdict, outcomes]);
    assert.match(done.result.error, /lost/);
  });
}

test("a killed host leaves the mutation unknown and never repeats it", async (t) => {
  const { open, sent } = setUp(t, { then: () => process.kill(runtime.pid, "SIGKILL") });
  const runtime = await open();
  await assert.rejects(runtime.run(SEND, { key: "k" }), HostLost);
  await assert.rejects(runtime.run("1"), CellgateError);
  assert.deepEqual([(await (await open()).run(SEND, { key: "k" })).verdict, sent], ["unknown", ["hi"]]);
});

test("progress can cancel, and the receipt still comes", async (t) => {
  const { open } = setUp(t, { config: "validators.check.command = ['tail', '-f', 'a.txt']" });
  const stop = new AbortController();
  const done = await (await open()).run(EDIT + CHECK, { signal: stop.signal, onProgress: () => stop.abort() });
  assert.deepEqual([done.raw.output.failure_kind, done.receipt[0].state_changed], ["cancelled", true]);
});

test("a held call is made once it is approved", async (t) => {
  const { open, sent } = setUp(t, { config: "approval.tools = ['send']" });
  const runtime = await open();
  const [first, second] = [await runtime.run(SEND), await runtime.run(SEND)];
  assert.deepEqual([first.verdict, first.approval.arguments, sent], ["pending", { text: "hi" }, []]);
  assert.equal((await runtime.reject(first.cellId, "reviewer")).verdict, "failed");
  assert.deepEqual([(await runtime.approve(second.cellId, "reviewer")).verdict, sent], ["ok", ["hi"]]);
});

for (const [name, input] of Object.entries({
  "JSON Schema": { type: "object", properties: { text: { type: "string", minLength: 3 } }, required: ["text"] },
  "a Standard Schema": z.object({ text: z.string().refine((it) => it.length > 2) }),
})) {
  test(`what does not fit ${name} never reaches the tool`, async (t) => {
    const { open, sent } = setUp(t, { input });
    const runtime = await open();
    assert.match((await runtime.run(SEND)).error, /bad arguments for send: text/);
    assert.deepEqual(sent, []);
    assert.match((await runtime.describe()).description, /text: string/);
  });
}

test("what cannot start says why", async (t) => {
  await assert.rejects(Runtime.open({ binary: "/no/such/binary" }), /cannot start/);
  await assert.rejects((await setUp(t).open()).run("1", { timeout: 5 }), /timeout_ms/);
});

test("an id that a number would round never reaches a tool", async (t) => {
  const { open, sent } = setUp(t, { input: { type: "object", properties: { text: { type: "integer" } } } });
  const done = await (await open()).run("return tools.send({text: 9007199254740993n})");
  assert.deepEqual([done.verdict, done.receipt, sent], ["failed", [], []]);
});

test("an output that JSON would empty is unknown", async (t) => {
  for (const output of [new ArrayBuffer(2), { unawaited: Promise.resolve(1) }, new Error("lost"), () => false]) {
    const done = await (await setUp(t, { then: () => output }).open()).run(SEND);
    assert.equal(done.verdict, "unknown");
    assert.match(done.result.error, /no JSON form/);
  }
});
