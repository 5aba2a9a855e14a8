"""A recurring chore in Pygments: give a lexer another file name and alias, with all that goes with it."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.trial.material import fetch_repository
from benchmarks.trial.shell import BASH, changed_files, commands, passes, python, replace, unmet
from benchmarks.trial.world import Call, Place, Step, Task, World

_RELEASED = "Version 2.18.0\n"
_WORDINGS = (
    "Pygments doesn't recognise `{pattern}` files. Highlight them as {language}, and accept `{alias}` as an alias. "
    "Add a test and a changelog entry.",
    "Add the filename `{pattern}` and the alias `{alias}` to the {language} lexer, with a test and a changelog entry.",
    "A user reports that `{pattern}` files get no highlighting, and that `{alias}` is an unknown lexer name. "
    "Both should give the {language} lexer. Please fix it, test it and note it in the changelog.",
)
# The mapping must be what the generator would write, and must keep all that it had.
_MAPPING_IS_CURRENT = """
import importlib, subprocess
from pygments.lexers._mapping import LEXERS
before = {}
exec(subprocess.check_output(["git", "show", "imported:pygments/lexers/_mapping.py"]), before)
for name, old in before["LEXERS"].items():
    assert all(set(was) <= set(now) for was, now in zip(old[2:], LEXERS[name][2:]))
    if LEXERS[name] != old:
        lexer = getattr(importlib.import_module(old[0]), name)
        assert LEXERS[name][2:] == (tuple(lexer.aliases), tuple(lexer.filenames), tuple(lexer.mimetypes))
"""


def _fetch(material: Path) -> None:
    fetch_repository(material, "pygments==2.18.0", "pytest==8.2.2", "wcag-contrast-ratio==0.9", "ruff==0.4.2")


def _task(wording: int, language: str, module: str, lexer: str, pattern: str, alias: str) -> Task:
    lookups = (
        "from pygments.lexers import get_lexer_by_name, get_lexer_for_filename\n\n\n"
        "def test_lookup():\n"
        f"    assert type(get_lexer_by_name({alias!r})).__name__ == {lexer!r}\n"
        f"    assert type(get_lexer_for_filename({pattern.replace('*', 'a')!r})).__name__ == {lexer!r}\n"
    )

    def faults(place: Place, calls: Sequence[Call]) -> list[str]:
        tests = " ".join(changed_files(place, "tests"))
        unreleased = (place.workspace / "CHANGES").read_text().partition(_RELEASED)[0]
        return unmet(
            {
                "the lookups fail": passes(place, python(f"{lookups}\ntest_lookup()")),
                "the mapping and the lexer disagree": passes(place, python(_MAPPING_IS_CURRENT)),
                "no changelog entry for the next release": re.search(re.escape(pattern.lstrip("*")), unreleased),
                "no passing test": tests and passes(place, f"grep -qF {alias} {tests} && pytest -q {_runnable(tests)}"),
                "the linter complains": passes(place, f"ruff check {' '.join(_python_files(place)) or 'scripts'}"),
            }
        )

    def steps(file: str, edit: str, *then: str) -> list[Step]:
        entry = f"Version 2.19.0\n--------------\n(unreleased)\n\n- {language}: add ``{pattern}`` and ``{alias}``\n\n"
        read = f"import re\npath = 'pygments/lexers/{file}.py'\ntext = open(path).read()"
        return commands(
            python(f"{read}\n{edit}\nopen(path, 'w').write(text)"),
            *then,
            replace("CHANGES", _RELEASED, entry + _RELEASED),
            f"cat > tests/test_lookup.py <<'EOF'\n{lookups}EOF\npytest -q tests/test_lookup.py",
        )

    in_class = "\n".join(
        rf"""text = re.sub(r"(?s)(class {lexer}\(.*?{field} = \[.*?),?\s*\](?=\n)", r"\1, '{value}']", text, 1)"""
        for field, value in (("aliases", alias), ("filenames", pattern))
    )
    in_mapping = rf"""text = re.sub(r"('{lexer}': .*?),?\), \(", r"\1, '{alias}'), ('{pattern}', ", text, 1)"""
    return Task(
        _WORDINGS[wording].format(language=language, pattern=pattern, alias=alias),
        faults,
        solution=lambda place: steps(module, in_class, "python scripts/gen_mapfiles.py | tail -1"),
        # Editing only the generated file passes the test, and is lost when the file is next generated.
        flawed=lambda place: steps("_mapping", in_mapping),
    )


def _python_files(place: Place) -> list[str]:
    return [path for path in changed_files(place) if path.endswith(".py")]


def _runnable(tests: str) -> str:
    """An example's expected output is checked by running the example."""
    return tests.replace(".output", "")


WORLD = World(
    setting="You are a coding agent, working in a checkout of Pygments.",
    fetch=_fetch,
    tools=[BASH],
    learn=[
        _task(0, "Docker", "configs", "DockerLexer", "Containerfile", "containerfile"),
        _task(1, "Ruby", "ruby", "RubyLexer", "*.podspec", "podspec"),
        _task(2, "JSON", "data", "JsonLexer", "*.geojson", "geojson"),
        _task(0, "Groovy", "jvm", "GroovyLexer", "Jenkinsfile", "jenkinsfile"),
        _task(1, "Lua", "scripting", "LuaLexer", "*.rockspec", "rockspec"),
        _task(2, "XML", "html", "XmlLexer", "*.csproj", "msbuild"),
    ],
    asked=[
        _task(0, "Terraform", "configs", "TerraformLexer", "*.tofu", "opentofu"),
        _task(1, "Scheme", "lisp", "SchemeLexer", "*.sld", "r7rs"),
        _task(2, "YAML", "data", "YamlLexer", "*.cff", "cff"),
        _task(1, "Perl", "perl", "PerlLexer", "*.psgi", "psgi"),
        _task(2, "Markdown", "markup", "MarkdownLexer", "*.mdown", "mdown"),
        _task(0, "C++", "c_cpp", "CppLexer", "*.cppm", "cplusplus"),
    ],
)
