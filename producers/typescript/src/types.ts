/** The HTTP API's bodies. Requests are in camel case here. Items keep the names that the JSON schemas give them. */

export type Outcome = "success" | "failure" | "unknown";
export type Status = "completed" | "faulted" | "aborted";
export type Reason = "served" | "empty" | "holdout" | "paused" | "unavailable";

/** Who is asking, and where. */
export interface Asker {
  /** A user gets her own examples and lessons as well as the shared ones, if the token may speak for her. */
  user?: string;
  /** A name for the project. Commands are served only within the project that they were learnt in. */
  project?: string;
}

/** What a session may say of itself, both as it starts and as it settles. */
export interface About extends Asker {
  taskType?: string;
  host?: string;
}

export interface StartOptions extends About {
  prompt?: string;
  /** The session's tools, as names or as a provider's definitions. */
  tools?: readonly (string | object)[];
  /** Asks for `messages` as well as `text`. */
  format?: "openai" | "deepseek" | "responses" | "anthropic" | "gemini" | "bedrock" | "text";
}

export interface FollowUpOptions extends Omit<StartOptions, "format"> {
  prompt: string;
}

export interface SettleOptions extends About {
  outcome?: Outcome;
  status?: Status;
  parentId?: string;
  correlationId?: string;
  model?: string;
  /** Tokens that the whole session has used so far. */
  usage?: { inputTokens: number; outputTokens: number };
}

export interface Lesson {
  id: string;
  kind: string;
  tool: string;
  error: string;
  advice: string;
  sessions: number;
}

export interface Fact {
  id: string;
  kind: string;
  text: string;
  sessions: number;
}

/** One call of a template. What may not be shown, or differs from task to task, is a slot such as `<order_id>`. */
export interface Step {
  tool: string;
  arguments: Record<string, unknown>;
  result: string;
  effect: "read_only" | "write" | "network" | "destructive";
  /** The call as a briefing's text gives it. */
  label: string;
}

/** The calls that did a task's work: one session's as a whole example, or the parts that several share. */
export interface Template {
  id: string;
  name: string;
  description: string;
  task_type: string;
  /** What a briefing says before the steps. */
  heading: string;
  steps: Step[];
  sessions: number;
}

/** It is empty unless `reason` is `served`. */
export interface Briefing {
  reason: Reason;
  /** A labelled block to put in a prompt. */
  text: string;
  /** Turns to insert after the system messages, in place of `text`. Null unless a `format` was asked for. */
  messages: Record<string, unknown>[] | null;
  template: Template | null;
  lessons: Lesson[];
  facts: Fact[];
}

export interface Hint {
  /** A labelled block to append to the call's result, or "". */
  text: string;
  lessons: Lesson[];
}
