import gzip
import json
import re
import shutil
import zipfile
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.frames import FrameState
from corpora.items import Item, Message
from corpora.multiwoz.database import Database
from corpora.multiwoz.delexicalise import Delexicaliser
from corpora.multiwoz.files import CorpusFiles
from corpora.multiwoz.reader import MultiWOZ, belief_of
from corpora.multiwoz.surface import in_form_of, shown
from corpora.sampling import sample_items
from corpora.sources import Reading, describe, load_items
from corpora.text import PLACEHOLDER
from tests.inputs import DATABASE, dialogues

PUBLISHED = ("ubar", "pptod", "augpt", "soloist")


def dumped(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def test_predictions_need_a_corpus_which_may_be_among_the_files(small_corpus, tmp_path):
    turn = {"response": "Try the [name] .", "state": {"restaurant": {"food": "thai"}}}
    paths = [
        dumped(tmp_path / "One.json.gz", {"sng0025": [turn, {"response": "Bye"}]}),
        dumped(tmp_path / "two.json", {"SNG0025.json": [{"response": "Saffron Yard?"}], "x1": []}),
    ]
    assert describe(paths).needs_corpus
    assert not describe([*paths, small_corpus]).needs_corpus
    with pytest.raises(InputError, match="add the MultiWOZ corpus"):
        load_items(paths)
    found = load_items(paths, Reading(count=1, original=True), small_corpus)
    assert found == load_items([small_corpus, *paths], Reading(count=1, original=True))
    [item] = found.items  # The turn that both systems answer.
    assert item.context[0].content == "I want thai food in the north."
    assert item.replies == {
        "One": "try [value_name].",
        "two": "[value_name]?",
        "original": "[value_name] is a good restaurant.",
    }
    later = "it's [restaurant_name], for 4."
    assert in_form_of(item, later) == "it is [value_name], for [value_count]."
    assert in_form_of(load_items([small_corpus]).items[0], later) == later
    assert item.grounding["database"] == {"restaurant": 1}
    assert item.grounding["predictions"] == {"One": {"state": turn["state"]}}
    assert "two replies to 1 dialogues that the corpus lacks, such as X1" in found.notes[0]
    dumped(paths[1], {"sng0025": [turn] * 3})
    with pytest.raises(InputError, match=r"two\.json: dialogue SNG0025 has 3 responses for its 2"):
        load_items(paths, corpus=small_corpus)


def test_a_bare_corpus_offers_its_splits(small_corpus):
    assert describe([small_corpus]).splits == ["test", "val", "train"]
    assert load_items([small_corpus]).items == MultiWOZ(small_corpus).items("test")
    assert len(load_items([small_corpus], Reading(split="dev")).items) == 8
    with pytest.raises(InputError, match="no other split, only test, val, train"):
        load_items([small_corpus], Reading(split="other"))


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "there are [value_count] [value_type] in the [value_area].",
            "There are 23 [type] in the centre.",
            "there are [value_choice] [value_type] -s in the [value_area] .",
            "there are [value_count] hotel -s in the [hotel_area] .",
            "There are two guesthouses in the north.",
        ),
        (
            "it is [value_price]. its phone number is [value_phone].",
            "it s [value_pricerange] -ly priced . it s phone number is [hotel_phone] .",
            "It's [price range]. Its phone number is: [phone].",
        ),
        (
            "[train_id] takes [value_time] and costs [value_price]. which one would you like?",
            "[train_trainid] takes [value_count] minutes and costs [train_price] gbp . "
            "which [value_count] would you like ?",
            "[id] takes [duration] and costs 2.50 pounds. Which one would you like?",
        ),
        (
            "i am sorry, [value_name]'s address is not known. a [value_car] will",
            "I'm sorry, Heron Lodge's address isn't known. A [car] will [val",
            "i am sorry , the [hotel_name] address is not known . a [taxi_type] will",
        ),
    ],
)
def test_systems_that_say_the_same_are_shown_the_same(spellings):
    delexicalise = Delexicaliser(Database(DATABASE))
    assert {shown(text, "hotel", delexicalise) for text in spellings} == {spellings[0]}


