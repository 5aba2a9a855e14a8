"""Checks a server and its namespaces, and names the fix for what is wrong."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal

import redis
from msgspec import Struct

from warmstart.transport.address import Address
from warmstart.transport.over_redis import FULL_SHARE
from warmstart.transport.spool import client_folder, file_names
from warmstart_schemas.keys import PROBE
from warmstart_schemas.limits import DAY
from warmstart_schemas.terms import STORE_FORMAT
from warmstart_worker.errors import RefusedError
from warmstart_worker.index.archive import archive_location, has_archive, is_embedded
from warmstart_worker.index.archive_check import RESTORE_FILES, damage_in, try_reading, try_writing
from warmstart_worker.index.configuration import read_configuration
from warmstart_worker.index.connection import Redis, write_essential
from warmstart_worker.index.namespace import Namespace
from warmstart_worker.index.status import OVERDUE_SECONDS, Unreadable, guarded, read_status, seconds_unrescored
from warmstart_worker.index.stores import ArchiveError
from warmstart_worker.index.whole_server import WholeServer
from warmstart_worker.logs import log
from warmstart_worker.pipeline.heartbeat import server_error
from warmstart_worker.pipeline.spools import drain_spools, local_spool
from warmstart_worker.voting.sample import iso_time
from warmstart_worker.wording import NAMING_ADVICE, counted

_OLDEST_SERVER = 7
_READING_SECONDS, _SENDING_SECONDS = 20, 3
_LONGEST_WAIT_SECONDS = 300
_MAKE_ROOM = "Set WARMSTART_ARCHIVE for every process, raise `maxmemory`, or lower `retention_days`."
_TURN_ON_AOF = (
    "On the running server, run `CONFIG SET appendonly yes`, and wait until `INFO persistence` shows "
    "aof_rewrite_in_progress:0, aof_rewrite_scheduled:0 and aof_last_bgrewrite_status:ok. Only then put "
    "`appendonly yes` in its configuration: a server that is restarted with it first ignores its snapshot and starts "
    "empty."
)
_IF_UNREACHABLE = (
    "Check --url or WARMSTART_URL, and that it is running. If it exits with `Bad file format reading the append only "
    "file`, as it may after a power cut, copy its appendonlydir somewhere safe, and run `redis-check-aof --fix` (or "
    "`valkey-check-aof --fix`) on the .manifest file in the original."
)

# Nothing runs against a `fatal` finding. A `problem` risks data or stops learning. A `notice` asks for a look.
Severity = Literal["fatal", "problem", "notice"]


class Finding(Struct, frozen=True):
    """Something that is wrong, and what to do about it."""

    check: str
    severity: Severity
    message: str
    fix: str


def refuse_unusable(server: Redis) -> None:
    """Raises RefusedError for a server that warmstart cannot run on."""
    for finding in _compatibility(WholeServer(server)):
        raise RefusedError(f"{finding.message} {finding.fix}")


def warn_at_start(server: Redis, *, expects_workers: bool) -> None:
    whole = WholeServer(server)
    findings = [*_durability(whole), *(f for name in whole.registered() for f in _rescore(Namespace(server, name)))]
    if expects_workers:
        findings += [finding for finding in _processes(whole) if finding.check == "workers"]
    for finding in findings:
        log.warning(f"check.{finding.check}", problem=finding.message, fix=finding.fix)


def diagnose(server: Redis, namespaces: Sequence[str] | None = None) -> list[Finding]:
    """Of every namespace, unless some are named. Raises RefusedError if the server cannot be reached."""
    whole = WholeServer(server)
    try:
        if fatal := list(_compatibility(whole)):
            return fatal
    except redis.AuthenticationError:
        raise
    except redis.ConnectionError as error:
        raise RefusedError(f"Cannot reach the server: {server_error(error)}\n{_IF_UNREACHABLE}") from None
    spaces = [Namespace(server, name) for name in (whole.namespaces() if namespaces is None else namespaces)]
    findings = [*_durability(whole), *_writes(server), *_processes(whole), *_archive(server, spaces)]
    readable = []
    for space in spaces:
        if isinstance(found := guarded(lambda one: list(_namespace(one)), space), Unreadable):
            message = f"Namespace {space.name} cannot be read: {found.unreadable}."
            findings.append(Finding("unreadable", "problem", message, "Restore a backup, or `warmstart drop` it."))
        else:
            readable.append(space)
            findings += found
    return [*findings, *_clock(whole, readable)]


def diagnose_spools(address: Address, namespaces: Sequence[str] | None = None) -> Iterator[Finding]:
    """What this machine's clients could not send. It tries to send it first: a spool that shrinks is not jammed."""
    folder = client_folder(address)
    spools = {name: local_spool(address, name) for name in namespaces or sorted(file_names(folder))}
    before = {name: len(spool) for name, spool in spools.items()}
    drain_spools(address, _SENDING_SECONDS)
    for name, spool in spools.items():
        if 0 < before[name] <= len(spool):
            message = f"This machine has {counted(before[name], 'event')} for {name} that it cannot send."
            fix = f"Mend the other findings, and check that this user may publish there. They wait in {folder / name}."
            yield Finding("spool", "problem", message, fix)
        if refused := spool.set_aside_in_all():
            message = f"This machine has set aside {counted(refused, 'event')} for {name} that the server refused."
            fix = f"Raise the size limit and move the files in {spool.set_aside_folder} to `spool`, or delete them."
            yield Finding("set_aside", "problem", message, fix)
        if dropped := spool.dropped_in_all():
            message = f"This machine dropped {counted(dropped, 'event')} for {name} that it could not send or keep."
            fix = f"Free disk space, `warmstart learn` their transcripts, and delete {folder / name / 'dropped'}."
            yield Finding("dropped", "problem", message, fix)


