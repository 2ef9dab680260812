// The official MCP conformance suite, against `serve --http`. The suite needs Node 22.
// Its other scenarios ask for tools, prompts and resources with fixed names, which only a server made for it has.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { promisify } from "node:util";

import { Workspace } from "./workspace.js";

const SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const SCENARIOS = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];

/** The suite cannot send a token, so this adds one and changes nothing else but the port. */
async function withToken(workspace, url, token) {
  const proxy = http.createServer((request, response) => {
    const repoint = (value) => value.replace(`:${proxy.address().port}`, `:${url.port}`);
    const headers = { ...request.headers, authorization: `Bearer ${token}`, host: repoint(request.headers.host) };
    if (headers.origin) headers.origin = repoint(headers.origin);
    const onward = http.request(url, { method: request.method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  workspace.closers.push(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

for (const scenario of SCENARIOS) {
  test(scenario, { timeout: 120_000 }, async (t) => {
    const workspace = new Workspace(t);
    const { token } = workspace.cli("token", "create", "suite", "--scopes", "project:read,project:write,job:run");
    const url = await withToken(workspace, await workspace.listen(), token);
    const { stdout } = await promisify(execFile)(process.execPath, [SUITE, "server", "--url", url, "--scenario", scenario]);
    assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/);
  });
}
