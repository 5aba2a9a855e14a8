#!/bin/sh
# One session's four calls. Each answer is printed on a line.
set -eu
api="${WARMSTART_HTTP:-http://127.0.0.1:8734}/v1/namespaces/${WARMSTART_NAMESPACE:-default}"
session="curl-$(date +%s)-$$"

post() {
  # The token goes through standard input, where other users' `ps` cannot see it.
  echo "Authorization: Bearer ${WARMSTART_TOKEN:-}" |
    curl --silent --show-error --fail-with-body --retry 3 --write-out '\n' \
      --header @- --header 'Content-Type: application/json' --data-binary "$2" "$api/$1"
}

post start '{"session_id": "'"$session"'", "prompt": "Fix the failing test"}'

post hint '{"session_id": "'"$session"'", "tool": "bash",
  "error_text": "ModuleNotFoundError: No module named \u0027pytz\u0027"}'

post settle '{"session_id": "'"$session"'", "messages": [
  {"role": "user", "content": "Fix the failing test"},
  {"role": "assistant", "tool_calls": [
    {"id": "1", "type": "function", "function": {"name": "bash", "arguments": "{\"command\": \"pytest -q\"}"}}]},
  {"role": "tool", "tool_call_id": "1", "content": "3 passed"}]}'

post report '{"session_id": "'"$session"'", "outcome": "success"}'
