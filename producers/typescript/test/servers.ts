/** Servers of the tests' own, on loopback. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const TOKEN = "a-token-for-the-typescript-tests-only";

export async function listen(test: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function unusedUrl(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}

/** A reverse proxy that allows 1 MB. `seen` has the bodies that passed. While `isAway`, it answers 503. */
export async function limitedProxy(test: TestContext, target: string, hangsUp = false) {
  const proxy = { url: "", isAway: false, seen: [] as { path?: string; body: string }[] };
  proxy.url = await listen(test, async (request, response) => {
    const isTooLarge = Number(request.headers["content-length"]) > 1024 * 1024;
    if (isTooLarge && hangsUp) return request.destroy();
    const body = await text(request);
    if (proxy.isAway || isTooLarge) return response.writeHead(proxy.isAway ? 503 : 413, { "retry-after": "0" }).end();
    proxy.seen.push({ path: request.url, body });
    const headers = { "content-type": "application/json", authorization: request.headers.authorization ?? "" };
    const answer = await fetch(`${target}${request.url}`, { method: "POST", headers, body });
    return response.writeHead(answer.status).end(await answer.text());
  });
  return proxy;
}

/** The `warmstart` on PATH, with an embedded server in a new home. `run` runs one of its commands. */
export async function startWarmstart(test: TestContext) {
  const home = await mkdtemp(join(tmpdir(), "warmstart-"));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("WARMSTART_"));
  const own = { WARMSTART_HOME: home, WARMSTART_HOLDOUT: "0", WARMSTART_ADMIN_TOKEN: TOKEN };
  const env = { ...Object.fromEntries(inherited), ...own };
  const run = async (...words: string[]) => (await promisify(execFile)("warmstart", words, { env })).stdout;
  await run("status");
  const url = await unusedUrl();
  const serving = spawn("warmstart", ["serve", "--port", new URL(url).port], { env, stdio: "ignore" });
  const ended = once(serving, "exit");
  test.after(async () => {
    serving.kill();
    await ended;
    await run("down");
    await rm(home, { recursive: true });
  });
  while (!(await fetch(`${url}/healthz`).catch(() => undefined))?.ok) {
    if (serving.exitCode !== null) throw new Error("`warmstart serve` ended");
    await sleep(100);
  }
  return { url, run };
}
