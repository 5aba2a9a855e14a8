/**
 * Middleware for the Vercel AI SDK that briefs, hints and settles one conversation.
 *
 * A model may bind its reasoning to every message before it, so what it has seen must never change. Whatever is added
 * to a request is therefore noted in the provider metadata of the reply, which the SDK keeps with the conversation,
 * and is added again from there: in any process, and whether or not the server is up.
 */

import type { LanguageModelMiddleware } from "ai";
import type { Client } from "./client.js";
import type { About, SettleOptions, Status } from "./types.js";

type Wrapping = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
type Request = Wrapping["params"];
type Message = Request["prompt"][number];
type Output = Extract<Extract<Message, { role: "tool" }>["content"][number], { type: "tool-result" }>["output"];
type Part = { type: string; providerMetadata?: object };

/** What was added to the messages between one reply and the one before it. Hints are by call id. */
type Additions = { briefing?: string; hints?: Record<string, string> };

export interface SessionOptions extends About, Pick<SettleOptions, "parentId" | "correlationId"> {
  sessionId: string;
}

/** The parts of a reply that the SDK keeps, and the chunks of a stream that begin them. */
const KEPT = ["text", "reasoning", "tool-call", "text-start", "reasoning-start"];

export function warmstartMiddleware(client: Client, options: SessionOptions): LanguageModelMiddleware {
  const { sessionId, ...about } = { host: "vercel-ai", ...options };
  const requests = new WeakMap<Request, { prompt: Message[]; added: Additions }>();
  const asker = { user: about.user, project: about.project };

  /** The first request starts the session, and each later one of the user's may get an example of its own. */
  async function brief({ prompt, tools }: Request, unseen: Message[]): Promise<Additions> {
    const parts = unseen.flatMap((message) => (message.role === "user" ? message.content : []));
    const isFirst = unseen.length === prompt.length;
    if (!isFirst && !parts.length) return {};
    const { text } = await client[isFirst ? "start" : "followUp"](sessionId, {
      ...asker,
      taskType: about.taskType,
      host: about.host,
      prompt: parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n"),
      tools: (tools ?? []).map((tool) => tool.name),
    });
    return text ? { briefing: text } : {};
  }

  /** Every result is asked about, since a tool may report a failure without throwing. */
  async function hint(unseen: Message[]): Promise<Additions> {
    const parts = unseen.flatMap((message) => (message.role === "tool" ? message.content : []));
    const asked = parts.map(async (part) => {
      if (part.type !== "tool-result") return [];
      const { text } = await client.hint(part.toolName, textOf(part.output), sessionId, asker);
      return text ? [[part.toolCallId, text] as const] : [];
    });
    const hints = (await Promise.all(asked)).flat();
    return hints.length ? { hints: Object.fromEntries(hints) } : {};
  }

  /** Any reply may be the last, so each one settles. Only one that calls no tool waits for that. */
  async function settle({ params, model }: Wrapping, reply: Part[], status?: Status): Promise<void> {
    const calls = reply.filter((part) => part.type === "tool-call");
    const prompt = (requests.get(params) ?? params).prompt.filter((message) => message.role !== "system");
    const messages = [...prompt, { role: "assistant", content: calls } as Message].map(learntFrom);
    const settling = client.settle(sessionId, messages, { ...about, model: model.modelId, status });
    if (!calls.length) await settling;
  }

  async function attempt<T>(wrapping: Wrapping, work: () => PromiseLike<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      await settle(wrapping, [], wrapping.params.abortSignal?.aborted ? "aborted" : "faulted");
      throw error;
    }
  }

  return {
    specificationVersion: "v3",

    async transformParams({ params }) {
      const lastReply = params.prompt.findLastIndex((message) => message.role === "assistant");
      const unseen = params.prompt.slice(lastReply + 1);
      const [briefed, hinted] = await Promise.all([brief(params, unseen), hint(unseen)]);
      const added = { ...briefed, ...hinted };
      const request = { ...params, prompt: asSeen(params.prompt, added) };
      requests.set(request, { prompt: params.prompt, added });
      return request;
    },

    async wrapGenerate(wrapping) {
      const result = await attempt(wrapping, wrapping.doGenerate);
      await settle(wrapping, result.content);
      return { ...result, content: result.content.map((part) => noted(part, requests.get(wrapping.params)?.added)) };
    },

    async wrapStream(wrapping) {
      const result = await attempt(wrapping, wrapping.doStream);
      const reply: Part[] = [];
      let status: Status | undefined;
      const stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === "tool-call") reply.push(part);
            if (part.type === "error") status = "faulted";
            controller.enqueue(noted(part, requests.get(wrapping.params)?.added));
          },
          flush: () => settle(wrapping, reply, status),
        }),
      );
      return { ...result, stream };
    },
  };
}

