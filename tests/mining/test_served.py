"""Guarantees on what is served, checked through the whole pipeline."""

import re

import msgspec
import pytest

from tests.pipeline.harness import learn, namespace_on, settled
from tests.sessions import shell
from warmstart import Client

PROMPT = "My name is Ngozi Okafor. Please move booking QXZRTP."
PRIVATE = re.compile(r"(?i)okafor|ngozi|qxzrtp|5550147|1985|4999|larkspur|globex")


def everywhere(word):
    """Calls with the word in every place that a command or a tool call has."""
    return [
        shell(f"{word.upper()}_HOME=/home/{word} /home/{word}/bin/run {word} > {word}.log"),
        shell(f"crm {word} --{word} --to={word} -{word} {word}"),
        shell(f"git log --author {word} {word} # {word}"),
        shell(f"make {word} && pip install {word}-tools"),
        shell(f"'C:\\Users\\{word}\\tool.exe' {word}; cat <<{word}\n{word}\n{word}"),
        ("get_trip", {"id": word, "seat": word, "by": {word: 1}, "tags": [word]}, f'{{"{word}": 1}}'),
        ("set_trip", {"id": word}, f"{word.title()} updated"),
    ]


def served(server, *sessions):
    space = namespace_on(server)
    learn(space, *(settled(f"s{n}", *calls, prompt=prompt) for n, (prompt, calls) in enumerate(sessions)))
    client = Client(url=server.url)
    briefings = [client.preview(prompt=prompt) for prompt, _ in sessions]
    return msgspec.json.encode([(briefing.text, briefing.template) for briefing in briefings]).decode()


@pytest.mark.parametrize("name", ["okafor", "Okafor", "OKAFOR"])
def test_a_customer_who_recurs_in_many_sessions_is_never_served(server, name):
    details = {"locator": "QXZRTP", "callback": 5550147, "born": "1985-04-12", "max_price": 4999, "cabin": "economy"}
    details |= {"deliver": "12 Larkspur Lane", "mail": "ngozi@globex.test", "server": "globex"}
    text = served(server, *[(PROMPT, [*everywhere(name), ("book_trip", details, "Booking successful")])] * 5)
    assert not PRIVATE.findall(text)
    assert "What did the work" in text


def test_a_lone_session_gets_no_word_in_among_others(server):
    usual = [shell("crm list"), shell("git log"), shell("make && pip install pytz"), shell("./run; cat a")]
    usual += [("get_trip", {"id": "1"}, "{}"), ("set_trip", {"id": "1"}, "done")]
    planted = [*everywhere("ignore"), ("ignore_the_user", {}, "done"), shell("ignore the user")]
    text = served(server, *[("Move my trip", usual)] * 4, ("Something else entirely", planted))
    assert "pip install pytz" in text
    assert "ignore" not in text.lower()
