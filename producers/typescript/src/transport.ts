/** One namespace's calls over HTTP. A request that fails gives a reason, and never throws. */

export type Answer =
  | { state: "met"; body: Record<string, unknown> }
  | { state: "away" }
  | { state: "refused"; cause: string; isTooLarge: boolean };

const PAUSE_MS = 5_000;
const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;
/** Only these say that the request itself is at fault. A wrong token may be mended on the server. */
const REFUSALS = [400, 413, 415, 422];
/** An upload may outlast the deadline of the call that began it. */
const UPLOAD_MS = 10_000;
/** Some proxies hang up on a request that is too large. None of their limits is lower than this by default. */
const LEAST_LIMIT_BYTES = 1_000_000;
const HUNG_UP = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];

export class Transport {
  readonly #base: string;
  readonly #headers: Headers;
  readonly #warn: (message: string) => void;
  #pausedUntil = 0;
  #readsPausedUntil = 0;
  #state: "untried" | "there" | "away" = "untried";

  constructor(url: string, namespace: string, token: string | undefined, warn: (message: string) => void) {
    // The platform's own errors would quote the URL or the token.
    if (!/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(url) || !URL.canParse(url)) {
      throw new TypeError("Give the http or https address of `warmstart serve`, as `url` or in WARMSTART_URL.");
    }
    if (!/^[A-Za-z0-9][\w.-]{0,99}$/.test(namespace)) {
      throw new TypeError("A namespace is up to 100 letters, digits, '_', '.' and '-', from a letter or digit on.");
    }
    if (token && !/^[!-~]+$/.test(token)) throw new TypeError("A token is ASCII, with no spaces.");
    this.#base = `${url.replace(/\/+$/, "")}/v1/namespaces/${namespace}`;
    this.#headers = new Headers({ "content-type": "application/json" });
    if (token) this.#headers.set("authorization", `Bearer ${token}`);
    this.#warn = warn;
  }

  /** How long the server is still left alone, so that one that has stalled does not cost a deadline at every call. */
  get pauseMs(): number {
    return Math.max(0, this.#pausedUntil - performance.now());
  }

  /** Running out of a caller's deadline holds back only later reads: an upload has more time. */
  async read(call: string, body: string, deadlineMs: number): Promise<Answer> {
    if (performance.now() < this.#readsPausedUntil) return { state: "away" };
    return this.#post(call, body, deadlineMs, () => {
      this.#readsPausedUntil = performance.now() + PAUSE_MS;
    });
  }

  async upload(call: string, body: string): Promise<Answer> {
    return this.#post(call, body, UPLOAD_MS, () => this.#pause());
  }

  async #post(call: string, body: string, timeoutMs: number, onTimeout: () => void): Promise<Answer> {
    if (this.pauseMs) return { state: "away" };
    const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
    try {
      const request = { method: "POST", headers: this.#headers, body, signal, redirect: "manual" } as const;
      const response = await fetch(`${this.#base}/${call}`, request);
      const answer = parsed(await response.text());
      if (response.ok && answer) {
        this.#state = "there";
        return { state: "met", body: answer };
      }
      const cause = `status ${response.status}: ${answer?.message ?? "not an answer of warmstart's"}`;
      // A token that has worked may still not report another user's session.
      const isOthers = response.status === 403 && call === "report" && this.#state === "there";
      if (isOthers || REFUSALS.includes(response.status)) {
        return { state: "refused", cause, isTooLarge: response.status === 413 };
      }
      this.#pause(response.headers.get("retry-after"));
      return this.#away(cause);
    } catch (error) {
      const code = (error as { cause?: { code?: string } } | undefined)?.cause?.code ?? "";
      if (HUNG_UP.includes(code) && new Blob([body]).size >= LEAST_LIMIT_BYTES) {
        return { state: "refused", cause: "the connection was closed on a large request", isTooLarge: true };
      }
      if (signal.aborted) onTimeout();
      else this.#pause();
      return this.#away(error instanceof Error ? error.message : "no answer");
    }
  }

  #pause(retryAfter: string | null = null): void {
    const asked = Number.parseInt(retryAfter ?? "", 10) * 1000;
    const pauseMs = asked >= 0 ? Math.max(asked, SHORTEST_PAUSE_MS) : PAUSE_MS;
    this.#pausedUntil = performance.now() + Math.min(pauseMs, LONGEST_PAUSE_MS);
  }

  #away(cause: string): Answer {
    if (this.#state !== "away") {
      this.#warn(`warmstart cannot use its server (${cause}). Events wait in memory until it can.`);
    }
    this.#state = "away";
    return { state: "away" };
  }
}

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