/** A later chunk's metadata replaces an earlier one's, so a chunk that has none is left with none. */
function noted<P extends Part>(part: P, added: Additions = {}): P {
  if (!(added.briefing || added.hints) || !(KEPT.includes(part.type) || part.providerMetadata)) return part;
  return part.type === "finish" ? part : { ...part, providerMetadata: { ...part.providerMetadata, warmstart: added } };
}

/** The prompt with all that each reply saw, and with `latest` after the last reply. */
function asSeen(prompt: Message[], latest: Additions): Message[] {
  let { briefing, hints } = latest;
  const backwards = prompt.toReversed().map((message): Message => {
    if (message.role === "assistant") {
      const note = message.content.find((part) => part.providerOptions?.warmstart)?.providerOptions?.warmstart;
      ({ briefing, hints } = (note ?? {}) as Additions);
    } else if (message.role === "user" && briefing) {
      const text = briefing;
      briefing = undefined;
      return { ...message, content: [...message.content, { type: "text", text }] };
    } else if (message.role === "tool" && hints) {
      const byCall = new Map(Object.entries(hints));
      const content = message.content.map((part) =>
        part.type === "tool-result" ? { ...part, output: followedBy(part.output, byCall.get(part.toolCallId)) } : part,
      );
      return { ...message, content };
    }
    return message;
  });
  return backwards.reverse();
}

function followedBy(output: Output, text: string | undefined): Output {
  if (!text || output.type === "execution-denied") return output;
  if (output.type === "content") return { ...output, value: [...output.value, { type: "text", text }] };
  return {
    ...output,
    type: output.type.startsWith("error") ? "error-text" : "text",
    value: `${textOf(output)}\n\n${text}`,
  };
}

function textOf(output: Output): string {
  if (output.type === "execution-denied") return "";
  if (output.type === "content")
    return output.value.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  return typeof output.value === "string" ? output.value : JSON.stringify(output.value);
}

/**
 * The part of a message that warmstart reads. A reply comes out as it will when it is part of the next prompt, so a
 * settle that is still waiting gives way to the next.
 */
function learntFrom(message: Message): object {
  if (message.role === "system") return message;
  const content = message.content.flatMap((part): object[] => {
    if (part.type === "text") return message.role === "user" ? [{ type: part.type, text: part.text }] : [];
    if (part.type !== "tool-call" && part.type !== "tool-result") return [];
    const call = { type: part.type, toolCallId: part.toolCallId, toolName: part.toolName };
    if (part.type === "tool-call") return [{ ...call, input: parsed(part.input) }];
    return [
      { ...call, output: part.output.type === "content" ? { type: "text", value: textOf(part.output) } : part.output },
    ];
  });
  return { role: message.role, content };
}

/** A reply has its arguments as JSON text, and a prompt as a value. */
function parsed(input: unknown): unknown {
  try {
    return typeof input === "string" ? JSON.parse(input) : input;
  } catch {
    return input;
  }
}