def _compatibility(whole: WholeServer) -> Iterator[Finding]:
    info = whole.info("server")
    version = info.get("redis_version", str(_OLDEST_SERVER))
    if int(version.partition(".")[0]) < _OLDEST_SERVER:
        yield Finding("version", "fatal", f"Redis {version} is too old.", "Upgrade to Redis 7.0 or later, or Valkey.")
    elif "cluster" in (info.get("redis_mode"), info.get("server_mode")):
        fix = "Use a single primary, with Sentinel for failover. To grow, give namespaces servers of their own."
        yield Finding("cluster", "fatal", "This is a Redis Cluster, which RQ cannot use.", fix)
    elif "sentinel" in (info.get("redis_mode"), info.get("server_mode")):
        yield Finding("sentinel", "fatal", "This is a sentinel.", "Use redis+sentinel://HOST:PORT/SERVICE as the URL.")
    elif (stored := whole.stored_format()) > STORE_FORMAT:
        message = f"The server holds format {stored}, and this warmstart knows only up to {STORE_FORMAT}."
        yield Finding("format", "fatal", message, "Upgrade warmstart.")


def _durability(whole: WholeServer) -> Iterator[Finding]:
    if (policy := whole.info("memory").get("maxmemory_policy", "noeviction")) != "noeviction":
        message = f"The server's maxmemory-policy is {policy}, so it may silently evict the log or the index."
        yield Finding(
            "eviction", "problem", message, "Set `maxmemory-policy noeviction`, on a managed server in its console."
        )
    persistence = whole.info("persistence")
    if persistence.get("aof_enabled") == "0":
        yield _no_append_only_file(whole)
    elif persistence.get("aof_last_write_status") == "err":
        message = "The server cannot write its append-only file, so it refuses every write."
        yield Finding("disk", "problem", message, "Free space on its disk; its log gives the cause.")
    if whole.info("replication").get("role") == "slave":
        yield Finding("replica", "problem", "This is a replica, which takes no writes.", "Use the primary's address.")
    used, limit = whole.memory()
    if limit and used > FULL_SHARE * limit:
        message = f"The server has used {used / limit:.0%} of its maxmemory, so producers are spooling."
        yield Finding("memory", "problem", message, _MAKE_ROOM)


def _writes(server: Redis) -> Iterator[Finding]:
    try:
        write_essential(server, ("SET", PROBE, 1), ("DEL", PROBE))
    except (redis.ResponseError, redis.TimeoutError) as error:
        fix = "For NOREPLICAS, bring a replica back or lower `min-replicas-to-write`. For rights, see `warmstart acl`."
        yield Finding("writes", "problem", f"The server refused a trial write: {server_error(error)}", fix)


def _no_append_only_file(whole: WholeServer) -> Finding:
    settings = read_configuration(whole.server, "appendonly", "save")
    if settings is not None and "appendonly" not in settings:
        message = "The server has no append-only file and no setting for one, as is usual for a managed server."
        fix = "Turn on the provider's persistence, or a replica with automatic failover, and its backups."
        return Finding("persistence", "notice", message, fix)
    lost = "everything" if settings and settings.get("save") == "" else "what came after the last snapshot"
    message = f"The server's append-only file (persistence) is off, so a restart loses {lost}."
    return Finding("persistence", "problem", message, _TURN_ON_AOF)


