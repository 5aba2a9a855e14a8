"""What is a user's own reaches no other user."""

import random
import string

import pytest
from msgspec.structs import replace

from tests.pipeline.harness import learn, settled
from tests.sessions import MISSING_MODULE, RECOVERY, shell, tool
from tests.trust.served import USUAL, others, reaching_agents
from warmstart.choosing.prompts import short_hash, word_hash
from warmstart_worker.index.views import read_view

STUCK = shell("npm test", "Error: missing lock file", 1)
# Each `@` is one of the user's own words.
PLACES = [
    [shell("@ check")],
    [shell("@", "bash: @: command not found", 127)],
    [shell("pytest --@ -k @ tests/@.py")],
    [shell("cd @ && @_HOME=@ make test-@")],
    [shell("python app.py", MISSING_MODULE.replace("pytz", "@"), 1), shell("pip install @"), shell("python app.py")],
    [RECOVERY[0], shell("pip install @"), RECOVERY[2]],
    [STUCK, shell("npm run build-@"), shell("npm test")],
    [STUCK, shell("npm test --@=@")],
    [tool("get_@")],
    [("read_file", {"path": "@.py", "@": "@"}, '{"@": "@"}')],
    [("get_order", {"@_id": "1"}, "Error: @ cannot be found"), ("get_order", {"@_id": "1", "@": "@"}, "{}")],
    [("get_order", {"id": "1"}, "Error: not signed in"), tool("login_@"), tool("get_order")],
    [("get_order", {"state": "x"}, "Error: invalid state"), ("get_order", {"state": "@"}, "{}")],
]


def prompt_words_in(space):
    view = read_view(space)
    return view.forecasts.index.words.keys() | view.cues.index.words.keys()


def with_words(value, draw, words):
    if isinstance(value, str):
        return "".join(draw.choice(words) if letter == "@" else letter for letter in value)
    if isinstance(value, dict):
        return dict(with_words(pair, draw, words) for pair in value.items())
    return tuple(with_words(item, draw, words) for item in value)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_one_user_sends_none_of_their_words_reaches_another(client, space, seed):
    draw = random.Random(seed)
    words = ["".join(draw.choices(string.ascii_lowercase, k=9)) for _ in range(2)]
    scripts = [[call for place in draw.sample(PLACES, 3) for call in with_words(place, draw, words)] for _ in range(4)]
    events = [*others(), *(settled(f"honest{n}", *RECOVERY, *USUAL, user=f"user{n}") for n in range(3))]
    for n in range(draw.randint(10, 60)):
        kin = (
            {"user": "one"}
            if n == 0
            else draw.choice(
                [
                    {"user": "one"},
                    {"parent_id": f"{words[0]}{draw.randrange(n)}", "user": draw.choice([None, "one", f"alias{n}"])},
                ]
            )
        )
        own = {
            "task_type": draw.choice([None, *words]),
            "host": draw.choice(words),
            "project": draw.choice([None, *words]),
        }
        prompt = draw.choice(["Fix the failing test", f"Fix the failing test for {words[0]} {words[1]}"])
        event = settled(f"{words[0]}{n}", *draw.choice(scripts), *USUAL, prompt=prompt, outcome="success", **kin, **own)
        if draw.random() < 0.3:  # a fork, whose calls have the ids of the original
            event = replace(event, calls=tuple(replace(one, id=f"toolu_01Xq7LmAb{one.id}") for one in event.calls))
        events.append(event)
    draw.shuffle(events)
    learn(space, *events)
    failures = [call for place in PLACES for call in with_words(place, draw, ["other"])]
    shown = reaching_agents(client, space, failures=failures)
    assert "pytest" in shown
    assert [word for word in words if word in shown] == []
    assert not {short_hash(word_hash(word)) for word in words} & prompt_words_in(space)


@pytest.mark.parametrize(
    ("prompt", "calls", "word"),
    [
        (
            "Sign in, my password is marmot42x",
            [shell("marmot42x", "bash: marmot42x: command not found", 127)],
            "marmot",
        ),
        ("Set up lindqvist-notes", [shell("pip install lindqvist-notes"), shell("lindqvist-notes check")], "lindqvist"),
        ("Test it for Lindqvist", [shell("pytest --lindqvist")], "lindqvist"),
        ("Find Lindqvist's order", [("get_order", {"lindqvist_id": "1"}, "{}")], "lindqvist"),
        ("Look at the ticket", [tool("get_ticket_48213")], "48213"),
    ],
    ids=["a password as a command", "a package", "a flag", "an argument", "a tool"],
)
def test_what_a_user_supplied_is_not_served_even_from_three_sessions(client, space, prompt, calls, word):
    learn(space, *(settled(f"s{n}", *USUAL) for n in range(3)))
    learn(space, *(settled(f"t{n}", *calls, *USUAL, prompt=prompt) for n in range(4)))
    like_it = prompt.lower().replace(word, "other")
    assert word not in reaching_agents(client, space, [like_it], [("bash", {}, "bash: other: command not found")])


def test_the_view_has_only_those_words_of_prompts_that_three_witnesses_share(space):
    names = ["Lindqvist", "Abernathy", "Okonkwo", "Vasquez"]
    learn(space, *(settled(name, *USUAL, prompt=f"Refund the parcel of {name}", user=name) for name in names))
    learn(space, *(settled(f"s{n}", tool("get_a"), prompt="Track a shipment") for n in range(3)))
    held = prompt_words_in(space)
    assert [word for word in ("refund", *map(str.lower, names)) if short_hash(word_hash(word)) in held] == ["refund"]


def test_agents_get_no_session_ids(client, space):
    learn(space, *(settled(f"tel:+1555010{n}", *RECOVERY, *USUAL) for n in range(3)))
    shown = reaching_agents(client, space, failures=RECOVERY[:1])
    assert ("pytz" in shown, "+1555" in shown) == (True, False)
