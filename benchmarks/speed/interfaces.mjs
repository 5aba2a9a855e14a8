// Times the TypeScript client for interfaces_of_agents.py, which gives it the requests on standard input.

import assert from "node:assert";
import { json } from "node:stream/consumers";
import { Client } from "../../producers/typescript/dist/src/index.js";

const { url, short, long, baseline, requests, seconds, fewest } = await json(process.stdin);
const client = new Client({ url, deadlineMs: 60_000 });
const calls = {
  [baseline]: async () => (await fetch(`${url}/livez`)).text(),
  start: ({ id, prompt, user }) => client.start(id, { prompt, user }),
  "follow-up": ({ id, prompt, user }) => client.followUp(`later ${id}`, { prompt, user }),
  hint: ({ id, tool, error, user }) => client.hint(tool, error, id, { user }),
  "settle, short": ({ id }) => client.settle(`short ${id}`, short),
  "settle, long": ({ id }) => client.settle(`long ${id}`, long),
  "settle, long, again": () => client.settle("typescript", long),
  report: ({ id }) => client.report(id, "success"),
};

const medians = {};
for (const [name, call] of Object.entries(calls)) {
  const [times, until] = [[], performance.now() + 1000 * seconds];
  for (const request of requests) {
    const started = performance.now();
    assert(await call(request), name);
    if (times.push(performance.now() - started) >= fewest && performance.now() > until) break;
  }
  medians[name] = times.sort((one, other) => one - other)[times.length >> 1] / 1000;
}
console.log(JSON.stringify(medians));
