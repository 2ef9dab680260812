import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";

import { MockLanguageModelV3 } from "ai/test";

import { ask, outbox } from "../examples/ai-sdk-agent.js";

test("the agent is told of the tool and gets the receipt", async (t) => {
  process.env.CELLGATE_STATE_DIR = fs.mkdtempSync(path.join(os.tmpdir(), "cellgate-"));
  t.after(() => fs.rmSync(process.env.CELLGATE_STATE_DIR, { recursive: true }));
  const say = (unified, part) => ({
    content: [part],
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt, tools }) => {
      if (prompt.length > 1) return say("stop", { type: "text", text: prompt.at(-1).content[0].output.value.output.verdict });
      assert.match(tools[0].description, /Sends a message to the team/);
      const input = JSON.stringify({ source: "await tools.send({text: 'hello'})" });
      return say("tool-calls", { type: "tool-call", toolCallId: "1", toolName: "runCell", input });
    },
  });
  assert.deepEqual([await ask(model, "Greet the team."), outbox], ["ok", ["hello"]]);
});
