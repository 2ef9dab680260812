// The official TypeScript clients, old and new. Each checks results against the output schemas itself.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import * as current from "@modelcontextprotocol/client";
import * as currentStdio from "@modelcontextprotocol/client/stdio";
import * as first from "@modelcontextprotocol/sdk/client/index.js";
import * as firstStdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as firstHttp from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { BINARY, EDIT, EDIT_AND_CHECK, MUTATE, Workspace } from "./workspace.js";

const SDKS = {
  "SDK 1, 2025-11-25": {
    ...first,
    ...firstStdio,
    ...firstHttp,
    elicitation: ElicitRequestSchema,
    callTool: (client, params, options) => client.callTool(params, undefined, options),
  },
  "SDK 2, 2026-07-28": {
    ...current,
    ...currentStdio,
    options: { versionNegotiation: { mode: { pin: "2026-07-28" } } },
    elicitation: "elicitation/create",
    callTool: (client, params, options) => client.callTool(params, options),
  },
};

async function connect(sdk, workspace, transport, answer) {
  const capabilities = answer ? { elicitation: { form: {} } } : {};
  const client = new sdk.Client({ name: "test", version: "1" }, { capabilities, ...sdk.options });
  if (answer) client.setRequestHandler(sdk.elicitation, answer);
  workspace.closers.push(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  const call = async (name, args, options) => {
    const result = await sdk.callTool(client, { name, arguments: args }, options);
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    assert.equal(result.isError, !result.structuredContent.success);
    return result.structuredContent;
  };
  return { tools, call, close: () => client.close() };
}

const token = (workspace, scopes) => workspace.cli("token", "create", `t${workspace.closers.length}`, "--scopes", scopes).token;

function overHttp(sdk, url, secret) {
  const headers = secret ? { Authorization: `Bearer ${secret}` } : {};
  return new sdk.StreamableHTTPClientTransport(url, { requestInit: { headers } });
}

const TRANSPORTS = {
  stdio: (sdk, { root, env }) => new sdk.StdioClientTransport({ command: BINARY, args: ["serve", "-C", root], env }),
  http: async (sdk, workspace) =>
    overHttp(sdk, await workspace.listen(), token(workspace, "project:read,project:write,job:run")),
};

for (const [version, sdk] of Object.entries(SDKS)) {
  for (const [kind, transport] of Object.entries(TRANSPORTS)) {
    const start = async (workspace, answer) => connect(sdk, workspace, await transport(sdk, workspace), answer);

    describe(`${version}, ${kind}`, { timeout: 120_000 }, () => {
      test("lists, edits and checks, with progress", async (t) => {
        const workspace = new Workspace(t);
        const { tools, call } = await start(workspace);
        const done = await call(MUTATE, { source: EDIT_AND_CHECK }, { onprogress: () => workspace.release() });
        assert.deepEqual([done.output.verdict, workspace.read("a.txt")], ["ok", "after\n"]);
        for (const { name } of tools) assert.equal((await call(name, { unheard_of: 1 })).success, false);
      });

      test("hands off, and after a restart continues and repeats by key", async (t) => {
        const workspace = new Workspace(t, { handoffSecs: 0 });
        const request = { source: EDIT_AND_CHECK, idempotency_key: "k" };
        const before = await start(workspace);
        const { output } = await before.call(MUTATE, request);
        assert.equal(output.verdict, "pending");
        await before.close();

        const { call } = await start(workspace);
        workspace.release();
        const { continuation } = output.effect_receipt.children[1];
        assert.equal((await call(continuation.tool, continuation.arguments)).output.items[0].output.status, "completed");
        const again = (await call(MUTATE, request)).output;
        assert.deepEqual([again.replayed, again.cell_id, workspace.read("gate/started")], [true, output.cell_id, "x\n"]);
      });

      test("cancels", async (t) => {
        const workspace = new Workspace(t);
        const { call } = await start(workspace);
        const request = { source: EDIT_AND_CHECK, idempotency_key: "k" };
        const cancel = new AbortController();
        const cancelled = call(MUTATE, request, { signal: cancel.signal });
        await workspace.validatorStarted();
        cancel.abort();
        await assert.rejects(cancelled);
        const { output } = await call(MUTATE, request);
        assert.deepEqual([output.failure_kind, output.effect_receipt.children[0].state_changed], ["cancelled", true]);
        assert.equal((await call("list_jobs", {})).output.jobs[0].status, "stopped");
      });

      test("asks the person for an approval", async (t) => {
        const workspace = new Workspace(t, { more: '[approval]\npaths = ["a.txt"]' });
        const answers = [false, true];
        const { call } = await start(workspace, ({ params }) => {
          assert.match(params.message, /\+after/);
          return { action: "accept", content: { approve: answers.shift() } };
        });
        for (const expected of [["failed", "before\n"], ["ok", "after\n"]]) {
          assert.deepEqual([(await call(MUTATE, { source: EDIT })).output.verdict, workspace.read("a.txt")], expected);
        }
      });
    });
  }

  test(`${version}: a missing, a wrong and an under-scoped token change nothing`, async (t) => {
    const workspace = new Workspace(t);
    const url = await workspace.listen();
    for (const secret of [undefined, "cellgate_wrong"]) {
      await assert.rejects(connect(sdk, workspace, overHttp(sdk, url, secret)), /401|token|unauthorized/i);
    }
    const { call } = await connect(sdk, workspace, overHttp(sdk, url, token(workspace, "project:read")));
    assert.match((await call(MUTATE, { source: EDIT })).error, /project:write/);
    assert.equal((await call("execute_code_mode", { source: "return 1" })).output.result, 1);
    assert.equal(workspace.read("a.txt"), "before\n");
  });
}