def _processes(whole: WholeServer) -> Iterator[Finding]:
    roles = whole.roles()
    if cause := whole.halted():
        yield Finding("halted", "problem", f"A worker halted: {cause}.", "Roll back or mend the deploy, and restart.")
    for check, role, noun in (("workers", "work", "worker"), ("dispatcher", "dispatch", "dispatcher")):
        if not roles[role]:
            message = f"No live {noun}s, so published sessions wait in the stream."
            yield Finding(check, "problem", message, f"Run `warmstart {role}`, or `warmstart up` for everything.")


def _clock(whole: WholeServer, spaces: Sequence[Namespace]) -> Iterator[Finding]:
    if not whole.roles()["clock"]:
        has_cron = spaces and all(time.time() - space.state().rescored_at < OVERDUE_SECONDS for space in spaces)
        message = "No live clock, so nothing asks for the nightly rescore, which deletes expired events."
        fix = "Run `warmstart clock`, unless cron runs `warmstart rescore` every night."
        yield Finding("clock", "notice" if has_cron else "problem", message, fix)


def _archive(server: Redis, spaces: Sequence[Namespace]) -> Iterator[Finding]:
    if not has_archive(server):  # opening one would give it to the server, and stop workers that lack it
        if archive_location(server) and not is_embedded(server):
            message = "WARMSTART_ARCHIVE is set here, but no worker has used an archive on this server."
            yield Finding("archive", "problem", message, "Set it for every process, and restart them.")
        return
    try:
        try_writing(server)
        unread = try_reading(spaces, _READING_SECONDS)
    except ArchiveError as error:
        fix = "Check WARMSTART_ARCHIVE, and its owner or the AWS_ variables."
        yield Finding("archive", "problem", str(error), fix)
        return
    if damage := damage_in(*spaces):
        yield Finding("archive", "problem", damage, RESTORE_FILES)
    if unread:
        message = f"There was no time to check {counted(unread, 'file')} of the archive."
        yield Finding("archive", "notice", message, "`warmstart export` reads all of a namespace's files.")


def _namespace(space: Namespace) -> Iterator[Finding]:
    status, where = read_status(space), f"--namespace {space.name}"
    yield from _rescore(space)
    if cause := space.state().held_because:
        yield Finding("held", "problem", f"In {space.name}, {cause}.", "Roll back or mend the deploy.")
    yield from _log(space)
    if status.workers and status.dispatchers and status.oldest_pending_seconds > _LONGEST_WAIT_SECONDS:
        message = f"An event of {space.name} has waited {status.oldest_pending_seconds / 60:,.0f} minutes."
        yield Finding("backlog", "problem", message, "Add workers, or look for `job.failed` in their logs.")
    if status.unnamed_sessions > status.named_sessions:
        message = f"In {space.name}, nobody is named in {counted(status.unnamed_sessions, 'session')}."
        yield Finding("users", "notice", message, NAMING_ADVICE)
    if status.dead:
        fix = f"See `warmstart dead list {where}`, then `dead retry {where}` or `dead drop {where}`."
        yield Finding("dead", "notice", f"{space.name} has {status.dead} dead letter(s).", fix)
    if status.paused:
        message = f"Serving is paused in {space.name}: {status.paused_because}."
        yield Finding("paused", "notice", message, f"See `warmstart lift {where}`, then `warmstart resume {where}`.")


def _log(space: Namespace) -> Iterator[Finding]:
    state = space.state()
    if state.archive_error:
        message = f"Workers cannot archive the events of {space.name}, which stay in Redis. {state.archive_error}"
        yield Finding("archiving", "problem", message, "Mend the workers' access to the archive; they keep trying.")
    if state.holds_erased:
        message = f"Bytes of sessions erased from {space.name} may remain in the server's files or the archive."
        yield Finding("erased", "notice", message, "`warmstart rescore` tries again, and says what stops it.")
    # After the retention, they would have left anyway.
    if state.shed_events and (age := time.time() - state.shed_at) < space.policy().settings.retention_days * DAY:
        message = (
            f"For lack of memory, {state.shed_events:,} indexed event(s) of {space.name} were shed, the last at "
            f"{iso_time(state.shed_at)}. What was learnt from them stays, but they cannot be mined again or exported."
        )
        yield Finding("shed", "problem" if age < DAY else "notice", message, _MAKE_ROOM)


def _rescore(space: Namespace) -> Iterator[Finding]:
    if (age := seconds_unrescored(space, space.state())) > OVERDUE_SECONDS:
        message = f"The rescore of {space.name} is overdue: none has completed in {age / DAY:.1f} days."
        yield Finding("rescore", "problem", message, "Run `warmstart clock`, or `warmstart rescore` from cron.")
