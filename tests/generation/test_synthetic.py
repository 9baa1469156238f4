from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from corpora.errors import InputError
from corpora.items import Item, ItemSet, Message, System
from corpora.multiwoz.reader import MultiWOZ
from generation.extrinsic import compare
from generation.synthetic import overlapping, synthetic_turns, teachers
from tests.generation.test_conversing import said
from tests.generation.test_tables import measured

STATE = {"domain": "restaurant", "belief": {"restaurant": {"food": "thai"}}}
QUESTION = "Could you find me somewhere quiet to eat near the river tonight?"


@pytest.fixture(scope="module")
def turns(small_corpus):
    delexicalise = MultiWOZ(small_corpus).delexicalise

    def make(*items, systems=("m",), contexts=False):
        return synthetic_turns(items, systems, delexicalise, contexts=contexts)

    return make


def test_only_models_teach_unless_others_are_chosen():
    systems = {"m": System(), "original": System("reference"), "control": System("control")}
    assert teachers(ItemSet([], systems)) == ["m"]
    assert teachers(ItemSet([], systems), ["control"]) == ["control"]
    with pytest.raises(InputError, match=r"no system x \(systems: m, original, control\)"):
        teachers(ItemSet([], systems), ["x"])


def test_a_conversation_gives_a_delexicalised_turn_for_each_reply(turns):
    chat = "Assistant: Try Saffron Yard!\nUser: And a taxi?\nAssistant: Ring 01223555556."
    item = Item("a", said("Thai food?"), {"m": chat, "other": "No."}, ("Real.",), grounding=STATE)
    first, second = turns(item)
    assert (first.references, first.grounding) == (("try [restaurant_name]!",), STATE)
    assert (second.references, second.grounding) == (("ring [taxi_phone].",), {})
    assert [m.delexicalised for m in second.context[:2]] == [
        "[value_food] food?",
        *first.references,
    ]
    assert [turn.references for turn in turns(item, systems=())] == [("real.",)]


def test_placeholders_pass_through_unchanged(turns, small_corpus):
    real = MultiWOZ(small_corpus).items("train")
    assert [t.references for t in turns(*real, systems=())] == [item.references for item in real]


def test_contexts_are_learnt_only_on_request_and_once(turns):
    early = Item("a-1", said("Hello."), {"m": "Yes?"}, dialogue="a")
    late = Item("a-2", said("Hello.", "Yes?", "Food?", "Where?", "North."), {"m": ""}, dialogue="a")
    assert [turn.references[0] for turn in turns(early, late)] == ["yes?"]
    assert [t.references[0] for t in turns(early, late, contexts=True)] == ["yes?", "where?"]


def test_overlap_is_found_by_name_by_opening_and_by_exchange(turns):
    context = (
        *said("I am after a meal.", "Of course."),
        Message("user", QUESTION),
        Message("assistant", "Saffron Yard is by the water.", "[restaurant_name] is by the water."),
        Message("user", "Thanks."),
    )
    test = [
        Item("PMUL1-3", context, references=("goodbye.",), dialogue="PMUL1"),
        Item("PMUL2-1", said("I need a train."), references=("where to?",), dialogue="PMUL2"),
    ]
    known = [replace(test[1], id="SNG9-1", dialogue="SNG9")]
    synthetic = [
        Item("pmul1-3", said("New words."), {"m": "Yes."}),
        Item("x", said("Other words."), {"m": "Yes."}, dialogue="pmul2.json"),
        Item("opening", said("i am after a MEAL !"), {"m": "Something else."}),
        Item("written", said("Hi.", "Hi.", QUESTION), {"m": "Saffron Yard is by the water"}),
        Item("masked", said("Hi.", "Hi.", QUESTION), {"m": "[restaurant_name] is by the water."}),
        Item("courtesy", said("Hi.", "Hi.", "Thanks."), {"m": "Goodbye."}),
        Item("in-training-too", said("I need a train."), {"m": "Where to?"}),
    ]
    found = overlapping(turns(*synthetic), test, known)
    assert found == ["pmul1-3", "pmul2.json", "opening", "written", "masked"]


def test_differences_are_paired_over_dialogues():
    order = np.arange(1000)
    sums = {"real": order < 700, "synthetic": order < 500, "both": order < 740}
    rows = compare({key: measured(x) for key, x in sums.items()}, np.random.default_rng(0))
    gain = rows["both-real"]["inform"]
    assert (gain.value, gain.n) == pytest.approx((4, 1000))
    exact = np.array(stats.binom.interval(0.95, 1000, 0.04)) / 10
    assert (gain.low, gain.high) == pytest.approx(exact, abs=0.2)
    assert rows["synthetic-real"]["combined"].value == pytest.approx(-10)
