// An agent on the TypeScript client: `node agent.mjs URL SESSIONS TURNS`. Its sessions grow side by side, and every
// third is over 1 MB in the end. Each turn makes one call, and every fifth call fails.

import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../producers/typescript/dist/src/index.js";

const [url, sessions, turns] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];
const client = new Client({ url, deadlineMs: 250 });

async function converse(number) {
  const messages = [{ role: "user", content: "Read the logs" }];
  for (let turn = 0; turn < turns; turn++) {
    const call = { id: `c${turn}`, function: { name: "read_log", arguments: JSON.stringify({ page: turn }) } };
    const content = turn % 5 ? "all is well\n".repeat(number % 3 ? 10 : 150_000 / turns) : "Error: no such page";
    messages.push({ role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: call.id, content });
    await client.hint("read_log", content, `s${number}`);
    await client.settle(`s${number}`, messages);
    await sleep(400);
  }
  await client.report(`s${number}`, "success");
}

await Promise.all(Array.from({ length: sessions }, (_, number) => converse(number)));
process.exitCode = (await client.flush(120_000)) ? 0 : 1;
