import random

import pytest

from tests.pipeline.harness import learn, settled
from tests.sessions import shell
from warmstart.choosing.prompts import prompt_words, stored_words, unpacked_words, word_hash
from warmstart_schemas.keys import VIEW_BODY
from warmstart_schemas.wire import unpack


def filler(count, seed):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(count))


ENGLISH = (
    ["Please refund my damaged order", "I want a refund for this order", "Refund the parcel, it is damaged"],
    ["Change my delivery address", "I moved, update the address", "The delivery address is wrong"],
    ("The order came damaged, can I get a refund?", "My delivery address is wrong now"),
)
CHINESE = (
    ["请给我的订单退款", "商品损坏了我要退款", "这个订单需要退款"],
    ["请修改我的收货地址", "我搬家了要更新地址", "收货地址写错了"],
    ("请给我的这个订单退款", "请帮忙修改我的收货地址"),
)
RUSSIAN = (
    ["Верните деньги за заказ", "Хочу вернуть деньги", "Заказ сломан, верните деньги"],
    ["Измените адрес доставки", "Новый адрес", "Адрес доставки неверный"],
    ("ВЕРНИТЕ ДЕНЬГИ", "Поменяйте адрес доставки"),
)


REFUND, MOVE, LOOK_UP = "python tools/ledger.py", "npm run addresses", "./bin/customers --all"


def calls_of(template):
    return [step.label for step in template.steps]


@pytest.mark.parametrize("language", [ENGLISH, CHINESE, RUSSIAN])
@pytest.mark.parametrize(
    "frame",
    ["{}", f"{filler(400, 1)}\n{{}}\n{filler(200, 2)}", f"{filler(30_000, 3)}\n{{}}", f"{{}}\n{filler(30_000, 4)}"],
    ids=["bare", "in boilerplate", "after a very long text", "before a very long text"],
)
def test_the_template_follows_the_task_in_the_prompt(client, space, language, frame):
    refunds, moves, (refund, move) = language
    learn(
        space,
        *(settled(f"r{n}", shell(REFUND), prompt=frame.format(one), user="ada") for n, one in enumerate(refunds)),
        *(settled(f"m{n}", shell(MOVE), prompt=frame.format(one), user="ada") for n, one in enumerate(moves)),
    )
    assert calls_of(client.preview(prompt=frame.format(refund), user="ada").template) == [REFUND]
    assert calls_of(client.preview(prompt=frame.format(move), user="ada").template) == [MOVE]


def test_the_consensus_beats_an_odd_nearest_neighbour(client, space):
    learn(
        space,
        settled("odd", shell(LOOK_UP), prompt="refund my damaged order"),
        *(settled(f"r{n}", shell(REFUND), prompt=f"refund my damaged order {n}0") for n in range(6)),
        *(settled(f"m{n}", shell(LOOK_UP), prompt=f"who am I, number {n}1") for n in range(8)),
    )
    briefing = client.preview(prompt="refund my damaged order")
    assert (calls_of(briefing.template), "similar task" in briefing.why) == ([REFUND], True)


def test_with_nothing_similar_there_is_a_best_template_but_it_is_not_served(client, space):
    learn(
        space,
        *(settled(f"r{n}", shell(REFUND), prompt="refund it") for n in range(3)),
        *(settled(f"m{n}", shell(LOOK_UP), prompt="who am I") for n in range(6)),
    )
    assert calls_of(client.top(prompt="völlig anders")) == [LOOK_UP]
    briefing = client.preview(prompt="völlig anders")
    assert (briefing.template, "No template is of a similar task" in briefing.why) == (None, True)


def test_the_shared_view_holds_no_prompt(space):
    learn(space, settled("s", shell(REFUND), prompt="zebra quartz", user="ada"))
    assert "zebra" not in str(unpack(space.server.hget(space.keys.view, VIEW_BODY), object))


def test_a_stored_prompt_is_bounded():
    assert 2048 <= len(stored_words(prompt_words(filler(100_000, 5)))) <= 3072


def test_tasks_of_different_lengths_mostly_keep_the_same_words_of_their_boilerplate():
    def kept(task, seed):
        stored = unpacked_words(stored_words([*task, *filler(1500, seed).split()]))
        assert set(map(word_hash, task)) <= set(stored)
        return set(stored) - set(map(word_hash, task))

    assert sum(kept(["refund"], seed) == kept(["change", "address"], seed) for seed in range(100)) >= 90
