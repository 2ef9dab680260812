// An agent whose one tool runs cells, with the Vercel AI SDK. Give `ask` a model from any provider.

import { generateText, stepCountIs, tool as modelTool } from "ai";
import { Runtime, tool } from "cellgate";
import { z } from "zod";

/** @type {string[]} */
export const outbox = [];

const send = tool({
  name: "send",
  kind: "outside_mutation",
  description: "Sends a message to the team, and gives its number.",
  input: z.object({ text: z.string() }),
  run: ({ text }) => outbox.push(text),
});

/**
 * @param {import("ai").LanguageModel} model
 * @param {string} prompt
 */
export async function ask(model, prompt) {
  const runtime = await Runtime.open({ tools: [send] });
  const conversation = crypto.randomUUID();
  const runCell = modelTool({
    description: (await runtime.describe()).description,
    inputSchema: z.object({ source: z.string() }),
    // With a key, a call that is delivered twice still runs once.
    execute: async ({ source }, { toolCallId, abortSignal }) =>
      (await runtime.run(source, { key: `${conversation}/${toolCallId}`, signal: abortSignal, brief: true })).raw,
  });
  try {
    return (await generateText({ model, prompt, tools: { runCell }, stopWhen: stepCountIs(10) })).text;
  } finally {
    await runtime.close();
  }
}