def test_published_systems_share_one_vocabulary_with_the_original(data, tmp_path):
    paths = []
    for name in PUBLISHED:
        whole = json.loads((data / f"multiwoz-systems/{name}.json").read_text())
        paths.append(dumped(tmp_path / f"{name}.json", dict(sorted(whole.items())[::8])))
    reading = Reading(count=600, original=True, control=True)
    found = load_items(paths, reading, data / "multiwoz/2.1")
    texts = {s: " ".join(item.replies[s] for item in found.items) for s in found.systems}
    vocabularies = [set(PLACEHOLDER.findall(text)) for text in texts.values()]
    assert list(texts) == [*PUBLISHED, "original", "control"]
    assert all(vocabulary == vocabularies[0] for vocabulary in vocabularies[:5])
    for text in texts.values():
        assert not re.search(r"[\[\]A-Z:]|n't|'m\b| -s| [,.?]", PLACEHOLDER.sub("x", text))
        assert len(re.findall(r"\d+", text)) <= 1


def test_a_dialogue_of_2_2_has_its_intent_and_survives_registration(data, tmp_path):
    sample = data / "formats/dialogstudio/multiwoz22_original_examples.json"
    assert (describe([sample]).format, describe([sample]).splits) == ("multiwoz", ["all"])
    folder = tmp_path / "data/MultiWOZ_2.2"
    dumped(folder / "dev/dialogues_001.json", json.loads(sample.read_text()))
    shutil.copytree(data / "multiwoz/db", tmp_path / "db", copy_function=shutil.copyfile)
    span = ["Restaurant-Inform", "address", "your request", 31, 43]
    dumped(folder / "dialog_acts.json", {"SSNG0007.json": {"1": {"span_info": [span]}}})
    CorpusFiles(folder).save(tmp_path / "saved.zip")
    items = MultiWOZ(tmp_path / "saved.zip").items("val")
    assert items == load_items([folder]).items
    assert items[0].references[0].startswith("i have [value_count] restaurants matching [rest")
    assert items[0].grounding["database"] == {"restaurant": 10}  # As the reply says.
    assert (items[2].id, items[2].grounding["intent"]) == ("SSNG0007-3", "book_restaurant")
    assert items[2].grounding["belief"]["restaurant"] == {
        "area": "centre",
        "food": "chinese",
        "day": "wednesday",
        "people": "4",
        "time": "15:00",
    }
    bare = load_items([shutil.copyfile(sample, dumped(tmp_path / "a/b/c/d.json", []))])
    assert "no database" in bare.notes[0]
    assert not any("jinling" in item.references[0] for item in bare.items)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": None}, "in turn 2, `text` should be text"),
        ({"metadata": {"hotel": []}}, "in turn 2, what holds `semi` should be a JSON object"),
        ({"span_info": [["a"]]}, "in turn 2, a span should be"),
        ({"text": "\ud83d"}, "half of a surrogate pair"),
    ],
)
def test_a_fault_in_a_multiwoz_dialogue_is_put_in_plain_words(tmp_path, change, cause):
    broken = dialogues()
    broken["SNG0003.json"]["log"][1] |= change
    with pytest.raises(InputError, match=f"test.json: dialogue SNG0003 .*{cause}"):
        load_items([dumped(tmp_path / "test.json", broken)])


def test_belief_values_lose_full_width_letters_and_split_accents():
    semi = {"food": "\uff34\uff48\uff41\uff49", "name": "Cafe\u0301\u00a0Rouge "}
    assert belief_of({"restaurant": {"semi": semi, "book": {}}}) == {
        "restaurant": {"food": "thai", "name": "caf\xe9 rouge"}
    }


