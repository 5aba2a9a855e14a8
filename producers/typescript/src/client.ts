import { Outbox } from "./outbox.js";
import { Transport } from "./transport.js";
import type { Asker, Briefing, FollowUpOptions, Hint, Outcome, SettleOptions, StartOptions } from "./types.js";

export interface ClientOptions {
  /** The address of `warmstart serve`. Default: WARMSTART_URL. */
  url?: string;
  /** Default: WARMSTART_NAMESPACE, else "default". */
  namespace?: string;
  /** Default: WARMSTART_TOKEN. */
  token?: string;
  /** The longest that any call waits. Default: 1000. */
  deadlineMs?: number;
  /** Told of each refusal, and once of each outage. Default: `console.warn`. */
  warn?: (message: string) => void;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Publishes sessions to one namespace, and fetches briefings from it.
 *
 * Only the constructor throws. While the server is away, reads come back empty and events wait in memory.
 */
export class Client {
  readonly #transport: Transport;
  readonly #outbox: Outbox;
  readonly #deadlineMs: number;
  readonly #warn: (message: string) => void;
  #droppedAtFlush = 0;

  constructor(options: ClientOptions = {}) {
    const environment = typeof process === "undefined" ? {} : process.env;
    this.#deadlineMs = options.deadlineMs ?? 1000;
    if (!(this.#deadlineMs > 0 && this.#deadlineMs <= LONGEST_TIMER_MS)) {
      throw new RangeError("`deadlineMs` must be a finite number above 0.");
    }
    this.#warn = (message) => {
      try {
        (options.warn ?? console.warn)(message);
      } catch {
        // A fault in the caller's logging must not stop the agent, nor the sending of its events.
      }
    };
    this.#transport = new Transport(
      options.url ?? environment.WARMSTART_URL ?? "",
      options.namespace || environment.WARMSTART_NAMESPACE || "default",
      (options.token ?? environment.WARMSTART_TOKEN)?.trim(),
      this.#warn,
    );
    this.#outbox = new Outbox(this.#transport, this.#warn);
  }

  /** Briefs a new session, and records what it was served. */
  async start(sessionId: string, options: StartOptions = {}): Promise<Briefing> {
    return this.#read("start", { ...options, sessionId }, noBriefing(options.format ? [] : null));
  }

  /** An example for a later request of a running session. It is mostly empty. */
  async followUp(sessionId: string, options: FollowUpOptions): Promise<Briefing> {
    return this.#read("follow-up", { ...options, sessionId }, noBriefing(null));
  }

  /** The lessons for a call that has just failed. Give the session's id, so that held-out sessions get none. */
  async hint(tool: string, errorText: string, sessionId?: string, asker: Asker = {}): Promise<Hint> {
    return this.#read<Hint>("hint", { ...asker, tool, errorText, sessionId }, { text: "", lessons: [] });
  }

  /** Publishes a session's messages, in any known format, as often as you like. Says whether the server has them. */
  async settle(sessionId: string, messages: readonly unknown[], options: SettleOptions = {}): Promise<boolean> {
    const usage = options.usage && inSnakeCase(options.usage);
    return this.#publish("settle", sessionId, { ...options, usage }, messages);
  }

  /** Tells a session's outcome, before or after it settles. */
  async report(sessionId: string, outcome: Outcome): Promise<boolean> {
    return this.#publish("report", sessionId, { outcome });
  }

  /** Sends what is waiting. True if the server has every event since the last flush. Call it before the process ends. */
  async flush(timeoutMs = 10_000): Promise<boolean> {
    const until = performance.now() + timeoutMs;
    while (!(await within(until - performance.now(), this.#outbox.flush()))) {
      const pauseMs = this.#transport.pauseMs + 10;
      if (performance.now() + pauseMs >= until) return false;
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
    const before = this.#droppedAtFlush;
    this.#droppedAtFlush = this.dropped;
    return before === this.dropped;
  }

  /** How many events, or pieces of one, the server refused, or there was no room to keep. */
  get dropped(): number {
    return this.#outbox.dropped;
  }

  async #read<T extends { text: string }>(call: string, fields: object, none: T): Promise<T> {
    const body = this.#encoded(call, () => asJson(inSnakeCase(fields)));
    const answer = body ? await this.#transport.read(call, body, this.#deadlineMs) : undefined;
    if (answer?.state === "refused") this.#warn(`warmstart refused a call to ${call} (${answer.cause})`);
    return answer?.state === "met" && typeof answer.body.text === "string" ? { ...none, ...answer.body } : none;
  }

  async #publish(call: string, sessionId: string, fields: object, messages?: readonly unknown[]): Promise<boolean> {
    // A document that holds a session is no list, and goes whole.
    const list = Array.isArray(messages) ? messages : undefined;
    const event = this.#encoded(call, () => ({
      call,
      fields: asJson(inSnakeCase({ ...fields, sessionId: sessionId ?? null, messages: list ? undefined : messages })),
      messages: list && Array.from(list, asJson),
    }));
    if (event) return within(this.#deadlineMs, this.#outbox.publish(sessionId, event));
    this.#outbox.dropped += 1;
    return false;
  }

  #encoded<T>(call: string, encode: () => T): T | undefined {
    try {
      return encode();
    } catch {
      this.#warn(`warmstart cannot write the arguments of ${call} as JSON. They may be circular, or too large.`);
      return undefined;
    }
  }
}

function noBriefing(messages: Briefing["messages"]): Briefing {
  return { reason: "unavailable", text: "", messages, template: null, lessons: [], facts: [] };
}

function asJson(value: unknown): string {
  return JSON.stringify(value, jsonValue) ?? "null";
}

function inSnakeCase(fields: object): object {
  const snake = (name: string) => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [snake(name), value]));
}

/** Nothing is learnt from an image's bytes, and each would take several of JSON. */
function jsonValue(this: Record<string, unknown>, key: string, value: unknown): unknown {
  return ArrayBuffer.isView(this[key]) ? null : typeof value === "bigint" ? String(value) : value;
}

/** False if the work takes longer, though it goes on. */
async function within(ms: number, work: Promise<boolean>): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS), false);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
