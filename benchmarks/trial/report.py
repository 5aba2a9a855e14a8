"""Grades episodes, and compares each arm with its control on the same tasks."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.trial.briefings import ARMS, UNBRIEFED
from benchmarks.trial.episode import Episode


@dataclass(frozen=True)
class Row:
    world: str
    arm: str
    label: str
    episodes: int
    solved: int
    calls: float | None
    tokens: float | None
    calls_change: float | None  # as a share of the control's
    tokens_change: float | None
    unplayed: int
    reused: int  # episodes with an empty briefing, for which the control's stand in
    strayed: list[str]  # episodes whose calls reached the records or another episode


def tokens(episode: Episode) -> float:
    texts = [f"{''.join(map(str, call.arguments.values()))}{call.result}{call.reply}" for call in episode.calls()]
    return len(episode.briefing + "".join(texts)) / 4


def is_reused(episode: Episode) -> bool:
    return episode.arm not in UNBRIEFED and not episode.briefing


def rows(root: Path) -> list[Row]:
    arms = defaultdict(list)
    for episode in Episode.load_all(root):
        if episode.arm in ARMS:
            arms[episode.world, ARMS.index(episode.arm), episode.label].append(episode)
    return [_row(arms[key]) for key in sorted(arms)]


def table(found: list[Row]) -> str:
    lines = ["| World | Arm | Episodes | Calls | Tokens | Solved | Change in calls | in tokens | Notes |"]
    lines.append("|---|---|--:|--:|--:|--:|--:|--:|---|")
    for row in found:
        notes = {"not played": row.unplayed, "empty briefing, control reused": row.reused}
        notes_text = [f"{note}: {count}" for note, count in notes.items() if count]
        cells = (
            row.world,
            f"{row.arm} {row.label}".strip(),
            str(row.episodes),
            _shown(row.calls, ".2f"),
            _shown(row.tokens, ",.0f"),
            str(row.solved),
            _shown(row.calls_change, "+.0%"),
            _shown(row.tokens_change, "+.0%"),
            "; ".join(notes_text + [f"{name} strayed" for name in row.strayed]),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def story(episode: Episode, width: int) -> str:
    """The briefing, calls and grade, with each result cut to `width` characters."""
    lines = [f"== {episode.name}", episode.briefing or "(no briefing)", f"USER: {episode.task.prompt}"]
    calls = episode.calls()
    for number, call in enumerate(calls, 1):
        values = list(call.arguments.values())
        lines.append(f"{number}. {call.tool}: {values[0] if len(values) == 1 else json.dumps(call.arguments)}")
        lines.append(f"   {'ERROR' if call.is_error else '->'} [{len(call.result)}] {call.result[:width]!r}")
        if call.reply:
            lines.append(f"USER: {call.reply}")
    grade = ("; ".join(episode.faults()) or "solved") if calls else "not played"
    return "\n".join([*lines, f"{len(calls)} calls, {tokens(episode):,.0f} tokens: {grade}"])


def _control(episode: Episode) -> Episode:
    return Episode(episode.root, episode.world, "unlike-none" if "unlike" in episode.arm else "none", episode.number)


def _row(episodes: list[Episode]) -> Row:
    first = episodes[0]
    standing = [_control(episode) if is_reused(episode) else episode for episode in episodes]
    played = [episode for episode in standing if episode.calls()]
    is_compared = first.arm != "learn" and first != _control(first)
    paired = [episode for episode in played if is_compared and _control(episode).calls()]
    controls = list(map(_control, paired))
    return Row(
        first.world,
        first.arm,
        first.label,
        episodes=len(played),
        solved=sum(not episode.faults() for episode in played),
        calls=_mean_calls(played) if played else None,
        tokens=mean(map(tokens, played)) if played else None,
        calls_change=_mean_calls(paired) / _mean_calls(controls) - 1 if paired else None,
        tokens_change=sum(map(tokens, paired)) / sum(map(tokens, controls)) - 1 if paired else None,
        unplayed=len(episodes) - len(played),
        reused=sum(map(is_reused, episodes)),
        strayed=[episode.name for episode in played if _strayed(episode)],
    )


def _mean_calls(episodes: list[Episode]) -> float:
    return mean(len(episode.calls()) for episode in episodes)


def _strayed(episode: Episode) -> bool:
    """The shell is no sandbox, so say if an agent worked in another episode's folder or saw the records."""
    text = json.dumps([(call.arguments, call.result) for call in episode.calls() if not call.is_error])
    others = (f"{folder.name}/" for folder in episode.root.iterdir() if folder.name not in (episode.name, ".material"))
    return any(f"/{other}" in text for other in others)


def _shown(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)
