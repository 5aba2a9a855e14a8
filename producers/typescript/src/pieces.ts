/** Cuts a session's messages, each as JSON text, into runs that pass a proxy's size limit. The server joins them. */

// Quotes inside a message's own words are escaped, so these match only its structure.
const RESULT =
  /"(role|type)":"(tool|function|[\w-]*(tool.?(result|return)|call_output))"|"(tool_call_id|toolResult|function_?response)":/i;
const USER = /"(role|type)":"(user|human)"/;
/** The server keeps less than this of each end of a text, so it never sees the cut. */
const KEPT_CHARS = 16_000;

/**
 * The run that begins at `start`, and where the next one begins. A run is over the limit only if it cannot be cut.
 *
 * Runs are filled from the first message on, so a session that has grown is cut in the same places again.
 */
export function pieceAt(messages: readonly string[], start: number, limit: number): { text: string; end: number } {
  const taken: string[] = [];
  let [end, chars] = [start, 0];
  for (const exchange of exchangesFrom(messages, start)) {
    const whole = exchange.join(",");
    const text = whole.length > limit ? exchange.map(shortened).join(",") : whole;
    chars += text.length + (taken.length ? 1 : 0);
    if (taken.length && chars > limit) break;
    taken.push(text);
    end += exchange.length;
  }
  return { text: taken.join(","), end };
}

/** Calls stay with their results: an exchange ends after the last of them, or before the user speaks. */
function* exchangesFrom(messages: readonly string[], start: number): Generator<string[]> {
  let exchange: string[] = [];
  let wasResult = false;
  for (const message of messages.slice(start)) {
    const isResult = RESULT.test(message);
    if (exchange.length && !isResult && (wasResult || USER.test(message))) {
      yield exchange;
      exchange = [];
    }
    exchange.push(message);
    wasResult = isResult;
  }
  if (exchange.length) yield exchange;
}

function shortened(message: string): string {
  return JSON.stringify(JSON.parse(message), (_, value) => {
    if (typeof value !== "string" || value.length <= 2 * KEPT_CHARS) return value;
    try {
      return shortened(value); // arguments and results are often JSON in a string, and have to stay JSON
    } catch {
      return `${value.slice(0, KEPT_CHARS)}\n${value.slice(-KEPT_CHARS)}`;
    }
  });
}
