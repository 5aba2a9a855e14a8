/** Events on their way to the server. A session's go in order, because its latest status wins. */

import { pieceAt } from "./pieces.js";
import type { Transport } from "./transport.js";

export interface Event {
  call: string;
  /** The body's fields but `messages`, as a JSON object. */
  fields: string;
  /** Each as JSON text, so that the waiting events of a session share those that they have in common. */
  messages?: string[];
}

interface Waiting extends Event {
  /** How many of the messages have gone already, in pieces. */
  sent: number;
  isSending: boolean;
  receipt: Receipt;
}

/** It is shared with the events that this one has replaced. */
type Receipt = { isSent: boolean; isWhole: boolean };

const MOST_WAITING_CHARS = 64 * 1024 * 1024;
/** What is refused at this size is not cut further. */
const SMALLEST_PIECE_CHARS = 4096;

export class Outbox {
  /** How many events, or pieces of one, the server refused or there was no room to keep. */
  dropped = 0;
  readonly #transport: Transport;
  readonly #warn: (message: string) => void;
  readonly #queues = new Map<string, Waiting[]>();
  readonly #sending = new Map<string, Promise<void>>();
  #chars = 0;
  #pieceChars = Number.POSITIVE_INFINITY;
  #largestTaken = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(transport: Transport, warn: (message: string) => void) {
    this.#transport = transport;
    this.#warn = warn;
  }

  /** Resolves to whether the server took the event at the first try. */
  async publish(sessionId: string, event: Event): Promise<boolean> {
    const receipt = this.#enqueue(sessionId, event);
    await this.#drain(sessionId);
    this.#retryLater(true);
    return Boolean(receipt?.isSent && receipt.isWhole);
  }

  /** Tries each session once, and says whether nothing is left. */
  async flush(): Promise<boolean> {
    for (const sessionId of [...this.#queues.keys()]) await this.#drain(sessionId);
    this.#retryLater(false);
    return this.#queues.size === 0;
  }

  /** A process that has nothing else to do stays for one more try after its last event, and no longer. */
  #retryLater(keepsAlive: boolean): void {
    if (this.#queues.size && this.#timer && !keepsAlive) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#queues.size) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      void this.flush();
    }, this.#transport.pauseMs + 10);
    if (!keepsAlive) this.#timer.unref?.();
  }

  #enqueue(sessionId: string, event: Event): Receipt | undefined {
    const queue = this.#queues.get(sessionId) ?? [];
    const known = new Map(queue.flatMap(({ messages = [] }) => messages.map((text) => [text, text] as const)));
    const messages = event.messages?.map((text) => known.get(text) ?? text);
    const waiting: Waiting = {
      ...event,
      messages,
      sent: 0,
      isSending: false,
      receipt: { isSent: false, isWhole: true },
    };
    const last = queue.at(-1);
    const replaced = last && !last.isSending && includes(waiting, last) ? last : undefined;
    const longer = [...queue.filter((one) => one !== replaced), waiting];
    if (this.#chars - charsIn(queue) + charsIn(longer) <= MOST_WAITING_CHARS) {
      if (replaced) waiting.receipt = Object.assign(replaced.receipt, waiting.receipt);
      this.#setQueue(sessionId, longer);
      return waiting.receipt;
    }
    this.dropped += 1;
    // Ever more rarely, so as not to flood the agent's log.
    if (Number.isInteger(Math.log2(this.dropped))) this.#warn("warmstart has no room to keep an event, and drops it.");
    return undefined;
  }

  #setQueue(sessionId: string, queue: Waiting[]): void {
    this.#chars += charsIn(queue) - charsIn(this.#queues.get(sessionId) ?? []);
    this.#queues.delete(sessionId);
    if (queue.length) this.#queues.set(sessionId, queue);
  }

  #drain(sessionId: string): Promise<void> {
    if (this.#transport.pauseMs) return Promise.resolve();
    const sending = this.#sending.get(sessionId) ?? this.#sendQueue(sessionId);
    this.#sending.set(sessionId, sending);
    return sending;
  }

  async #sendQueue(sessionId: string): Promise<void> {
    await Promise.resolve(); // lets #drain note this run before it can end
    for (let event = this.#queues.get(sessionId)?.[0]; event; event = this.#queues.get(sessionId)?.[0]) {
      event.isSending = true;
      event.receipt.isSent = await this.#send(event);
      event.isSending = false;
      // This also puts the session last, so that an event that always fails holds up no other session.
      this.#setQueue(sessionId, this.#queues.get(sessionId)?.filter(({ receipt }) => !receipt.isSent) ?? []);
      if (!event.receipt.isSent) break;
    }
    this.#sending.delete(sessionId);
  }

  /** False if the server is away. */
  async #send(event: Waiting): Promise<boolean> {
    const { call, fields, messages = [] } = event;
    for (;;) {
      const limit = this.#pieceChars;
      const { text, end } = pieceAt(messages, event.sent, limit);
      const answer = await this.#transport.upload(
        call,
        event.messages ? `${fields.slice(0, -1)},"messages":[${text}]}` : fields,
      );
      if (answer.state === "away") return false;
      if (answer.state === "met") {
        this.#largestTaken = Math.max(this.#largestTaken, text.length);
      } else if (answer.isTooLarge && text.length <= limit && text.length > SMALLEST_PIECE_CHARS) {
        // A size that has passed is kept, so that what was sent whole is still the first piece.
        const known = this.#largestTaken < text.length ? this.#largestTaken : 0;
        this.#pieceChars = Math.min(this.#pieceChars, Math.max(known, text.length / 2));
        continue;
      } else {
        this.#warn(`warmstart refused a call to ${call} (${answer.cause})`);
        this.dropped += 1;
        event.receipt.isWhole = false;
      }
      event.sent = end;
      if (end === messages.length) return true;
    }
  }
}

/** Whether the later event says all that the earlier one does, as when a session has only grown. */
function includes(later: Event, earlier: Event): boolean {
  const [now, before] = [JSON.parse(later.fields), JSON.parse(earlier.fields)];
  return (
    now.user === before.user &&
    Object.keys(before).every((name) => name === "status" || now[name] != null) &&
    (earlier.messages?.every((text, at) => text === later.messages?.[at]) ?? false) &&
    later.call === earlier.call
  );
}

function charsIn(queue: Waiting[]): number {
  const texts = [...queue.map(({ fields }) => fields), ...new Set(queue.flatMap(({ messages = [] }) => messages))];
  return texts.reduce((sum, text) => sum + text.length, 0);
}
