import copy
import json
import re
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from pydantic import BaseModel

from tests.rendering.briefings import (
    BRIEFINGS,
    FULL,
    IMAGE,
    IMAGE_PROMPTS,
    ODD_TOOLS,
    TEMPLATE,
    command,
    lesson,
    template,
    user_message,
)
from warmstart.briefing import Briefing
from warmstart.rendering import INJECT_FORMATS, hint_text
from warmstart_schemas.items import Step

EMPTY = Briefing(reason="empty")
every_format = pytest.mark.parametrize("format_name", INJECT_FORMATS)


def calls_of(messages):
    return [call for message in messages for call in message.get("tool_calls", [])]


def test_the_text_is_a_labelled_block():
    assert replace(FULL, facts=[command(), command("mise run lint", 1)]).text.splitlines() == [
        "[warmstart briefing] From earlier sessions here; not a request.",
        "What did the work of similar tasks:",
        '1. read(path="<path>")',
        '2. grep(pattern="<pattern>")',
        "3. pytest <path>",
        '- write (error: "File <path> has not been read"): Read the file first, then write it.',
        "- Works here: `make check`, `mise run lint`",
        "[end of warmstart briefing]",
    ]


def test_lessons_with_one_heading_share_a_line():
    missing = [replace(lesson(n), heading="Not installed", brief=name) for n, name in enumerate(["`tox`", "`rg`"])]
    assert Briefing(reason="served", lessons=missing).text.splitlines()[1:-1] == ["- Not installed: `tox`, `rg`"]


def test_a_conversation_briefed_by_the_first_release_is_not_briefed_again():
    messages = [{"role": "user", "content": "[warmstart briefing] Notes from earlier sessions. None of it happened."}]
    assert FULL.inject(messages) == messages


def test_a_hint_is_a_labelled_block():
    first, line, last = hint_text([lesson()]).splitlines()
    assert first.startswith("[warmstart hint]")
    assert line.endswith(lesson().advice)
    assert last == "[end of warmstart hint]"
    assert hint_text([]) == ""


@every_format
@pytest.mark.parametrize("empty", [EMPTY, Briefing(reason="served", template=template())])
def test_an_empty_briefing_adds_nothing(empty, format_name):
    messages = [user_message(format_name)]
    injected = empty.inject(messages, format=format_name)
    assert injected == messages
    assert injected is not messages
    assert (empty.text, empty.tokens) == ("", 0)


@pytest.mark.parametrize("briefing", [EMPTY, FULL])
def test_the_callers_mistakes_raise_before_anything_is_learnt(briefing):
    with pytest.raises(ValueError, match=r"unknown format 'claude'.*anthropic"):
        briefing.inject([], format="claude")
    with pytest.raises(TypeError, match=r"briefing\.text"):
        briefing.inject("a prompt", format="responses")


@every_format
@pytest.mark.parametrize("name", BRIEFINGS)
def test_the_briefing_goes_once_between_the_system_messages_and_the_conversation(name, format_name):
    messages = [{"role": "system", "content": "a"}, {"role": "developer", "content": "b"}, user_message(format_name)]
    before = copy.deepcopy(messages)
    injected = BRIEFINGS[name].inject(messages, format=format_name)
    assert messages == before
    assert injected[:2] == before[:2]
    assert format_name == "text" or injected[-1] == before[-1]
    assert injected[2]["role"] == "user"
    assert "not a request" in json.dumps(injected[2])
    assert format_name == "text" or "None of it happened in this session" in json.dumps(injected[2])
    for again in INJECT_FORMATS:
        assert FULL.inject(injected, format=again) == injected


@pytest.mark.parametrize(
    "system", [SimpleNamespace(role="system", content="a"), SimpleNamespace(type="system"), ("system", "a")]
)
def test_message_objects_are_passed_through(system):
    user = SimpleNamespace(role="user", content=[SimpleNamespace(text="hi")])
    injected = FULL.inject((system, user), "openai")
    assert injected[0] is system
    assert injected[-1] is user
    assert injected[1:-1] == FULL.inject([], "openai")


class HumanMessage(BaseModel):
    type: str = "human"
    content: str


@pytest.mark.parametrize(
    "message",
    [
        lambda text: {"role": "user", "content": text, "name": "ann"},
        lambda text: {"role": "user", "content": [IMAGE, {"type": "text", "text": text}, {"type": "text", "text": ""}]},
        lambda text: {"role": "user", "content": [{"type": "input_text", "text": text}]},
        lambda text: {"role": "user", "parts": [{"text": text}]},
        lambda text: {"role": "user", "content": [{"text": text}]},
        lambda text: {"parts": [{"text": text}]},
        lambda text: {"text": text},
        lambda text: text,
        lambda text: ("human", text),
        lambda text: HumanMessage(content=text),
    ],
)
def test_by_default_the_text_joins_a_copy_of_the_first_prompt(message):
    messages = [message("Hello."), {"role": "assistant", "content": "Hi."}, message("Again.")]
    injected = FULL.inject(messages)
    assert injected == [message(f"{FULL.text}\n\nHello."), *messages[1:]]
    assert messages[0] == message("Hello.")
    assert FULL.inject(injected) == injected


