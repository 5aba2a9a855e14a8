import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { Client } from "../src/index.js";
import { listen, unusedUrl } from "./servers.js";

test("a dead, stalled, cut-off or foreign server gives empty answers and one warning", async (t) => {
  const urls = [
    await unusedUrl(),
    await listen(t, () => {}),
    await listen(t, (_, response) => response.writeHead(200).write("{")),
    await listen(t, (_, response) => response.end("<html>")),
    await listen(t, (_, response) => response.writeHead(307, { location: "/elsewhere" }).end()),
  ];
  for (const url of urls) {
    const warnings: string[] = [];
    const client = new Client({ url, deadlineMs: 100, warn: (message) => warnings.push(message) });
    assert.equal((await client.start("s")).reason, "unavailable");
    assert.deepEqual(await client.hint("bash", "boom"), { text: "", lessons: [] });
    assert.equal(await client.settle("s", []), false);
    assert.equal(await client.flush(50), false);
    assert.deepEqual([warnings.length, client.dropped], [1, 0]);
  }
});

test("a stalled upload holds its caller no longer than the deadline", { timeout: 8000 }, async (t) => {
  const client = new Client({ url: await listen(t, () => {}), deadlineMs: 50, warn: () => {} });
  assert.equal(await client.settle("s", []), false);
});

test("events that met a rate limit are sent later, in order and as they were", async (t) => {
  const received: unknown[] = [];
  let requests = 0;
  const url = await listen(t, async (request, response) => {
    if (requests++ === 0) return response.writeHead(429, { "retry-after": "1" }).end("{}");
    received.push([request.url, request.headers.authorization, await json(request)]);
    return response.writeHead(202).end('{"accepted": true}');
  });
  const client = new Client({ url: `${url}/`, namespace: "shop", token: "t\n", deadlineMs: 9000, warn: () => {} });
  const messages: unknown[] = [{ toolCallId: 1n, image: Buffer.from("bytes") }];
  assert.equal(
    await client.settle("s", messages, { parentId: "p", usage: { inputTokens: 1, outputTokens: 2 } }),
    false,
  );
  messages.pop();
  await client.report("s", "success");
  assert.equal(await client.flush(), true);
  const usage = { input_tokens: 1, output_tokens: 2 };
  const settled = { session_id: "s", parent_id: "p", usage, messages: [{ toolCallId: "1", image: null }] };
  assert.deepEqual(received, [
    ["/v1/namespaces/shop/settle", "Bearer t", settled],
    ["/v1/namespaces/shop/report", "Bearer t", { session_id: "s", outcome: "success" }],
  ]);
});

test("what can never be sent is reported and dropped", async (t) => {
  const url = await listen(t, (_, response) => response.writeHead(422).end('{"message": "No such format."}'));
  const warnings: string[] = [];
  const client = new Client({ url, deadlineMs: 9000, warn: (message) => warnings.push(message) });
  const circular: unknown[] = [];
  circular.push(circular);
  assert.deepEqual([await client.settle("s", [1]), await client.settle("s", circular)], [false, false]);
  assert.match(warnings.join("\n"), /No such format.*\n.*circular/);
  assert.deepEqual([client.dropped, await client.flush(), await client.flush()], [2, false, true]);
});

test("wrong settings are refused at once, and no secret is quoted", () => {
  const url = "http://127.0.0.1";
  const urls = [{ url: "redis://:secret@127.0.0.1" }, { url: "http://u:secret@127.0.0.1" }, { url: "" }];
  for (const wrong of [...urls, { namespace: "../x" }, { token: "sec\nsecret" }, { deadlineMs: Number.NaN }]) {
    assert.throws(
      () => new Client({ url, ...wrong }),
      (error: Error) => !error.message.includes("secret"),
    );
  }
});
