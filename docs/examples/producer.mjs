// An agent in Node that is briefed, asks for a hint and settles, with no dependencies.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";

const { WARMSTART_HTTP = "http://127.0.0.1:8734", WARMSTART_NAMESPACE = "default", WARMSTART_TOKEN = "" } = process.env;

// Gives null if warmstart is away, because the agent must carry on without it. The caller's own mistakes throw.
async function post(call, body, attempts = 1) {
  for (let attempt = 1; attempt <= attempts; attempt++) {
    const response = await fetch(`${WARMSTART_HTTP}/v1/namespaces/${WARMSTART_NAMESPACE}/${call}`, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${WARMSTART_TOKEN}`,
        "Content-Type": "application/json",
        "Content-Encoding": "gzip",
      },
      body: gzipSync(JSON.stringify(body)),
      signal: AbortSignal.timeout(10_000),
    }).catch(() => null);
    if (response?.ok) return response.json();
    if (response && response.status < 500) throw new Error(`${call}: ${(await response.json()).message}`);
    if (attempt < attempts) await sleep(1000 * (Number(response?.headers.get("Retry-After")) || 1));
  }
  return null;
}

const session_id = randomUUID();
const prompt = "Fix the failing test";
const briefing = await post("start", { session_id, prompt, tools: ["bash"], format: "openai" });
const messages = [
  { role: "system", content: "You are a careful programmer." },
  ...(briefing?.messages ?? []),
  { role: "user", content: prompt },
];

// These stand for the calls that a model would make, and their results.
const calls = [
  ["python app.py", "ModuleNotFoundError: No module named 'pytz'", true],
  ["pip install pytz", "Successfully installed pytz", false],
  ["python app.py", "done", false],
];
for (const [number, [command, result, failed]] of calls.entries()) {
  const id = `call_${number}`;
  const hint = failed ? await post("hint", { session_id, tool: "bash", error_text: result }) : null;
  if (hint?.text) console.log(hint.text);
  const called = { name: "bash", arguments: JSON.stringify({ command }) };
  messages.push(
    { role: "assistant", tool_calls: [{ id, type: "function", function: called }] },
    { role: "tool", tool_call_id: id, content: hint?.text ? `${result}\n\n${hint.text}` : result, is_error: failed },
  );
}

const settled = await post("settle", { session_id, messages, outcome: "success" }, 3);
console.log(`briefing: ${briefing?.reason ?? "unavailable"}; settled: ${Boolean(settled)}`);
