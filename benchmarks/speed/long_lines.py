"""Redaction, verdicts and mining on single lines built to be as awkward as possible."""

from unittest import mock

from benchmarks.speed.bench import Report, seconds
from warmstart.redaction import engine, matchers, redact
from warmstart.redaction.rules import RULES
from warmstart_schemas.events import Call, SessionSettled
from warmstart_schemas.limits import MEGABYTE
from warmstart_schemas.settings import Settings
from warmstart_worker.mining.work import mine_work

_PIECES = [
    "a",
    " ",
    "a@",
    "password=x ",
    "--token a ",
    "a://u:p@h ",
    "sk-",
    "://a:",
    "-----BEGIN ",
    "error: ",
    "'",
    '"a":',
    "$(",
    "a|",
    "/a",
    "\\",
    "eyJ.",
    "eyJ",
    "curl ",
    "senha",
]


def long_lines(report: Report) -> None:
    with mock.patch.object(matchers, "has_re2", return_value=False):
        timed = matchers.compile_patterns([pattern for pattern, _ in RULES], built_in=True)
    without_re2 = mock.patch.object(engine, "_built_in", lambda: timed)(redact)
    for name, action, most in (
        ("Redaction", redact, MEGABYTE),
        ("Redaction without RE2", without_re2, MEGABYTE // 16),
        ("Markers and mining, uncapped", _mine, MEGABYTE),
    ):
        times = {
            piece: [min(seconds(action, piece * (size // len(piece))) for _ in range(2)) for size in (most // 4, most)]
            for piece in _PIECES
        }
        # Below a few milliseconds, the ratio is noise.
        growth = max(large / max(small, 0.005) for small, large in times.values())
        slowest = max(times, key=lambda piece: times[piece][1])
        rate = times[slowest][1] * MEGABYTE / most
        measured = f"at worst {growth:.1f}x the time for 4x the length; slowest {rate:.2f} s/MB, on {slowest!r}"
        report.figure(f"{name} on one long line", measured, "linear", growth <= 8)


def _mine(line: str) -> None:
    calls = Call("1", "bash", {"command": line}, line), Call("2", "bash", {"command": line}, line, "failed")
    mine_work([SessionSettled(version=1, session_id="s", at=0, calls=calls)], Settings(error_markers=(r"E\d+",)))
