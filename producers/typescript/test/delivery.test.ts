/** Outages, size limits and exits lose no event. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { promisify } from "node:util";
import { Client } from "../src/index.js";
import { limitedProxy, listen, startWarmstart, TOKEN, unusedUrl } from "./servers.js";

type Body = { session_id: string; messages: unknown[]; outcome?: string };

const quiet = { deadlineMs: 30_000, warn: () => {} };

/** Each makes a user's turn and two parallel calls, of which the second fails. */
const FORMATS: Record<string, (ids: string[], results: string[]) => object[]> = {
  chat: (ids, results) => [
    { role: "user", content: `Do ${ids}` },
    { role: "assistant", tool_calls: ids.map((id) => ({ id, function: { name: "look", arguments: "{}" } })) },
    ...ids.map((id, at) => ({ role: "tool", tool_call_id: id, content: results[at] })),
  ],
  responses: (ids, results) => [
    { role: "user", content: `Do ${ids}` },
    ...ids.map((id) => ({ type: "function_call", call_id: id, name: "look", arguments: "{}" })),
    ...ids.map((id, at) => ({ type: "function_call_output", call_id: id, output: results[at] })),
  ],
  anthropic: (ids, results) => [
    { role: "user", content: `Do ${ids}` },
    { role: "assistant", content: ids.map((id) => ({ type: "tool_use", id, name: "look", input: {} })) },
    { role: "user", content: ids.map((id, at) => ({ type: "tool_result", tool_use_id: id, content: results[at] })) },
  ],
  gemini: (ids, results) => [
    { role: "user", parts: [{ text: `Do ${ids}` }] },
    { role: "model", parts: ids.map((id) => ({ functionCall: { name: "look", args: { id } } })) },
    { role: "user", parts: results.map((output) => ({ functionResponse: { name: "look", response: { output } } })) },
  ],
};

function session(turns: number, chars = 10_000, format = "chat"): object[] {
  const results = (turn: number) => [`${turn} ${"ok ".repeat(chars / 3)}`, "Error: no such page"];
  const each = Array.from({ length: turns }, (_, turn) => FORMATS[format]?.([`a${turn}`, `b${turn}`], results(turn)));
  return each.flatMap((messages) => messages ?? []);
}

/** Takes every event, unless `status` gives another answer. */
async function receiver(t: TestContext, status: (body: Body) => number | undefined) {
  const received: Body[] = [];
  const url = await listen(t, async (request, response) => {
    const body = (await json(request)) as Body;
    if (request.url?.endsWith("hint")) return;
    const refusal = status(body);
    if (!refusal) received.push(body);
    response.writeHead(refusal ?? 202, { "retry-after": "0" }).end("{}");
  });
  return { url, received };
}

test("a session that grows in an outage waits once, and crowds out no other", async (t) => {
  let isAway = true;
  const { url, received } = await receiver(t, () => (isAway ? 503 : undefined));
  const client = new Client({ url, ...quiet });
  const long = session(150);
  for (let turn = 1; turn <= 150; turn++) await client.settle("long", long.slice(0, 4 * turn));
  for (const other of "abcde") await client.settle(other, session(100));
  isAway = false;
  assert.deepEqual([await client.flush(), client.dropped], [true, 0]);
  const sizes = received.map((body) => `${body.session_id} ${body.messages.length}`).sort();
  assert.deepEqual(sizes, ["a 400", "b 400", "c 400", "d 400", "e 400", "long 600"]);
});

test("settles that overlap are all told that the server has them", async (t) => {
  const client = new Client({ url: (await receiver(t, () => undefined)).url, ...quiet });
  const told = await Promise.all([1, 2, 3].map((turns) => client.settle("s", session(turns))));
  assert.deepEqual(told, [true, true, true]);
});

test("a waiting settle stays if the next one lacks its messages or its outcome", async (t) => {
  let isAway = true;
  const { url, received } = await receiver(t, () => (isAway ? 503 : undefined));
  const client = new Client({ url, ...quiet });
  await client.settle("s", ["a", "b"]);
  await client.settle("s", ["summary"], { outcome: "failure" });
  await client.settle("s", ["summary", "c"]);
  isAway = false;
  await client.flush();
  assert.deepEqual(
    received.map((body) => `${body.messages} ${body.outcome}`),
    ["a,b undefined", "summary failure", "summary,c undefined"],
  );
});

test("an event that there is no room for is told of, and fails the flush", async (t) => {
  const { url } = await receiver(t, () => undefined);
  const warnings: string[] = [];
  const client = new Client({ url, warn: (message) => warnings.push(message) });
  assert.equal(await client.settle("s", ["x".repeat(65 * 1024 * 1024)]), false);
  assert.deepEqual([client.dropped, await client.flush(), warnings.length], [1, false, 1]);
});

test("an event that always fails holds up no other session", async (t) => {
  const { url, received } = await receiver(t, (body) => ({ broken: 500, others: 403 })[body.session_id]);
  const client = new Client({ url, ...quiet });
  await client.report("others", "success");
  await client.settle("fine", []);
  while (!client.dropped) await client.flush(300);
  await client.settle("broken", []);
  await client.settle("later", []);
  while (received.length < 2) await client.flush(300);
  assert.deepEqual([received.map((body) => body.session_id), client.dropped], [["fine", "later"], 1]);
});

test("a program that ends with no flush still delivers, after a slow hint and a brief outage", async (t) => {
  let tries = 0;
  const { url, received } = await receiver(t, () => (tries++ ? undefined : 503));
  const program = `
    const { Client } = await import("${new URL("../src/index.js", import.meta.url)}");
    const client = new Client({ url: process.argv[1], deadlineMs: 50 });
    await client.hint("bash", "boom");
    await client.settle("s", []);`;
  const run = (to: string) => promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, to]);
  await Promise.all([run(url), run(await unusedUrl())]); // the second shows that a dead server lets it end
  assert.equal(received.length, 1);
});

test("behind a proxy that allows 1 MB", { timeout: 120_000 }, async (t) => {
  const { url, run } = await startWarmstart(t);
  const counts = async (namespace: string) => {
    await run("lessons", "-n", namespace);
    const status = JSON.parse(await run("status", "-n", namespace, "--json"));
    return [status.sessions, status.calls, status.failed_calls];
  };

  await t.test("growing sessions of any format keep each call with its result", async () => {
    for (const [at, format] of Object.keys(FORMATS).entries()) {
      const proxy = await limitedProxy(t, url, at % 2 === 1);
      const client = new Client({ url: proxy.url, namespace: "long", token: TOKEN, ...quiet });
      for (const turns of [20, 26, 60]) assert.ok(await client.settle(format, session(turns, 50_000, format)));
    }
    assert.deepEqual(await counts("long"), [4, 480, 240]);
  });

  await t.test("one huge result is shortened, and what cannot be costs only its own exchange", async () => {
    const proxy = await limitedProxy(t, url);
    const client = new Client({ url: proxy.url, namespace: "huge", token: TOKEN, ...quiet });
    assert.equal(await client.settle("result", session(2, 1_300_000)), true);
    const numbers = { role: "user", content: "Add these", numbers: Array(700_000).fill(1) };
    assert.equal(await client.settle("numbers", [numbers, ...session(1)]), false);
    assert.deepEqual([client.dropped, await counts("huge")], [1, [2, 6, 3]]);
  });
});
