/** The real AI SDK, with a scripted model, against a real warmstart. */

import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { test } from "node:test";
import {
  convertToModelMessages,
  generateText,
  type ModelMessage,
  readUIMessageStream,
  simulateReadableStream,
  stepCountIs,
  streamText,
  tool,
  type UIMessage,
  wrapLanguageModel,
} from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";
import { Client } from "../src/index.js";
import { warmstartMiddleware } from "../src/vercel.js";
import { limitedProxy, startWarmstart, TOKEN, unusedUrl } from "./servers.js";

type Prompt = MockLanguageModelV3["doGenerateCalls"][number]["prompt"];

const TASK = "Run the app";
const RECOVERY = ["python app.py", "pip install pytz", "python app.py"];
const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

function signatureOf(prompt: Prompt): string {
  const sent = JSON.stringify(prompt, ["role", "content", "type", "text", "toolCallId", "output", "value"]);
  return createHash("sha256").update(sent).digest("hex");
}

/** Runs the commands in turn. Like a real model, it signs its reasoning and refuses a history that has changed. */
function scriptedModel(commands: string[]) {
  const left = [...commands];
  function reply(prompt: Prompt) {
    prompt.forEach((message, index) => {
      if (message.role !== "assistant") return;
      assert.equal(message.content[0]?.providerOptions?.scripted?.signature, signatureOf(prompt.slice(0, index)));
    });
    const command = left.shift();
    const input = JSON.stringify({ command });
    return {
      providerMetadata: { scripted: { signature: signatureOf(prompt) } },
      calls: command ? [{ type: "tool-call", toolCallId: randomUUID(), toolName: "bash", input } as const] : [],
      finishReason: { unified: command ? "tool-calls" : "stop", raw: undefined } as const,
    };
  }
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const { providerMetadata, calls, finishReason } = reply(prompt);
      const content = [{ type: "reasoning", text: "Hm.", providerMetadata } as const, ...calls];
      return { content, finishReason, usage, warnings: [] };
    },
    async doStream({ prompt }) {
      const { providerMetadata, calls, finishReason } = reply(prompt);
      const chunks = [
        { type: "reasoning-start", id: "r" } as const,
        { type: "reasoning-delta", id: "r", delta: "Hm.", providerMetadata } as const,
        { type: "reasoning-end", id: "r" } as const,
        ...calls,
        { type: "finish", finishReason, usage } as const,
      ];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}

function agent(client: Client, sessionId: string, commands: string[]) {
  let installed = false;
  const bash = tool({
    inputSchema: z.object({ command: z.string() }),
    async execute({ command }) {
      installed ||= command === "pip install pytz";
      if (!installed) throw new Error("ModuleNotFoundError: No module named 'pytz'");
      return "done";
    },
  });
  const scripted = scriptedModel(commands);
  const middleware = warmstartMiddleware(client, { sessionId, user: `user-of-${sessionId}` });
  return {
    settings: { model: wrapLanguageModel({ model: scripted, middleware }), tools: { bash }, stopWhen: stepCountIs(9) },
    lastSeen: () =>
      JSON.stringify([...scripted.doGenerateCalls, ...scripted.doStreamCalls].at(-1)?.prompt, [
        "content",
        "text",
        "output",
        "value",
      ]),
  };
}

/** One turn of a conversation that is stored as the model's messages. */
async function generate(client: Client, sessionId: string, commands: string[], earlier: ModelMessage[] = []) {
  const { settings, lastSeen } = agent(client, sessionId, commands);
  const messages: ModelMessage[] = [...earlier, { role: "user", content: TASK }];
  const { response } = await generateText({ ...settings, messages });
  return { stored: JSON.parse(JSON.stringify([...messages, ...response.messages])), seen: lastSeen() };
}

/** One turn of a conversation that is streamed to a browser, which sends its own messages back. */
async function chat(client: Client, sessionId: string, commands: string[], earlier: UIMessage[] = []) {
  const { settings, lastSeen } = agent(client, sessionId, commands);
  const messages: UIMessage[] = [...earlier, { id: "u", role: "user", parts: [{ type: "text", text: TASK }] }];
  const result = streamText({ ...settings, messages: await convertToModelMessages(messages) });
  const stream = result.toUIMessageStream({ onError: (error) => (error as Error).message });
  let reply: UIMessage | undefined;
  for await (reply of readUIMessageStream({ stream, terminateOnError: true }));
  return { stored: JSON.parse(JSON.stringify([...messages, reply])), seen: lastSeen() };
}

test("the AI SDK", { timeout: 120_000 }, async (t) => {
  const { url, run } = await startWarmstart(t);
  const client = new Client({ url, token: TOKEN, deadlineMs: 30_000 });
  const away = new Client({ url: await unusedUrl(), warn: () => {} });

  await t.test("teaches a lesson, by any of its ways", async () => {
    assert.doesNotMatch((await generate(client, "a", RECOVERY)).seen, /warmstart/);
    const { stored } = await chat(client, "b", RECOVERY);
    assert.equal(await client.settle("b", stored), true);
    assert.equal(await client.settle("c", (await chat(away, "c", RECOVERY)).stored, { user: "c" }), true);
    assert.equal(await client.report("c", "success"), true);
    assert.deepEqual([await client.flush(), client.dropped], [true, 0]);
    assert.match(await run("lessons", "--json"), /pip install pytz/);
    const status = JSON.parse(await run("status", "--json"));
    assert.deepEqual([status.sessions, status.calls, status.failed_calls], [3, 9, 3]);
  });

  await t.test("names the user, follows up a later request, and keeps one settle in an outage", async () => {
    const proxy = await limitedProxy(t, url);
    const far = new Client({ url: proxy.url, token: TOKEN, deadlineMs: 30_000, warn: () => {} });
    await generate(far, "twice", [], (await generate(far, "twice", ["ls"])).stored);
    const asked = proxy.seen.filter(({ path }) => !path?.endsWith("settle"));
    assert.deepEqual(
      asked.map(({ path, body }) => [path?.split("/").at(-1), JSON.parse(body).user]),
      ["start", "hint", "follow-up"].map((call) => [call, "user-of-twice"]),
    );
    Object.assign(proxy, { isAway: true, seen: [] });
    await generate(far, "outage", ["ls", "pwd", "date"]);
    proxy.isAway = false;
    assert.deepEqual([await far.flush(), proxy.seen.length], [true, 1]);
  });

  for (const turn of [generate, chat]) {
    await t.test(`gets it through ${turn.name}, and resumes unchanged with the server away`, async () => {
      const { stored, seen } = await turn(client, `new-${turn.name}`, RECOVERY);
      assert.match(seen, /\[warmstart briefing\].*pytz.*\[warmstart hint\][^\]]*pip install pytz/);
      assert.ok((await turn(away, `new-${turn.name}`, [], stored)).seen.startsWith(seen.slice(0, -1)));
    });

    await t.test(`gives a later request an example, and changes nothing seen, through ${turn.name}`, async () => {
      const { stored, seen: before } = await turn(away, `late-${turn.name}`, RECOVERY);
      const { seen } = await turn(client, `late-${turn.name}`, RECOVERY, stored);
      assert.ok(seen.startsWith(before.slice(0, -1)));
      assert.deepEqual(seen.match(/\[warmstart \w+/g), ["[warmstart briefing", "[warmstart hint"]);
    });
  }
});
