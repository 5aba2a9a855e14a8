import json
import os
import re
from pathlib import Path

from tests.pipeline.harness import learn, run, settled
from tests.sessions import READ, RECOVERY, session, shell, write_sessions
from warmstart_schemas.events import OutcomeReported
from warmstart_schemas.settings import Settings
from warmstart_worker.cli.evaluating import replay_files
from warmstart_worker.cli.report_page import render_page
from warmstart_worker.evaluation.report import Decision, ItemAccount, Report
from warmstart_worker.operations.exports import export_lines


def test_it_prints_the_caveat_and_writes_a_page_that_needs_nothing_and_quotes_no_session(tmp_path):
    sessions = [session(f"private-{n}", *RECOVERY, READ, prompt="Help Wilhelmina") for n in range(4)]
    file, page = write_sessions(tmp_path / "fleet.jsonl", sessions), tmp_path / "report.html"

    printed, html = run("evaluate", file, "--html", page).stdout, page.read_text()

    for text in (printed, html):
        assert "1 of 4 failed calls (25.0%)" in text
        assert "1 of 4 sessions would have started with one" in text
        assert "a ceiling, not a measured gain" in text
    assert html.lstrip().startswith("<!doctype html>")
    assert html.count('class="plot ') == 3
    assert printed.startswith("Recommendation: Serve briefings.")
    assert "kinds = [&#34;lessons&#34;, &#34;templates&#34;, &#34;notes&#34;]" in html
    assert not re.search(r"https?:|\b(?:src|href)=|url\(|<script|Wilhelmina|private-|app\.py|fleet\.jsonl", html)
    assert not Path(os.environ["WARMSTART_HOME"]).exists()


def test_a_bad_line_is_reported_and_the_rest_is_replayed_with_the_given_settings(tmp_path):
    file = write_sessions(tmp_path / "fleet.jsonl", [session("one", ("lookup", {}, "NOPE"))])
    file.write_text(file.read_text() + "{not json\n")
    (settings := tmp_path / "settings.toml").write_text('error_markers = ["^NOPE"]')

    done = run("evaluate", file, "--json", "--settings", settings, check=False)

    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert f"{file}:2" in done.stderr
    assert (report["sessions"], report["skipped"], report["coverage"]["uncovered"]["calls"]) == (1, 1, 1)
    assert report["examples"] == {"sessions": 0, "tokens": 0}


def test_an_export_is_replayed_with_its_late_outcomes(space, tmp_path):
    late = OutcomeReported(version=1, session_id="s0", at=1_700_000_001, outcome="failure")
    learn(space, *(settled(f"s{n}", shell("make docs"), user="ada", at=1_700_000_000 + 2 * n) for n in range(3)), late)
    (file := tmp_path / "export.jsonl").write_bytes(b"".join(export_lines(space)))

    report = replay_files([file], Settings())

    assert (report.sessions, report.examples.sessions) == (3, 1)  # the first had failed by the time of the second


def test_markup_in_a_lesson_stays_text_and_an_idle_fleet_gets_a_page():
    planted = "<script>alert(1)</script>"
    html = render_page(
        Report(sessions=1, decision=Decision(items=[ItemAccount(kind=planted, text=f"{planted} `{planted}`")]))
    )

    assert "<script" not in html
    assert html.count("&lt;script&gt;") == 3
    assert "No call failed." in html
