"""Every limit on input. Each is set well above real use."""

MEGABYTE = 1024 * 1024
DAY = 86_400

# Past these, input is refused.
MAX_TRANSCRIPT_BYTES = 128 * MEGABYTE  # one line of a JSONL file, or one JSON document
MAX_EVENT_BYTES = 64 * MEGABYTE  # as JSON, before compression
MAX_EVENT_VALUES = 2_000_000  # numbers, strings, arrays and objects: a few bytes of JSON each, but far more in memory
MAX_CALLS = 20_000  # in one session
MAX_SPANS = 50_000  # in one OTLP request
MAX_NESTING = 64  # levels inside a call's arguments
MAX_FOLDER_CHARS = 4096
MAX_NAME_CHARS = 512  # session, user, parent and correlation ids; host and model names

# Past these, text keeps its head and its tail, which is where hosts and programs report errors.
MAX_RESULT_CHARS = 4_000
MAX_ARGUMENT_CHARS = 8_000
MAX_USER_TURN_CHARS = 16_000

MAX_TEMPLATE_STEPS = 10
MAX_TEMPLATE_CHARS = 2800  # with its heading, about 800 tokens
MAX_BRIEFING_LESSONS = 5
MAX_LEFT_OUT = 20  # of the items that a briefing had no room for, how many are recorded
MAX_BRIEFING_FACTS = 4  # of each kind, apart from pinned ones
