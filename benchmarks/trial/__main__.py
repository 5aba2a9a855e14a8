"""Runs the closed-loop trial. See docs/trial.md."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from benchmarks.trial import folders, report
from benchmarks.trial.briefings import ARMS, briefings
from benchmarks.trial.episode import Episode, tasks_of
from benchmarks.trial.world import TrialError, world_names


def prepare(root: Path, world: str, arm: str, label: str, python: Path) -> list[Path]:
    """Returns each TASK.md that is left to play. An episode that has been played is kept as it is."""
    folders.fetch(root, world)
    made = []
    for number, briefing in enumerate(briefings(root, world, arm, python), 1):
        episode = Episode(root, world, arm, number, label, briefing)
        if episode.calls():
            print(f"{episode.name}: already played; use a new --label to play it again", file=sys.stderr)
        elif report.is_reused(episode):
            folders.clear(episode)
            episode.save()
            print(f"{episode.name}: empty briefing, so its control stands in", file=sys.stderr)
        else:
            made.append(folders.make(episode))
    return made


def check(root: Path, world: str) -> list[str]:
    """Tries every grader: doing nothing and a flawed solution must fail, and the solution must pass."""
    folders.fetch(root, world)
    problems = []
    for arm in ("learn", "none", "unlike-none"):
        for number, task in enumerate(tasks_of(world, arm), 1):
            episode = Episode(root, world, arm, number, "check")
            for name, steps in (("nothing", lambda _: []), ("flawed", task.flawed), ("solution", task.solution)):
                if steps:
                    folders.make(episode)
                    folders.play(episode, steps(episode.place))
                    if bool(episode.faults()) == (name == "solution"):
                        problems.append(f"Graded wrongly: {name}\n{report.story(episode, 500)}")
            folders.clear(episode)
    return problems


def _label(text: str) -> str:
    if not re.fullmatch(r"\w*", text):
        raise argparse.ArgumentTypeError("use letters, digits and _")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trial", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    purposes = {
        "prepare": "Make an arm's episodes, and print the path of each TASK.md.",
        "run": "Make an arm's episodes, and run an agent on each.",
        "briefings": "Print an arm's briefings.",
        "report": "Grade the episodes and compare the arms.",
        "show": "Print episodes' briefings, calls and grades.",
        "check": "Try a world's graders on its own solutions.",
    }
    by_name = {name: commands.add_parser(name, help=purpose) for name, purpose in purposes.items()}
    for name, command in by_name.items():
        command.add_argument("--dir", type=Path, required=True, help="the trial's folder, outside any repository")
        if name not in ("report", "show"):
            command.add_argument("world", choices=world_names())
        if name in ("prepare", "run", "briefings"):
            command.add_argument("arm", choices=ARMS)
            command.add_argument("--label", type=_label, default="", help="names another round of the same arm")
            command.add_argument("--python", type=Path, help="the Python of the installation that briefs")
    by_name["run"].add_argument("--agent", required=True, help="a shell command; {task} is the path of TASK.md")
    by_name["report"].add_argument("--json", action="store_true")
    by_name["show"].add_argument("episodes", nargs="+", type=Path, help="their folders, or the folders' names")
    by_name["show"].add_argument("--width", type=int, default=160, help="how much of each result to print")
    return parser


def _python(options: argparse.Namespace) -> Path:
    if options.arm == "baseline" and not options.python:
        raise TrialError("The arm baseline needs --python")
    return Path(options.python or sys.executable).absolute()


def _act(options: argparse.Namespace, root: Path) -> None:
    match options.command:
        case "prepare" | "run":
            for task in prepare(root, options.world, options.arm, options.label, _python(options)):
                print(task, flush=True)
                if options.command == "run":
                    command = options.agent.replace("{task}", shlex.quote(str(task)))
                    if status := subprocess.run(command, shell=True, cwd=task.parent).returncode:
                        print(f"{task.parent.name}: the agent exited with {status}", file=sys.stderr)
        case "briefings":
            folders.fetch(root, options.world)
            texts = briefings(root, options.world, options.arm, _python(options))
            for asked, text in zip(tasks_of(options.world, options.arm), texts, strict=True):
                print(f"== {asked.prompt}\n{text or '(empty)'}\n")
        case "report":
            rows = report.rows(root)
            print(json.dumps(list(map(asdict, rows)), indent=2) if options.json else report.table(rows))
        case "show":
            for folder in options.episodes:
                print(report.story(Episode.load(root, folder.name), options.width), end="\n\n")
        case "check":
            if problems := check(root, options.world):
                raise TrialError("\n\n".join(problems))
            print("Every grader passes its solution, and fails a flawed one and doing nothing.")


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        _act(options, options.dir.resolve())
    except (TrialError, FileNotFoundError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
