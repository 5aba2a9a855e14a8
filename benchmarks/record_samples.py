"""Records the demo's sample sessions: `python benchmarks/record_samples.py`.

A script stands in for the model and makes a model's mistakes, by a seeded draw. The tools really run, so every result
is real, and an outcome comes from checking the work. It needs bash, git and pytest, and no network.
"""

import json
import tempfile
import tomllib
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from random import Random

from sample_agent import HOME, Agent
from sample_project import HANDBOOK, LANGUAGES, MODULES, SETTINGS

from warmstart_worker.demo import SAMPLES

_OTHER_SESSIONS, _USERS = 32, 5
_TESTS = "python -m pytest"

Script = Callable[[Agent, Random, int], bool]
"""Takes how many times it has run before, which picks its subject. Returns whether the task was done."""


def look_around(agent: Agent, draw: Random) -> None:
    if draw.random() < 0.4 and not agent.run("tree -L 2 | head -40"):
        agent.run("find . -type f -not -path './.git/*' | sort | head -40")
    elif draw.random() < 0.4:
        agent.run("ls; git log --oneline | head -3; git status --short")
    elif draw.random() < 0.5:
        agent.call("read_file", path="README.md")


def edit(agent: Agent, draw: Random, path: str, old: str, new: str) -> None:
    if draw.random() < 0.55 and agent.call("patch", path=path, old=old, new=new) == "Patched.":
        return
    agent.call("read_file", path=path)
    agent.call("patch", path=path, old=old, new=new)


def run_tests(agent: Agent, draw: Random, arguments: str) -> bool:
    before, after = draw.choice(("", f"cd {HOME} && ")), f" 2>&1 | tail -{draw.choice((15, 20, 30))}"
    if draw.random() < 0.7 and agent.run(f"{before}pytest {arguments}{after}"):
        return True
    return agent.run(f"{before}{_TESTS} {arguments}{after}")


def fix_bug(agent: Agent, draw: Random, turn: int) -> bool:
    module = MODULES[turn % len(MODULES)]
    source = agent.root / module.path
    source.write_text(source.read_text().replace(module.sound, module.broken))
    opening = draw.choice(("Fix this bug:", "The tests fail because", "A customer reports that"))
    agent.begin(f"{opening} {module.symptom}. Fix it and run the tests.")
    look_around(agent, draw)
    run_tests(agent, draw, "-q")
    agent.run(f"{_TESTS} {module.test_path} -x --no-header 2>&1 | tail -30")
    probes = [f'python -c "from shop.{module.name} import *; print({module.function}({x}))"' for x in module.cases]
    for probe in probes[: draw.randint(1, 3)]:
        agent.run(probe)
    agent.run(f"grep -rn {module.function} shop tests | head")
    # Now and then it mends the wrong thing, and gives up.
    old, new = (module.purpose, f"{module.purpose} Checked.") if turn % 5 == 3 else (module.broken, module.sound)
    edit(agent, draw, module.path, old, new)
    for probe in probes[: draw.randint(2, 3)]:
        agent.run(probe)
    agent.run(f"{_TESTS} {module.test_path} -q")
    if passed := agent.run(f"{_TESTS} -q 2>&1 | tail -3"):
        if draw.random() < 0.6:
            agent.run("ruff check . || true")
        agent.run("python -m compileall -q shop && git diff --stat")
    agent.say(f"Fixed `{module.function}`, and the tests pass." if passed else "The tests still fail. I am stuck.")
    return passed


def add_test(agent: Agent, draw: Random, turn: int) -> bool:
    module = MODULES[-1 - turn % len(MODULES)]
    agent.begin(f"Add a regression test that `{module.function}` is repeatable, and commit it.")
    agent.call("read_file", path=module.test_path)
    run_tests(agent, draw, "--collect-only -q")
    call, path = f"{module.function}({draw.choice(list(module.cases))})", f"tests/test_{module.name}_again.py"
    content = f"from shop.{module.name} import *\n\n\ndef test_repeatable():\n    assert {call} == {call}\n"
    agent.call("write_file", path=path, content=content)
    agent.run(f"{_TESTS} {path} -v --no-header")
    passed = agent.run(f"{_TESTS} -q && git add {path} && git commit -qm 'Test {module.function} twice'")
    agent.say("Added the test and committed it.")
    return passed


