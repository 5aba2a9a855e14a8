import subprocess
import sys

from rich.cells import cell_len

from warmstart_worker.cli.output import fields, table


def test_a_table_wraps_only_the_columns_that_may_and_keeps_every_word():
    words = [f"word{number}" for number in range(60)]
    rows = [("a" * 40, 7, " ".join(words)), ("b", 12_345, "first\nsecond"), ("c", 0, "\u6f22\u5b57" * 100)]

    lines = table(["id", ">n", "~text"], rows, indent=3).splitlines()

    assert max(map(cell_len, lines)) == 160
    assert lines[2].startswith(f"   {'a' * 40}      7  word0 ")
    assert [word for line in lines for word in line.split() if word.startswith("word")] == words
    assert {line.index(word) for line in lines for word in ("text", "first", "second") if word in line} == {52}
    assert "".join(lines).count("\u6f22") == 100


def test_fields_leave_out_what_says_nothing():
    assert fields([("one", 0), ("none", None), ("empty", ""), ("three", "x")]) == "one    0\nthree  x"


def test_a_command_imports_no_other_commands_module():
    code = "import sys, warmstart_worker.cli.app as cli; cli.app_for('status'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "warmstart_worker.cli.status" in loaded
    assert not loaded & {"warmstart_worker.cli.learning", "warmstart_worker.demo", "warmstart_worker.evaluation"}
