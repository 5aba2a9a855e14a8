"""The held-out world: add a national identifier to the validators package, with file tools and no shell.

It was written without sight of any briefing. Do not tune the product on it.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from benchmarks.trial.material import fetch_repository
from benchmarks.trial.shell import bash, changed_files, passes, python, unmet
from benchmarks.trial.world import Call, Place, Step, Task, Tool, ToolError, World

_RELEASED = "## 0.34.0"
_PACKAGE = "src/validators"


def _fetch(material: Path) -> None:
    tools = "pytest==8.3.2", "ruff==0.6.3", "eth-hash==0.7.0", "pycryptodome==3.20.0"
    fetch_repository(material, "validators==0.34.0", *tools)


def _inside(place: Place, path: str) -> Path:
    found = (place.workspace / path).resolve()
    if not found.is_relative_to(place.workspace.resolve()):
        raise ToolError(f"Outside the repository: {path}")
    return found


def _text(place: Place, path: str) -> str:
    if not (file := _inside(place, path)).is_file():
        raise ToolError(f"No such file: {path}")
    return file.read_text(errors="replace")


def _git_search(place: Place, *words: str) -> str:
    # Git exits with 1 when nothing matches, which is no error here.
    return bash(place, f"{shlex.join(['git', *words])} || test $? = 1") or "No matches."


def _list_files(place: Place, pattern: str = ".") -> str:
    return _git_search(place, "ls-files", "--cached", "--others", "--exclude-standard", "--", pattern)


def _grep(place: Place, pattern: str, path: str = ".") -> str:
    return _git_search(place, "grep", "--untracked", "-InP", "-e", pattern, "--", path)


def _read_file(place: Place, path: str, offset: int = 1, limit: int = 2000) -> str:
    lines = [f"{number}\t{line}" for number, line in enumerate(_text(place, path).splitlines(), 1)]
    return "\n".join(lines[max(offset - 1, 0) :][:limit])


def _write_file(place: Place, path: str, content: str) -> str:
    file = _inside(place, path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    except OSError as error:
        raise ToolError(f"{error.strerror}: {path}") from error
    return f"Wrote {path}"


def _edit_file(place: Place, path: str, old_text: str, new_text: str) -> str:
    text = _text(place, path)
    if (count := text.count(old_text)) != 1:
        raise ToolError(f"old_text must occur once in {path}, but occurs {count} times")
    return _write_file(place, path, text.replace(old_text, new_text))


def _run_tests(place: Place, path: str = "tests") -> str:
    _inside(place, path)
    return bash(place, f"pytest -q --tb=short -- {shlex.quote(path)}")


def _lint(place: Place) -> str:
    return bash(place, "ruff check src tests")


_TOOLS = [
    Tool("list_files", "List the files in a folder, or that match a glob.", {"pattern": "string?"}, _list_files),
    Tool("grep", "Search files for a regular expression.", {"pattern": "string", "path": "string?"}, _grep),
    Tool(
        "read_file",
        "Read a file, or `limit` lines from line `offset`.",
        {"path": "string", "offset": "integer?", "limit": "integer?"},
        _read_file,
    ),
    Tool(
        "edit_file",
        "Replace text that occurs exactly once in a file.",
        {"path": "string", "old_text": "string", "new_text": "string"},
        _edit_file,
    ),
    Tool("write_file", "Create or overwrite a file.", {"path": "string", "content": "string"}, _write_file),
    Tool("run_tests", "Run pytest on a file or folder, or on all tests.", {"path": "string?"}, _run_tests),
    Tool("lint", "Run the project's linter.", {}, _lint),
]


def _insert(path: str, before: str, text: str) -> Step:
    return "edit_file", {"path": path, "old_text": before, "new_text": text + before}


def _code_steps(place: Place, name: str, shape: str, rule: str) -> list[Step]:
    country = name.partition("_")[0]
    module, index, top = (f"{_PACKAGE}/{file}.py" for file in (f"i18n/{country}", "i18n/__init__", "__init__"))
    head = '"""Identifiers."""\n\n# standard\nimport re\n\n# local\nfrom validators.utils import validator\n'
    digits = "    d = [int(digit) for digit in value]\n" if rule else ""
    function = (
        f'\n\n@validator\ndef {name}(value: str, /):\n    """Validate the identifier."""\n'
        f'    if not re.fullmatch("{shape}", value):\n        return False\n{digits}    return {rule or True}\n'
    )
    old_module = _text(place, module) if (place.workspace / module).exists() else head
    if "import re\n" not in old_module:
        old_module = old_module.replace("# standard\n", "# standard\nimport re\n")
    names = sorted([name, *(line.strip(' ",') for line in _text(place, index).splitlines() if line.endswith('",'))])
    # The linter wants imports in order, so they are written afresh.
    imports = "".join(
        f"from .{prefix} import {', '.join(each for each in names if each.startswith(f'{prefix}_'))}\n"
        for prefix in sorted({each.partition("_")[0] for each in names})
    )
    exports = "".join(f'    "{each}",\n' for each in names)
    following = next((f"    {each},\n" for each in names if each > name), ")\nfrom .iban")
    return [
        ("write_file", {"path": module, "content": old_module + function}),
        ("write_file", {"path": index, "content": f'"""i18n."""\n\n# local\n{imports}\n__all__ = (\n{exports})\n'}),
        _insert(top, following, f"    {name},\n"),
        _insert(top, '    "es_cif",\n', f'    "{name}",\n'),
    ]


def _task(prompt: str, name: str, shape: str, rule: str, valid: str, invalid: str) -> Task:
    """A valid value matches `shape`, and its digits `d` meet `rule`. The samples go beyond the prompt's own."""
    good = valid.split()
    bad = [*invalid.split(), "", good[0][:3], f"{good[0]}x", f"x{good[0][1:]}".lower()]
    test = (
        '"""Test an identifier."""\n\n# local\nimport validators\n\n\ndef test_samples():\n    """Test samples."""\n'
        + "".join(f"    assert validators.{name}({value!r}) is True\n" for value in good)
        + "".join(f"    assert isinstance(validators.{name}({v!r}), validators.ValidationError)\n" for v in bad)
    )

    def faults(place: Place, calls: Sequence[Call]) -> list[str]:
        def holds(script: str) -> bool:
            return passes(place, f"PYTHONPATH=src {python(script)}")

        exported = f"import validators as v\nassert {name!r} in v.__all__ and {name!r} in v.i18n.__all__"
        return unmet(
            {
                "the hidden samples fail": holds(f"{test}\ntest_samples()"),
                "not exported as its siblings are": holds(exported),
                "not in the Markdown reference": f"::: validators.i18n.{name}" in _text(place, "docs/api/i18n.md"),
                "not in the Sphinx reference": f"autofunction:: {name}" in _text(place, "docs/api/i18n.rst"),
                "no changelog entry for the next release": name in _text(place, "CHANGES.md").partition(_RELEASED)[0],
                "no new test": any(name in _text(place, path) for path in changed_files(place, "tests")),
                "the tests fail": passes(place, "pytest -q tests"),
                "the linter complains": passes(place, "ruff check src tests"),
            }
        )

    def solution(place: Place) -> list[Step]:
        return [
            *_code_steps(place, name, shape, rule),
            _insert("docs/api/i18n.md", "::: validators.i18n.es_cif", f"::: validators.i18n.{name}\n"),
            _insert("docs/api/i18n.rst", ".. autofunction:: es_cif", f".. autofunction:: {name}\n"),
            _insert("CHANGES.md", _RELEASED, f"## Unreleased\n\n* feat: adds `{name}`\n\n"),
            ("write_file", {"path": f"tests/i18n/test_{name}.py", "content": test}),
        ]

    return Task(prompt, faults, solution)


