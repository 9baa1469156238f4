import pytest

from corpora.errors import InputError
from corpora.items import Item
from tests.metrics.scored import by_reply, by_system, items_from, scoring_of

DOCUMENT = "Trains leave hourly. Bikes travel free, but dogs need a ticket."  # 11 words


def tracked(gold, **predictions):
    """One item for each gold grounding. A system gives a prediction for each."""
    return [
        Item(
            str(n),
            (),
            dict.fromkeys(predictions, ""),
            grounding=own | {"predictions": {s: found[n] for s, found in predictions.items()}},
        )
        for n, own in enumerate(gold)
    ]


def values(name, items):
    found = scoring_of(items).score(name).replies
    return [found.get((item.id, "a")) for item in items]


def test_coverage_counts_each_word_of_each_document_once():
    spans = ["Bikes travel free", "travel free, but dogs", "not in it"]
    items = items_from(spans, fact=DOCUMENT)
    items.append(
        Item(
            "other",
            (),
            {"a": "reply"},
            grounding={"fact": "One two three.", "predictions": {"a": {"span": "two"}}},
        )
    )
    score = scoring_of(items).score("span_coverage").systems["a"]
    assert (score.value, score.missing) == (pytest.approx(100 * (5 + 1) / (11 + 3)), 1)


def test_span_match_follows_squad():
    pairs = [
        ("The dog's ticket.", ["dogs ticket"]),
        ("bikes travel for free", ["no", "bikes travel free"]),
        ("", ["bikes"]),
    ]
    assert by_reply("span_exact_match", pairs) == [100, 0, 0]
    assert by_reply("span_f1", pairs) == pytest.approx([100, 200 * 3 / 7, 0])
    assert by_reply("span_bigram_f1", pairs) == pytest.approx([100, 200 * 1 / 5, 0])
    given = tracked([{"span": ["x", "Bikes"]}], a=[{"span": "bikes"}])
    assert values("span_exact_match", given) == [100]


def test_pronouns_are_counted_by_reply_and_pooled_by_system():
    pairs = [
        ("Did he give it to her?", ["Did he give him it?", "Who gave the book?"]),  # 2 of 3 and 3
        ("Where was Ann?", ["Where was she?"]),
        ("Why?", ["How?"]),
    ]
    assert by_reply("pronoun_precision", pairs) == [pytest.approx(200 / 3), None, None]
    assert by_reply("pronoun_recall", pairs) == [pytest.approx(200 / 3), 0, None]
    pooled = [by_system(f"pronoun_{part}", pairs) for part in ("precision", "recall", "f1")]
    assert pooled == pytest.approx([200 / 3, 50, 400 / 7])
    assert by_system("pronoun_f1", [("请问前台", ["他在前台"])]) is None


def test_intents_and_requested_slots():
    gold = [
        {"intent": "FindEvents", "requested": ["date", "price"]},
        {"intent": "NONE", "requested": []},
        {"intent": "BuyTickets", "requested": []},
    ]
    given = [
        {"intent": "find_events", "requested": ["Date"]},
        {"intent": "", "requested": []},
        {"intent": "FindEvents", "requested": ["date"]},
    ]
    assert values("intent_accuracy", tracked(gold, a=given)) == [100, 100, 0]
    assert values("requested_slot_f1", tracked(gold, a=given)) == [pytest.approx(200 / 3), None, 0]


@pytest.mark.parametrize(
    ("state", "right"),
    [
        ({"hotel": {"type": "Guest house", "book people": 2}, "taxi": {}}, True),
        ({"hotel": {"type": "b&b", "people": "2", "area": "not mentioned"}}, True),
        ({"hotel": {"type": "guesthouse", "people": "\uff12"}}, True),
        ({"hotel": {"type": "guesthouse"}}, False),
        ({"hotel": {"type": "guesthouse", "people": "2", "area": "dontcare"}}, False),
        ({"hotel": {"type": "hotel", "people": "2"}}, False),
        ({"train": {"type": "guesthouse", "people": "2"}}, False),
    ],
)
def test_the_joint_goal_needs_every_slot_and_no_other(state, right):
    gold = {
        "belief": {"hotel": {"type": "guesthouse", "people": "2"}},
        "state": {"hotel": {"hotel-type": ["guesthouse", "B & B"]}},
    }
    assert values("joint_goal_accuracy", tracked([gold], a=[{"state": state}])) == [100 * right]


def test_zero_shot_coverage_is_a_share_of_the_full_systems_accuracy():
    right, wrong = {"state": {"bus": {"to": "Ely"}}}, {"state": {}}
    gold = [{"belief": right["state"]}] * 5
    items = tracked(gold, a=[right] + [wrong] * 4, full=[wrong] + [right] * 4)
    found = scoring_of(items, full_system="full").score("zero_shot_coverage").systems
    assert {system: score.value for system, score in found.items()} == {"a": 25, "full": 100}
    with pytest.raises(InputError, match="no system with predicted states is named ful"):
        scoring_of(items, full_system="ful").score("zero_shot_coverage")