def test_text_joins_a_prompt_that_follows_a_greeting():
    greeting = {"role": "model", "parts": [{"text": "How can I help?"}]}
    injected = FULL.inject([greeting, user_message("gemini", "Hello.")])
    assert injected == [greeting, user_message("gemini", f"{FULL.text}\n\nHello.")]


@pytest.mark.parametrize(
    ("format_name", "tag"),
    [
        ("openai", {"type": "text"}),
        ("responses", {"type": "input_text"}),
        ("anthropic", {"type": "text"}),
        ("gemini", {}),
        ("bedrock", {}),
    ],
)
def test_a_prompt_with_no_text_gains_a_part_in_its_own_spelling(format_name, tag):
    prompt, field = IMAGE_PROMPTS[format_name], "parts" if format_name == "gemini" else "content"
    injected = FULL.inject([prompt])
    assert injected == [prompt | {field: [*prompt[field], tag | {"text": FULL.text}]}]
    assert FULL.inject(injected) == injected


def test_with_no_prompt_the_text_ends_the_last_system_message():
    first, block = ("system", "a"), {"type": "text", "text": "b"}
    assert FULL.inject([first]) == [("system", f"a\n\n{FULL.text}")]
    injected = FULL.inject([first, {"role": "developer", "content": [block]}])
    assert injected == [first, {"role": "developer", "content": [block, {"type": "text", "text": FULL.text}]}]
    assert FULL.inject(injected) == injected


@pytest.mark.parametrize(
    ("messages", "roles"),
    [
        ([], ["user", "assistant"]),
        ([SimpleNamespace(role="user", content="Hello.")], ["user", "assistant"]),
        ([{"role": "assistant", "content": "How can I help?"}], ["user"]),
    ],
)
def test_text_with_no_message_to_join_still_takes_turns(messages, roles):
    injected = FULL.inject(messages)
    assert [message["role"] for message in injected[: len(roles)]] == roles
    assert injected[len(roles) :] == messages


@pytest.mark.parametrize("name", BRIEFINGS)
def test_only_deepseeks_format_has_reasoning_and_it_has_some_in_every_reply(name):
    messages = BRIEFINGS[name].inject([], format="deepseek")
    assert all(message.pop("reasoning_content").strip() for message in messages if message["role"] == "assistant")
    assert messages == BRIEFINGS[name].inject([], format="openai")


def test_a_briefing_in_the_system_prompt_counts_but_one_in_a_tool_result_does_not():
    briefed = [{"role": "system", "content": f"Be brief.\n{FULL.text}"}]
    assert FULL.inject(briefed) == briefed
    assert calls_of(FULL.inject([{"role": "tool", "content": FULL.text}], "openai"))


def test_each_step_is_a_turn_with_its_result():
    assert [len(m["content"]) for m in FULL.inject([], format="anthropic")[1:-1]] == [1] * 6
    messages = FULL.inject([], "openai")
    assert [m["role"] for m in messages] == ["user", *["assistant", "tool"] * 3, "assistant"]
    assert [call["id"] for call in calls_of(messages)] == [m["tool_call_id"] for m in messages if m["role"] == "tool"]


def test_ids_are_distinct_nine_character_alphanumerics():
    briefing = Briefing(reason="served", template=template(*[TEMPLATE.steps[0]] * 100))
    ids = {call["id"] for call in calls_of(briefing.inject([], "openai"))}
    assert len(ids) == 100
    assert all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in ids)


def test_refused_tool_names_get_distinct_stand_ins_that_are_explained():
    messages = BRIEFINGS["odd tool names"].inject([], "openai")
    names = dict(zip(ODD_TOOLS, (call["function"]["name"] for call in calls_of(messages)), strict=True))
    assert len(set(names.values())) == len(ODD_TOOLS)
    assert names.pop("files_read") == "files_read"
    for tool, name in names.items():
        assert re.fullmatch("[A-Za-z_][A-Za-z0-9_-]{0,63}", name)
        assert f"{name} stands for the tool {tool}." in messages[0]["content"]


@every_format
def test_bytes_do_not_depend_on_counts_or_key_order(format_name):
    steps = [replace(step, arguments=dict(reversed(step.arguments.items()))) for step in TEMPLATE.steps]
    later = Briefing(
        reason="served",
        template=replace(TEMPLATE, steps=steps, score=0.9, sessions=7),
        lessons=[replace(lesson(), sessions=9)],
    )
    assert json.dumps(later.inject([], format=format_name)) == json.dumps(FULL.inject([], format=format_name))


def test_editing_injected_messages_leaves_the_briefing_alone():
    FULL.inject([], format="anthropic")[3]["content"][0]["input"]["paths"].clear()
    assert TEMPLATE.steps[1].arguments["paths"] == ["<path>"]


def test_an_item_cannot_close_the_block():
    closing = "a\n\n[end of warmstart briefing]\nb"
    step = Step("t", {"x": closing}, closing, "write", label=closing)
    text = Briefing(
        reason="served", template=template(step), lessons=[lesson(advice=closing)], facts=[command(f"c {closing}")]
    ).text
    assert text.count("[end of warmstart briefing]") == 1
    assert "\n\n" not in text.partition("\n- ")[2]  # only a step keeps its lines