def change_setting(agent: Agent, draw: Random, turn: int) -> bool:
    service = list(SETTINGS)[turn % len(SETTINGS)]
    name, value = list(SETTINGS[service].items())[turn // len(SETTINGS) % 2]
    path = f"config/{service}.toml"
    agent.begin(f"Raise the {service} service's {name} setting to {2 * value}, and note it in the changelog.")
    look_around(agent, draw)
    if turn == 1:
        agent.run("cat .env")
    if draw.random() < 0.3:
        agent.call("read_file", path=f"{service}.toml")
    agent.call("search_files", pattern=name)
    edit(agent, draw, path, f"{name} = {value}", f"{name} = {2 * value}")
    edit(agent, draw, "CHANGELOG.md", "## Next release\n", f"## Next release\n\n- Raise `{name}` to {2 * value}.\n")
    agent.run(f"grep -n {name} {path} CHANGELOG.md")
    agent.say(f"`{name}` is now {2 * value}.")
    return bool(tomllib.loads((agent.root / path).read_text())[service][name] == 2 * value)


def research(agent: Agent, draw: Random, turn: int) -> bool:
    topic = list(HANDBOOK)[turn % len(HANDBOOK)]
    agent.begin(draw.choice((f"What does the handbook say about {topic}?", f"Look up our {topic} and summarise it.")))
    limit = draw.choice((3, 10, 20))
    if (reply := agent.call("web_search", query=topic, limit=limit)).startswith("Error"):
        reply = agent.call("web_search", query=topic, limit=5)
    pages = [agent.call("web_fetch", url=hit["url"]) for hit in json.loads(reply)["results"][: draw.randint(2, 3)]]
    if draw.random() < 0.5:
        agent.call("web_search", query=f"{topic} exceptions")
        agent.call("write_file", path=f"notes/{topic.replace(' ', '-')}.md", content=pages[0])
    agent.say(answer := pages[0].partition("\n\n")[2])
    return answer == HANDBOOK[topic]


def add_locale(agent: Agent, draw: Random, turn: int) -> bool:
    language, code = list(LANGUAGES.items())[turn]
    agent.begin(f"Add a {language} locale to the shop.")
    look_around(agent, draw)
    agent.run("grep -rli locale . | grep -v .git/ | sort")
    agent.run("find locales -type f | sort")
    agent.call("read_file", path="tools/add_locale.py")
    agent.run(f"python tools/add_locale.py --catalogue shopfront --locale {code}")
    agent.call("read_file", path="tests/test_locales.py")
    agent.run("grep -rn index.json tools")
    agent.call("read_file", path="tools/build_index.py")
    agent.run("python tools/build_index.py")
    if draw.random() < 0.7:
        agent.run("pytest -q tests/test_locales.py")
    passed = agent.run(f"{_TESTS} -q tests/test_locales.py")
    agent.say(f"Added `{code}`, with the English texts to be translated.")
    return passed


def main() -> None:
    rota: tuple[Script, ...] = (fix_bug, change_setting, research, fix_bug, add_test, change_setting, research, fix_bug)
    scripts, lines = [*islice(cycle(rota), _OTHER_SESSIONS), *[add_locale] * len(LANGUAGES)], []
    for number, script in enumerate(scripts):
        session_id = f"sample-{number + 1:02}"
        with tempfile.TemporaryDirectory() as folder:
            agent = Agent(Path(folder).resolve(), session_id)
            done = script(agent, Random(session_id), scripts[:number].count(script))
        user, outcome = f"dev-{(len(scripts) - number - 1) % _USERS + 1}", "success" if done else "failure"
        session = {"session_id": session_id, "user": user, "outcome": outcome, "messages": agent.messages}
        lines.append(json.dumps(session, separators=(",", ":")) + "\n")
    print(f"Wrote {len(lines)} sessions, {SAMPLES.write_text(''.join(lines)):,} bytes, to {SAMPLES}")


if __name__ == "__main__":
    main()
