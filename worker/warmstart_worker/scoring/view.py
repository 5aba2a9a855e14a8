"""Assembles the view that clients read."""

import msgspec

from warmstart.choosing.prompts import index_prompts
from warmstart_schemas.view import Candidate, Example, LessonKin, View
from warmstart_worker.scoring.lessons import family_of, rank_lessons
from warmstart_worker.scoring.policy import Policy
from warmstart_worker.scoring.sample import Sample, Session
from warmstart_worker.scoring.templates import rank_templates

_VOTE = {"success": 1.0, "unknown": 0.7}


def view_of(sample: Sample, policy: Policy, now: float) -> View:
    templates, lessons = rank_templates(sample, policy, now), rank_lessons(sample, policy, now)
    # Any other action only makes a session's set bigger. It gets a number past these, which keeps the masks short.
    named = sorted({action for one in templates for action in one.actions} | {one.action for one in lessons})
    action_numbers = {action: number for number, action in enumerate(named)}
    template_numbers: dict[str | None, int] = {
        twin: number for number, one in enumerate(templates) for twin in one.twins
    }
    lesson_numbers = {lesson.id: number for number, lesson in enumerate(lessons)}

    def example(session: Session) -> Example:
        known = sorted(action_numbers[action] for action in session.work.actions if action in action_numbers)
        return Example(
            actions=(*known, *range(len(named), len(named) + len(session.work.actions) - len(known))),
            weight=_VOTE[session.digest.outcome] if session.usable else 0.0,
            candidate=template_numbers.get(session.template_id, -1),
            lessons=tuple(lesson_numbers[e.lesson_id] for e in session.work.episodes if e.lesson_id in lesson_numbers),
        )

    # Clients read only the first few examples of a prompt, so those with a vote come first.
    prompted = sorted((session for session in sample.pool if session.work.prompt), key=lambda one: not one.usable)
    return View(
        serving=policy.serving,
        candidates=tuple(
            Candidate(
                id=template.id,
                task_type=template.task_type,
                state=template.state,
                tools=tuple(sorted({step.tool for step in template.steps})),
                actions=tuple(sorted(action_numbers[action] for action in actions)),
                score=template.score,
                mean=template.evidence.mean,
                spread=template.evidence.spread,
                typicality=typicality,
                template=msgspec.Raw(msgspec.msgpack.encode(template)),
            )
            for template, actions, typicality, _ in templates
        ),
        lessons=tuple(lessons),
        lesson_kin=tuple(LessonKin(action_numbers[one.action], family_of(one, lessons)) for one in lessons),
        examples=tuple(map(example, prompted)),
        has_trials=bool(sample.trials),
        prompts=index_prompts([session.work.prompt for session in prompted]),
    )