def _weighted(*weights: int) -> str:
    return f"sum(w * n for w, n in zip({weights}, d))"


_LEARN = [
    _task(
        "Add a validator `nl_bsn` for Dutch citizen service numbers: nine digits whose sum, weighted 9, 8, 7, 6, 5, 4, "
        "3, 2, -1, divides by 11 (e.g. 111222333). Include tests, docs and a changelog entry that names it.",
        "nl_bsn",
        "[0-9]{9}",
        f"{_weighted(9, 8, 7, 6, 5, 4, 3, 2, -1)} % 11 == 0",
        "111222333 123456782",
        "111222334 1112223330",
    ),
    _task(
        "we invoice polish companies now and need validators.pl_nip. 10 digits, no dashes, weights 6 5 7 2 3 4 5 6 7, "
        "sum mod 11 is the last digit. 1234563218 is ok. make it PR-ready pls (tests, docs, name in changelog, lint)",
        "pl_nip",
        "[0-9]{10}",
        f"{_weighted(6, 5, 7, 2, 3, 4, 5, 6, 7)} % 11 == d[9]",
        "1234563218 8567346215",
        "1234563219 1234567890",
    ),
    _task(
        'Feature request from the tracker: "You have PAN and Aadhaar, but nothing for IFSC bank branch codes such as '
        'SBIN0001234: four capitals, a zero, then six capitals or digits." Could you take this one? Call it '
        "`ind_ifsc`. It should be tested, documented and listed by name in the changelog.",
        "ind_ifsc",
        "[A-Z]{4}0[A-Z0-9]{6}",
        "",
        "SBIN0001234 BARB0DBGHTW",
        "SBIN1001234 SBIN00012345",
    ),
    _task(
        "The library cannot check a French SIREN (nine digits that pass the Luhn test, like 732829320). Please provide "
        "`fr_siren` wherever `fr_ssn` is offered and documented, with tests, and name it in the release notes.",
        "fr_siren",
        "[0-9]{9}",
        "(sum(d[::2]) + sum(sum(divmod(2 * n, 10)) for n in d[1::2])) % 10 == 0",
        "732829320 552100554",
        "732829321 0732829320",
    ),
    _task(
        "Australian Business Number support\n\n- `au_abn(value)`: 11 digits, no spaces\n- take 1 from the first digit, "
        "weight by 10, 1, 3, 5, ... 19; the total must be a multiple of 89\n- 51824753556 is valid\n"
        "- done when: public, tested, in the API docs, named in the changelog, CI green",
        "au_abn",
        "[0-9]{11}",
        f"({_weighted(10, *range(1, 20, 2))} - 10) % 89 == 0",
        "51824753556 83914571673",
        "51824753557 518247535560",
    ),
    _task(
        "Hi! I'd love to be able to do `from validators import us_rtn` for ABA routing numbers. They're nine digits, "
        "weighted 3, 7, 1 over and over, and the total ends in 0 (021000021 works). Can you add it, with the usual "
        "tests and docs, and put its name in the changelog? Thanks!",
        "us_rtn",
        "[0-9]{9}",
        f"{_weighted(3, 7, 1, 3, 7, 1, 3, 7, 1)} % 10 == 0",
        "021000021 011000015",
        "021000022 0210000210",
    ),
]
_ASKED = [
    _task(
        "A customer in Oslo wants organisation numbers checked. Nine digits; multiply by 3, 2, 7, 6, 5, 4, 3, 2, 1 and "
        "the sum is divisible by 11, as for 988077917. Ship it as `no_orgnr`, documented and tested like the rest, "
        "with its name in the changelog.",
        "no_orgnr",
        "[0-9]{9}",
        f"{_weighted(3, 2, 7, 6, 5, 4, 3, 2, 1)} % 11 == 0",
        "988077917 923609016",
        "988077918 9880779170",
    ),
    _task(
        "need es_postal_code - spanish postcodes, 5 digits, first two are the province 01..52 (28013 = madrid). "
        "tests + docs too, and name it in CHANGES",
        "es_postal_code",
        "(0[1-9]|[1-4][0-9]|5[0-2])[0-9]{3}",
        "",
        "28013 01001 52006",
        "00123 53001 280130",
    ),
    _task(
        "Implement `dk_cvr`. A Danish CVR number has eight digits, does not start with 0, and its sum under the "
        "weights 2, 7, 6, 5, 4, 3, 2, 1 is 0 modulo 11; 13585628 is one. I want to merge this today, so cover tests, "
        "reference docs and a changelog line with the function's name.",
        "dk_cvr",
        "[1-9][0-9]{7}",
        f"{_weighted(2, 7, 6, 5, 4, 3, 2, 1)} % 11 == 0",
        "13585628 24256790",
        "13585627 00000000",
    ),
    _task(
        "`validators.be_kbo('0403019261')` raises AttributeError, as we never got round to Belgian enterprise numbers. "
        "Would you write it? Ten digits, starting with 0 or 1; the last two are 97 minus (the first eight mod 97). "
        "Don't forget tests, documentation, and naming it in the changelog.",
        "be_kbo",
        "[01][0-9]{9}",
        "97 - int(value[:8]) % 97 == 10 * d[8] + d[9]",
        "0403019261 0417497106",
        "0403019262 9700000097",
    ),
    _task(
        "Our billing team asks for Finnish payment references (viitenumero) next to the other Finnish checks, as "
        "`fi_reference`. Spec: 4 to 20 digits, no spaces. Weight all but the last 7, 3, 1, 7... from the right; the "
        "last digit brings the sum to a multiple of ten. Example: 1232. Test it, document it, list it by name in the "
        "release notes.",
        "fi_reference",
        "[0-9]{4,20}",
        "(sum(w * n for w, n in zip((7, 3, 1) * 7, d[-2::-1])) + d[-1]) % 10 == 0",
        "1232 1234561",
        f"1233 1234562 {'0' * 17}1232",
    ),
    _task(
        "Ticket: NHS numbers\nExpected: `gb_nhs` accepts ten digits whose sum, weighted 10 down to 1, is a multiple of "
        "11 (9434765919), and rejects anything else.\nAcceptance: part of the public API, unit tests, API reference, "
        "changelog names it, linter clean.",
        "gb_nhs",
        "[0-9]{10}",
        f"{_weighted(*range(10, 0, -1))} % 11 == 0",
        "9434765919 4010232137",
        "9434765918 94347659190",
    ),
]

WORLD = World("You are a coding agent, working in a checkout of validators.", _fetch, _TOOLS, _LEARN, _ASKED)
