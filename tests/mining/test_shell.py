import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warmstart_worker.safety.destructive import commands_destroy
from warmstart_worker.session.shell.parser import parse

SYNTAX = ["$(", ")", "(", "`", '"', "'", "\\", "\n", " ", "<<", "<<-", "<<<", "EOF", "${", "}", "$((", "&&", "|", ";"]
SYNTAX += ["#", ">", "2>&1", "<(", "bash -c ", "eval ", "sudo ", "find -exec ", "x=", "$'", "\0", "\ud800", "\r", "a"]
scripts = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=3), max_size=40).map("".join)


@pytest.mark.parametrize(
    ("script", "programs"),
    [
        ("", []),
        ("a && b || c; d | e & f\ng", list("abcdefg")),
        ("grep 'a | b; c' x", ["grep"]),
        ('echo "say \\"hi; there\\""', ["echo"]),
        ("ls # ; rm -rf x", ["ls"]),
        ("curl http://example.test/#top; ls", ["curl", "ls"]),
        ("make \\\n  all", ["make"]),
        ("(cd x && make) | tail", ["cd", "make", "tail"]),
        ("for f in *.py; do wc -l $f; done", ["wc"]),
        ("if grep -q a b; then ls; else pwd; fi", ["grep", "ls", "pwd"]),
        ("case $x in a) ls;; b) pwd;; esac", ["ls", "pwd"]),
        ("build() { make; }", ["make"]),
        ('echo "$(git log | head)" `date`', ["git", "head", "date", "echo"]),
        ("diff <(sort a) <(sort b)", ["sort", "sort", "diff"]),
        ("echo $((1 << 2))\nls", ["echo", "ls"]),
        ("cat > f <<'EOF'\nrm x; $(rm y)\nEOF\nls", ["cat", "ls"]),
        ("cat <<EOF\n$(date)\nEOF", ["cat", "date"]),
        ("cat <<-END\n\tbody\n\tEND\nls", ["cat", "ls"]),
        ("git commit -m \"$(cat <<'EOF'\nIt's (done\nEOF\n)\" && ls", ["cat", "git", "ls"]),
        ("bash -lc 'cd x && make'", ["cd", "make"]),
        ("bash <<'EOF'\nmake\nEOF", ["bash", "make"]),
        ("find . -name x -exec wc -l {} \\;", ["find", "wc"]),
        ("/usr/bin/python3.12 x.py", ["python3"]),
        ("command -v jq", ["command"]),
        ("acme test", ["acme"]),
    ],
)
def test_finds_the_programs_that_run(script, programs):
    assert [command.program for command in parse(script)] == programs


@pytest.mark.parametrize(
    ("prefix", "wrappers"),
    [
        ("CI=1 A='b c'", ()),
        ("sudo -u app", ("sudo",)),
        ("timeout -k 5 30s", ("timeout",)),
        ("env -u X Y=1 nice -n 5", ("env", "nice")),
        ("xargs -I {} -P 4", ("xargs",)),
        ("python3 -m", ("python3",)),
        ("uv run --with rich", ("uv",)),
        ("acme", ("acme",)),
    ],
)
def test_looks_through_wrappers(prefix, wrappers):
    (command,) = parse(f"{prefix} pytest -x tests")
    assert (command.program, command.arguments, command.wrappers) == ("pytest", ("-x", "tests"), wrappers)


def test_keeps_operators_redirections_and_here_documents_apart_from_arguments():
    first, second = parse("sort -u <<EOF 2>&1 >out.txt &&\nb\na\nEOF\nls")
    assert (first.arguments, first.heredoc) == (("-u",), "b\na\n")
    assert first.redirects == (("<<", ""), ("2>&", "1"), (">", "out.txt"))
    assert second.operator == "&&"


def test_an_argv_list_is_not_split_again():
    assert parse(shlex.join(["grep", "a; b", "x"]))[0].arguments == ("a; b", "x")
    assert [command.program for command in parse(shlex.join(["bash", "-lc", "ls | wc"]))] == ["ls", "wc"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(scripts)
def test_any_text_parses_and_never_hides_the_command_before_it(script):
    assert parse("make all\n" + script)[0].words == ("make", "all")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(scripts, max_size=4))
def test_quoted_words_come_back_whole(words):
    assert parse(shlex.join(["ls", *words]))[0].arguments == tuple(words)


@pytest.mark.parametrize("opening", ["$(", "eval ", "find -exec ", "bash <<A\n$("])
def test_nesting_too_deep_to_follow_is_bounded_and_not_taken_for_harmless(opening):
    commands = parse(opening * 2000 + "ls")
    assert len(commands) < 100
    assert commands_destroy(commands)


def test_a_changed_command_has_the_words_and_traits_of_its_new_parts():
    (wrapped,) = parse("acme git status --short > out.txt")
    assert wrapped.traits.effect == "write"
    bare = wrapped.changed(prefix=(), wrappers=(), redirects=(), spelt=wrapped.spelt[1:])
    assert (bare,) == parse("git status --short")
    assert bare.traits.effect == "read_only"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("git branch -a", "git branch new"),
        ("sed -n 1p a", "sed -i 1d a"),
        ("cat a", "cat a > b"),
        ("cat a", "acme cat a"),
    ],
)
def test_commands_of_one_program_share_no_traits_that_their_other_words_decide(one, other):
    assert [parse(text)[0].traits.effect for text in (one, other, one)] == ["read_only", "write", "read_only"]
