import csv
import json
import re

import pytest

from corpora.multiwoz.database import StandardDatabase
from corpora.multiwoz.gold import Goal, Gold, GoldDialogue, GoldTurn
from corpora.multiwoz.predictions import read_predictions
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.standard import standardise
from metrics.automatic.multiwoz import score_dialogues, summarise
from metrics.automatic.richness import richness_of
from tests.inputs import DATABASE

EXACT = ("ubar", "pptod", "augpt", "damd")
DOMAINS = {"dots": "states", "soloist": "placeholders"}


@pytest.fixture(scope="module")
def published(data):
    with (data / "multiwoz-systems/published.csv").open() as file:
        return {row.pop("system"): row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def predictions(data, published):
    files = [data / f"multiwoz-systems/{name}.json" for name in published]
    return read_predictions(files, MultiWOZ(data / "multiwoz/2.1"))


@pytest.mark.parametrize("system", [*EXACT, *DOMAINS, "hdsa", "marco", "lava"])
def test_a_published_system_gets_its_published_figures(system, predictions, published):
    row = {key: float(value) for key, value in published[system].items() if key != "setting"}
    dialogues = score_dialogues(
        predictions.gold,
        predictions.turns[system],
        DOMAINS.get(system, "given"),
        may_stop_early=True,
    )
    found = summarise(dialogues.values())
    # Published with MultiWOZ 2.2's references and, for the last three, its states.
    room = 0 if system in (*EXACT, *DOMAINS) else 0.301
    rates = [round(found.inform, 1), round(found.success, 1)]
    assert rates == pytest.approx([row["inform"], row["success"]], abs=room)
    assert found.bleu == pytest.approx(row["bleu"], abs=0.5)
    assert found.combined == found.bleu + (found.inform + found.success) / 2
    richness = richness_of([text for d in dialogues.values() for text in d.responses])
    for measure in ("mean_length", "bigram_conditional_entropy", "distinct_trigrams"):
        assert getattr(richness, measure) == pytest.approx(row[measure], rel=0.01)
    assert richness.distinct_words == pytest.approx(row["distinct_words"], rel=0.02)


def test_placeholders_of_different_systems_become_one_set():
    spellings = (
        "[name] has [stars] star -s",
        "[hotel_name] has [value_count] stars",
        "[value_name] has [value_stars] Stars",
    )
    assert {standardise(text) for text in spellings} == {"NAME has COUNT stars"}
    assert standardise("[train_id], [value_id] or [hotel_id]") == "TRAINID, TRAINID or ID"


def test_our_own_placeholders_score_like_anyone_elses(data, predictions):
    names = {"name": "hotel_name", "id": "train_id", "phone": "restaurant_phone"}
    raw = json.loads((data / "multiwoz-systems/augpt.json").read_text())
    theirs = {
        f"{name.upper()}-{n}": turn["response"]
        for name in list(raw)[:100]
        for n, turn in enumerate(raw[name], 1)
    }
    ours = {
        item: re.sub(r"\[(name|id|phone)\]", lambda m: f"[{names[m[1]]}]", text)
        for item, text in theirs.items()
    }
    assert "[train_id]" in "".join(ours.values())
    first, second = (score_dialogues(predictions.gold, texts).values() for texts in (theirs, ours))
    assert summarise(first) == summarise(second)
    del ours[next(iter(ours))]
    assert len(score_dialogues(predictions.gold, ours)) == 99


@pytest.mark.parametrize(
    ("area", "replies", "expected"),
    [
        # inform, success, completion, book rate, and precision and recall of the details
        ("north", ["[name], on [phone].", "It is [ref]."], (100, 100, 100, 100, 100, 100)),
        ("centre", ["[name], on [phone].", "It is [ref]."], (0, 0, 100, 0, 100, 100)),
        ("north", ["[name], [phone], [address], [ref].", "Bye."], (100, 0, 0, 0, 50, 100)),
        ("north", ["Which day?", "It is [ref]."], (0, 0, 0, 100, None, 0)),
    ],
)
def test_the_rates_on_one_dialogue(area, replies, expected):
    goal = Goal({"food": "thai", "area": "north"}, frozenset({"PHONE"}), books=True)
    turns = [
        GoldTurn("Yes.", {"restaurant": {"semi": {"food": "thai", "area": area}, "book": book}})
        for book in ({"booked": []}, {"booked": [{"reference": "KWHZBQRT"}]})
    ]
    dialogues = {"D": GoldDialogue({"restaurant": goal}, turns)}
    gold = Gold("test", "spans", dialogues, StandardDatabase(DATABASE))
    found = summarise(
        score_dialogues(gold, dict(zip(["D-1", "D-2"], replies, strict=True))).values()
    )
    rates = (found.inform, found.success, found.completion, found.book_rate)
    assert (*rates, found.inform_precision, found.inform_recall) == expected
