"""The name of every Redis key that warmstart uses, with its type, writer and retention. RQ names its own."""

import re
from typing import Literal

from warmstart_schemas.hashing import name_key
from warmstart_schemas.terms import FORMAT_VERSION

PREFIX = f"warmstart:v{FORMAT_VERSION}"
DEFAULT_NAMESPACE = "default"
GROUP = "indexers"  # the consumer group of `events` and `control`
QUEUE = "warmstart"  # the one RQ queue

# Keys for the whole server. No namespace can start with "@".
FORMAT = "warmstart:format"  # string; workers; forever. Unversioned, so that older code can find it and stop.
NAMESPACES = f"{PREFIX}:@namespaces"  # set; workers; forever
STALE = f"{PREFIX}:@stale"  # set of namespaces whose view is behind their index; workers; until the view is published
HEARTBEATS = f"{PREFIX}:@heartbeats"  # sorted set of "role host pid" by expiry; each process; until it stops
HALTED = f"{PREFIX}:@halted"  # string, why a worker stopped itself; workers; until a sound worker starts
ARCHIVE = f"{PREFIX}:@archive"  # hash: the archive's name, and where it was set up; workers; until it is abandoned
TOKENS = f"{PREFIX}:@tokens"  # hash: a token's hash -> what it grants; operators; until it is revoked
PROBE = f"{PREFIX}:@probe"  # string; `doctor`, to prove that writes work; deleted in the same script
NOTHING = f"{PREFIX}:@nothing"  # never exists; scripts delete it to get past a full server, as essential.lua says
STREAM_PATTERN = f"{PREFIX}:*"  # with TYPE stream, finds namespaces whose producers only XADD

# Fields of the `view` hash.
VIEW_BODY = "shared"
VIEW_TAG = "tag"  # a hash of the body, for caching
VIEW_SUMMARY = "summary"  # its counts, for monitoring
VIEW_SECRET_PATTERNS = "secret_patterns"

LeaseName = Literal["refresh", "maintenance", "nightly", "archive"]

_NAMESPACE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


def view_fields(user_key: str | None) -> tuple[str, str]:
    """The fields of the `view` hash that hold a tag and a body: those of one user's own view, or of the shared one."""
    return (f"tag:{user_key}", f"own:{user_key}") if user_key else (VIEW_TAG, VIEW_BODY)


def view_top(task_type: str | None) -> str:
    """The field of the `view` hash that holds the best template of a type, or the default one."""
    return f"top:{name_key(task_type)}"


def namespace_of(key: str) -> str | None:
    name = key.removeprefix(f"{PREFIX}:").partition(":")[0]
    return name if _NAMESPACE.fullmatch(name) else None


class LogKeys:
    """A stream whose older entries are in the archive's files. Its lists last as long as those files do."""

    def __init__(self, prefix: str) -> None:
        self.events = f"{prefix}:events"  # stream
        self.segments = f"{prefix}:segments"  # sorted set of its files, read by range
        self.damaged = f"{prefix}:damaged"  # set of files found damaged or lost; any reader; until restored or expired
        self.erased = f"{prefix}:erased"  # set of erased entries that the files may still hold; until wiped


class IndexKeys:
    """What is derived from the digests, and the digests themselves. Workers write them; they last forever."""

    def __init__(self, prefix: str) -> None:
        self.sessions = f"{prefix}:sessions"  # hash: session key -> SessionRecord
        self.postings = f"{prefix}:postings"  # sorted set, read by range: lists of sessions in order of time
        self.totals = f"{prefix}:totals"  # hash of counters for the namespace
        self.tallies = f"{prefix}:tallies"  # hash of counters for each template and lesson
        self.arms = f"{prefix}:arms"  # hash of counters for the served and held-out sessions
        self.stale_users = f"{prefix}:stale-users"  # hash: user key -> revision; until their own view is published
        self.common_lessons = f"{prefix}:common-lessons"  # sorted set by number of witnesses, negated for facts
        self.recent_lessons = f"{prefix}:recent-lessons"  # sorted set by the newest witness's time, likewise
        # These hold nothing until some sessions go cold, which moves their records to the archive.
        self.folded = f"{prefix}:folded"  # hash of counters: the places that cold sessions had in lists
        self.filter = f"{prefix}:filter"  # string of bits: a Bloom filter of the names in `directory`
        self.directory = f"{prefix}:directory"  # hash: bucket -> its latest rows and its pages; marks of moves
        self.cold = LogKeys(f"{prefix}:cold")  # the records, and those pages

    def all(self) -> list[str]:
        return [
            self.sessions,
            self.postings,
            self.totals,
            self.tallies,
            self.arms,
            self.stale_users,
            self.common_lessons,
            self.recent_lessons,
            self.folded,
            self.filter,
            self.directory,
            self.cold.events,
            self.cold.erased,
            self.cold.damaged,
            self.cold.segments,
        ]


class Keys(LogKeys):
    """One namespace's keys. Agents write `events`, which stay until they are archived, or past the retention."""

    def __init__(self, namespace: str) -> None:
        if not _NAMESPACE.fullmatch(namespace):
            raise ValueError(
                f"{namespace[:120]!r} is not a namespace: use up to 100 letters, digits, '_', '.' and '-', "
                "starting with a letter or digit"
            )
        self.namespace = namespace
        self._prefix = prefix = f"{PREFIX}:{namespace}"
        self.pattern = f"{prefix}:*"  # matches them all
        super().__init__(prefix)
        self.control = f"{prefix}:control"  # stream; operators; never trimmed
        self.view = f"{prefix}:view"  # hash; workers, read by agents; the shared view and each own one
        self.listings = f"{prefix}:listings"  # hash: user key, or "" -> what a view leaves out; workers; as `view`
        self.own_counts = f"{prefix}:own-counts"  # hash: user key -> their counts, #name -> its total; as `view`
        self.insights = f"{prefix}:insights"  # hash: what operators are shown; any reader; until the next `view`
        self.of_format_2 = (f"{prefix}:private", f"{prefix}:index:common-templates")  # deleted by the upgrade
        self.dead = f"{prefix}:dead"  # hash: entry id -> DeadLetter; workers; until retried, dropped or forgotten
        self.dead_payloads = f"{prefix}:dead-payloads"  # hash: entry id -> the entry's fields; as `dead`
        self.attempts = f"{prefix}:attempts"  # hash: entry id -> tries; workers; until the entry is acknowledged
        self.state = f"{prefix}:state"  # hash: revision, generation, last rescore; workers; forever
        self.meters = f"{prefix}:meters"  # hash of throughput and latency counters; workers; minutes last a day
        self.resting = f"{prefix}:resting"  # sorted set of long sessions by when to mine them again; workers; expires
        self.parked = f"{prefix}:parked"  # sorted set of their pending entries' ids by that time; workers; expires
        self.loose_segments = f"{prefix}:loose-segments"  # set of files that may exist unlisted; workers; until deleted
        self.index = IndexKeys(f"{prefix}:index")
        self.staging = IndexKeys(f"{prefix}:staging")  # an index being rebuilt; renamed over `index` when done

    def fresh_copy(self, stream: str) -> str:
        """Stream: `events` or `control` without the bytes of deleted entries; workers; until it takes their place."""
        return f"{stream}-copy"

    def sent(self, session_key: str) -> str:
        """String: hashes of what a session has published so far; agents; expires when the session goes quiet."""
        return f"{self._prefix}:sent:{session_key}"

    def lease(self, name: LeaseName) -> str:
        """String: who is doing a job that must not run twice at once; workers and clocks; expires."""
        return f"{self._prefix}:lease:{name}"