def test_schema_guided_turns_keep_state_intent_requests_and_results(data, tmp_path):
    folder = data / "formats/sgd"
    raw = json.loads(gzip.decompress((folder / "dialogues_007.json.gz").read_bytes()))
    items = load_items([folder]).items
    asked = [turn for dialogue in raw for turn in dialogue["turns"][::2]]
    assert [item.context[-1].content for item in items] == [turn["utterance"] for turn in asked]
    for item, turn in zip(items, asked, strict=True):
        state = turn["frames"][0]["state"]
        assert item.grounding["state"].get("Events_1", {}) == state["slot_values"]
        assert item.grounding["intent"] == state["active_intent"]
        assert item.grounding["requested"] == state["requested_slots"]
    assert items[1].grounding["belief"]["Events_1"]["city_of_event"] == "Anaheim, CA"
    results = raw[0]["turns"][3]["frames"][0]["service_results"]
    assert items[1].grounding["database"] == {"Events_1": len(results)}
    assert (items[1].id, items[1].grounding["services"]) == ("7_00000-2", ["Events_1"])

    raw[1]["turns"][0]["utterance"] = None
    with zipfile.ZipFile(path := tmp_path / "sgd.zip", "w") as archive:
        archive.writestr("sgd/train/dialogues_001.json", json.dumps(raw[:2]))
        archive.writestr("sgd/dev/dialogues_001.json", json.dumps(raw[:1]))
    assert describe([path]).splits == ["dev", "train"]
    assert {item.dialogue for item in load_items([path]).items} == {"7_00000"}
    with pytest.raises(InputError, match=r"dialogue 7_00001 .*`utterance` should be text"):
        load_items([path], Reading(split="train"))


def test_the_service_that_a_turn_opens_becomes_the_active_one():
    def frame(service, intent, **slots):
        values = {slot: [value] for slot, value in slots.items()}
        return {"service": service, "state": {"active_intent": intent, "slot_values": values}}

    state = FrameState()
    state.hear({"frames": [frame("Buses", "FindBus", to="Ely")]})
    state.hear({"frames": [frame("Buses", "FindBus", to="Ely"), frame("Hotels", "FindHotel")]})
    assert (state.grounding()["domain"], state.grounding()["intent"]) == ("Hotels", "FindHotel")
    state.hear({"frames": [frame("Hotels", "FindHotel", stars="4")]})
    assert state.grounding()["belief"] == {"Buses": {"to": "Ely"}, "Hotels": {"stars": "4"}}


def test_convlab_archives_are_read_by_split(data):
    path = data / "formats/convlab3/camrest_data.zip"
    assert (describe([path]).format, describe([path]).splits[0]) == ("convlab", "test")
    items = load_items([path], Reading(split="train")).items
    assert len({item.dialogue for item in items}) == 406
    assert items[2].context[-1] == Message("user", "What is their address?")
    assert items[2].grounding == {
        "domain": "restaurant",
        "services": ["restaurant"],
        "requested": ["address"],
        "belief": {"restaurant": {"price range": "expensive", "area": "south", "food": "dontcare"}},
    }
    several = load_items([data / "formats/convlab3/multiwoz21_dummy_data.json"]).items
    assert {"hotel", "train", "police"} <= {item.grounding["domain"] for item in several}


def turns(lengths):
    return [
        Item(f"{d}-{n}", (Message("user", ""),) * n, {}, (), str(d), {"domain": "abc"[d % 3]})
        for d, length in enumerate(lengths)
        for n in range(length)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_has_each_domain_and_depth_in_its_share(seed):
    sample = sample_items(turns([6] * 60), 18, Random(seed))
    cells = Counter((item.grounding["domain"], len(item.context)) for item in sample)
    assert (len(cells), len({item.dialogue for item in sample})) == (18, 18)
    assert sample == sample_items(turns([6] * 60), 18, Random(seed))
    assert sample != sample_items(turns([6] * 60), 18, Random(seed + 1))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=12), st.integers(1, 40), st.randoms())
def test_a_sample_repeats_no_item_and_no_dialogue_until_it_must(lengths, count, rng):
    count = min(count, sum(lengths))
    sample = sample_items(turns(lengths), count, rng)
    assert len({item.id for item in sample}) == count
    assert len({item.dialogue for item in sample}) == min(count, len(lengths))
