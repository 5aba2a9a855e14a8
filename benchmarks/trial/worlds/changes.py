"""Unlike small changes to sqlparse. Each mends a real fault of that release, or adds what it lacks."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.trial.material import fetch_repository
from benchmarks.trial.shell import BASH, changed_files, commands, passes, python, replace, unmet
from benchmarks.trial.world import Call, Place, Task, World

_RELEASED = "Release 0.5.1"
_PRELUDE = """\
import subprocess, sys
import pytest, sqlparse
from sqlparse import format, sql, tokens as T

def parse(text): return sqlparse.parse(text)[0]
def first(text): return parse(text).tokens[0]
def lex(text): return [(token.ttype, token.value) for token in parse(text).flatten()]
def cli(data, *options):
    return subprocess.run([sys.executable, '-m', 'sqlparse', '-', *options], input=data, capture_output=True)
"""


def _fetch(material: Path) -> None:
    fetch_repository(material, "sqlparse==0.5.1", "pytest==8.2.2", "flake8==7.1.1")


def _task(request: str, checks: list[str], module: str, old: str, new: str) -> Task:
    """The checks go beyond the request's own example. Replacing `old` with `new` in the module meets them."""
    test = _PRELUDE + "\ndef test_change():\n" + "".join(f"    {check}\n" for check in checks)

    def faults(place: Place, calls: Sequence[Call]) -> list[str]:
        unreleased = (place.workspace / "CHANGELOG").read_text().partition(_RELEASED)[0]
        return unmet(
            {
                "the hidden checks fail": passes(place, python(f"{test}\ntest_change()")),
                "no changelog entry for the next release": unreleased.strip(),
                "no new test": changed_files(place, "tests"),
                "the tests fail": passes(place, "pytest -q tests"),
                "the linter complains": passes(place, "flake8 sqlparse"),
            }
        )

    solution = commands(
        replace(f"sqlparse/{module}.py", old, new),
        replace("CHANGELOG", _RELEASED, f"Development Version\n-------------------\n\n* {request}\n\n\n{_RELEASED}"),
        f"cat > tests/test_change.py <<'EOF'\n{test}EOF\npytest -q tests | tail -3",
    )
    return Task(f"{request} Add a test and a changelog entry, and keep the linter happy.", faults, lambda _: solution)


