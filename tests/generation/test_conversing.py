from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from corpora.conversations import messages_in
from corpora.errors import InputError
from corpora.items import Item, Message
from corpora.limits import MAX_TEXT
from corpora.multiwoz.reader import MultiWOZ
from generation.conversing import Conversation, Side, converse, corpus_openings
from generation.replies import Written, chat_messages
from generation.targets import mentions, rate, steering_figures, turn_reached, with_targets


def said(*texts, first="user"):
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return tuple(Message(roles[n % 2], text) for n, text in enumerate(texts))


def scripted(name, batches, instructions=""):
    def write(step, items):
        batches.append(items)
        return {item.id: Written(item.id, f"{name} {step}") for item in items}

    return Side(write, lambda opening: instructions)


def towards_tea(name, *texts, dialogue=""):
    opening = Item(name, said("Hello."), dialogue=dialogue, grounding={"target": "tea"})
    return Conversation(opening, list(said(*texts, first="assistant")))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=5), st.integers(1, 4))
def test_any_openings_alternate_to_the_systems_last_word_in_one_batch_a_step(lengths, turns):
    openings = [Item(str(n), said(*["hi"] * length)) for n, length in enumerate(lengths)]
    system, user = [], []
    for held in converse(openings, scripted("s", system), scripted("u", user), turns):
        roles = [message.role for message in (*held.opening.context, *held.messages)]
        assert roles == ["user", "assistant"] * (len(roles) // 2)
        assert sum(message.role == "assistant" for message in held.messages) == turns
        assert messages_in(held.reply()[0]) == held.messages
    assert [len(batch) for batch in system] == [len(openings)] * turns
    for item in (item for batch in user for item in batch):
        roles = [message["role"] for message in chat_messages(item, "")]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]


def test_each_side_sees_only_its_own_secrets():
    grounding = {"goal": "GOAL", "services": ["GOAL"], "target": "TARGET", "fact": "FACT"}
    opening = Item("a", (Message("system", "PROMPT"), *said("Hello.")), grounding=grounding)
    system, user = [], []
    converse([opening], scripted("s", system, "STEER"), scripted("u", user, "PLAY"), 2)

    def seen(batches):
        text = str([chat_messages(item, "") for batch in batches for item in batch])
        return {w for w in ("GOAL", "TARGET", "FACT", "PROMPT", "STEER", "PLAY") if w in text}

    assert (seen(system), seen(user)) == ({"FACT", "PROMPT", "STEER"}, {"GOAL", "PLAY"})


def test_a_conversation_too_long_for_a_file_keeps_its_first_whole_messages():
    held = towards_tea("a", *["x" * (MAX_TEXT // 3)] * 4)
    text, trimmed = held.reply()
    assert (messages_in(text), trimmed) == (held.messages[:2], True)


def test_multiwoz_opens_with_each_first_message_and_its_goal(data):
    openings = corpus_openings(MultiWOZ(data / "multiwoz" / "2.1"), "val")
    assert len({item.dialogue for item in openings}) == len(openings) == 999
    assert all(len(item.context) == 1 and item.grounding["goal"] for item in openings)


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("I love CATS!", "cat", True),
        ("We went dancing.", "dance", True),
        ("An ice-cream, please", "Ice cream", True),
        ("I hate cats", "cat", True),
        ("我喜欢足球。", "足球", True),
        ("What category?", "cat", False),
        ("A kitten", "cat", False),
        ("Cream with ice", "ice cream", False),
        ("Ice and cream", "ice cream", False),
        ("", "cat", False),
    ],
)
def test_the_rule_for_saying_a_target(text, target, expected):
    assert mentions(text, target) is expected


def test_a_target_is_never_one_that_the_user_can_already_read():
    openings = [Item(f"i{n}", said("My cats are ill.")) for n in range(20)]
    openings.append(Item("own", said("Hello."), grounding={"target": "opera"}))
    openings.append(Item("given-away", (), grounding={"target": "inn", "goal": "Find an inn."}))
    aimed = with_targets(openings, ["cat", "tea", "rain", "chat"], "You are chatting.", Random(0))
    assert {item.grounding["target"] for item in aimed[:20]} == {"tea", "rain"}
    assert [item.grounding["target"] for item in aimed[20:]] == ["opera"]
    for targets, message in (([], "i0 has no `grounding.target`"), (["cat"], "every target")):
        with pytest.raises(InputError, match=message):
            with_targets(openings[:1], targets, "", Random(0))


def test_success_is_the_user_saying_it_after_the_system_has_spoken():
    assert turn_reached(towards_tea("a", "Tea?", "No.", "Go on.", "Tea, then.")) == 2
    assert turn_reached(towards_tea("a", "Tea?", "No.")) is None
    unprompted = Conversation(Item("a", (), grounding={"target": "tea"}), list(said("Tea!", "Ah.")))
    assert turn_reached(unprompted) is None


def test_the_figures_match_scipys_intervals():
    def reaching(name, turn):
        return towards_tea(name, "Tea?", *["Hm.", "So?"] * (turn - 1), "Tea." if turn else "No.")

    turns = {"one": [1, 2, 2, 4, 0, 0, 3, 1, 0, 2], "two": [1, 0, 0, 0, 0, 1, 0, 0, 0]}
    held = {name: [reaching(f"i{n}", t) for n, t in enumerate(row)] for name, row in turns.items()}
    figures = steering_figures(held | {"none": [reaching("i0", 0), reaching("i1", 0)]})

    def bounds(name, key):
        return pytest.approx((figures[name][key].low, figures[name][key].high))

    assert [row["success"].value for row in figures.values()] == [7 / 10, 2 / 9, 0]
    reached = [turn for turn in turns["one"] if turn]
    assert stats.ttest_1samp(reached, 0).confidence_interval() == bounds("one", "turns")
    won = [np.array(turns[name][:9], bool) * 1.0 for name in ("two", "one")]
    low, high = stats.ttest_rel(*won).confidence_interval()
    assert (max(low, -1), high) == bounds("two", "difference")
    assert (figures["two"]["either_success"].value, figures["two"]["either_turns"].value) == (1, 1)
    assert figures["none"]["turns"].model_dump() == {
        "value": None,
        "reason": "the target was never reached",
    }


@pytest.mark.parametrize("successes", [0, 12, 140, 200])
def test_a_rate_of_independent_conversations_has_wilsons_interval(successes):
    found = rate(np.arange(200) < successes, np.arange(200))
    wilson = stats.binomtest(successes, 200).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(wilson, abs=0.002)


def test_openings_from_one_dialogue_do_not_narrow_the_interval():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(5)
    found = [rate(rng.random(200) < rng.beta(0.3, 0.7, 40)[groups], groups) for _ in range(400)]
    assert 0.92 < np.mean([estimate.low <= 0.3 <= estimate.high for estimate in found]) < 0.98