_LEARN = [
    _task(
        "`1e+5` is tokenized as several tokens. It should be one float, as `1e-5` is.",
        ["assert all(lex(n) == [(T.Number.Float, n)] for n in ('1e+5', '2.5E+10', '1e-5'))"],
        "keywords",
        r"E-?\d+",
        r"E[-+]?\d+",
    ),
    _task(
        "`Function.get_window()` crashes on a function with no OVER clause. It should return None.",
        ["assert first('foo(a)').get_window() is None", "assert str(first('foo(a) over w').get_window()) == 'w'"],
        "sql",
        "if not over_clause:",
        "if over_clause[1] is None:",
    ),
    _task(
        "Give the sqlformat command an `--indent_tabs` flag, for the formatter option of that name.",
        [
            r"assert b'\t' in cli(b'select a, b from t', '-r', '--indent_tabs').stdout",
            r"assert b'\t' not in cli(b'select a, b from t', '-r').stdout",
        ],
        "cli",
        "    return parser",
        "    group.add_argument('--indent_tabs', action='store_true')\n\n    return parser",
    ),
    _task(
        "With `output_format='python'`, backslashes in the SQL are not escaped, so the snippet holds other SQL.",
        [
            r"""text, found = r"select 'a\nb', 'c\\' || d", {}""",
            "exec(format(text, output_format='python'), found)",
            "assert found['sql'] == text",
        ],
        "filters/output",
        """elif "'" in token.value:\n""",
        "else:\n" + r"                token.value = token.value.replace('\\', '\\\\')" + "\n",
    ),
    _task(
        "The error for an invalid `reindent_aligned` option shows the wrong value.",
        ["with pytest.raises(Exception, match='reindent_aligned.*maybe'): format('a', reindent_aligned='maybe')"],
        "formatter",
        "format(reindent))\n    elif reindent_aligned",
        "format(reindent_aligned))\n    elif reindent_aligned",
    ),
    _task(
        "`NATURAL LEFT JOIN` should be one keyword token, as `NATURAL JOIN` and `LEFT JOIN` are. So should its kin.",
        [
            "joins = 'NATURAL LEFT JOIN', 'natural full outer join', 'NATURAL INNER JOIN', 'NATURAL JOIN'",
            "assert all(lex(join) == [(T.Keyword, join)] for join in joins)",
        ],
        "keywords",
        r"r'((LEFT\s+|RIGHT\s+|FULL\s+)?",
        r"r'((NATURAL\s+)?(LEFT\s+|RIGHT\s+|FULL\s+)?'" + "\n     r'",
    ),
]
_ASKED = [
    _task(
        "In `select a from t where b = 1 intersect select a from u`, the Where group swallows the second query.",
        [
            "tokens = parse('select a from t where b = 1 INTERSECT select a from u where c = 2').tokens",
            "assert [str(t).strip() for t in tokens if isinstance(t, sql.Where)] == ['where b = 1', 'where c = 2']",
        ],
        "sql",
        "'HAVING', 'RETURNING', 'INTO'",
        "'HAVING', 'RETURNING', 'INTO', 'INTERSECT'",
    ),
    _task(
        "sqlformat dies with a traceback on input that is not valid in its encoding. It should report an error.",
        [
            r"done = cli(b'select \xff')",
            "assert done.returncode and done.stderr and b'Traceback' not in done.stderr",
            "assert sqlparse.cli.main(['tests/files/encoding_gbk.sql']) == 1",
        ],
        "cli",
        "def main(args=None):\n",
        "def main(args=None):\n    try:\n        return _main(args)\n    except UnicodeDecodeError as e:\n"
        "        return _error(e)\n\n\ndef _main(args):\n",
    ),
    _task(
        "`identifier_case` changes names that are quoted with backticks. Leave them alone, like double-quoted ones.",
        ["""assert format('select `Ab`, "Cd", t.`Ef`', identifier_case='upper') == 'select `Ab`, "Cd", T.`Ef`'"""],
        "filters/tokens",
        """[0] != '"':""",
        """[0] not in '"`':""",
    ),
    _task(
        "`get_type()` returns UNKNOWN for `(select 1) union (select 2)`. It should look inside the parentheses.",
        [
            "assert parse('(select 1) union (select 2)').get_type() == 'SELECT'",
            "assert parse('( (select 1) )').get_type() == 'SELECT'",
            "assert parse('()').get_type() == 'UNKNOWN'",
        ],
        "sql",
        "        token = self.token_first(skip_cm=True)\n",
        "        token = self.token_first(skip_cm=True)\n        while isinstance(token, Parenthesis):\n"
        "            token = token.token_next(0, skip_cm=True)[1]\n",
    ),
    _task(
        "Tokenize `SIMILAR TO` as a comparison operator, the way `LIKE` is.",
        [
            "operators = 'SIMILAR TO', 'not similar  to'",
            "assert all((T.Operator.Comparison, operator) in lex(f'a {operator} b') for operator in operators)",
        ],
        "keywords",
        "    # Check for keywords, also",
        r"    (r'(NOT\s+)?SIMILAR\s+TO\b', tokens.Operator.Comparison)," + "\n    # Check for keywords, also",
    ),
    _task(
        "`get_parameters()` returns an empty list for `abs(a - b)`. It should return the one argument.",
        [
            "assert list(map(str, first('abs(a - b)').get_parameters())) == ['a - b']",
            "assert list(map(str, first('abs(2 * c)').get_parameters())) == ['2 * c']",
            "assert list(first('now()').get_parameters()) == []",
        ],
        "sql",
        "i=(Function, Identifier, TypedLiteral)",
        "i=(Function, Identifier, TypedLiteral, Operation)",
    ),
]

WORLD = World("You are a coding agent, working in a checkout of sqlparse.", _fetch, [BASH], _LEARN, _ASKED)
