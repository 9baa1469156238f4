"""Large files are read and stored a part at a time, which must never show in the result."""

import csv
import json
from collections import Counter

import pytest
from django.core.management import CommandError

from annotation.actions import items as storing
from annotation.actions.studies import delete_study
from annotation.actions.systems import add_system
from annotation.models import Item, Page, Reply, Slot, Study
from annotation.queries.search import find_items
from annotation.queries.studies import item_parts
from corpora.items import ITEMS_A_PART, System, joined
from corpora.sources import Reading, load_in_parts, load_items
from tests.annotation.conftest import exported, raters, run
from tests.inputs import item_records, write_lines

MANY = 2 * ITEMS_A_PART + 7
RECORDS = item_records(MANY, ("alder", "birch"))


def as_table(path):
    rows = [[r["id"], r["context"][0]["content"], *r["replies"].values()] for r in RECORDS]
    with path.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "context", "alder", "birch"], *rows])
    return path.with_suffix(".csv")


@pytest.mark.parametrize("write", [as_table, lambda path: write_lines(path, RECORDS)])
def test_a_file_comes_in_parts_and_is_stored_whole(create, tmp_path, write):
    path = write(tmp_path / "many.jsonl")
    assert [len(part.items) for part in load_in_parts([path], Reading())] == [1000, 1000, 7]
    study = create(path, "--overlap", 2)
    stored = joined(item_parts(study)).items
    assert stored == load_items([path]).items
    assert [(item.id, item.replies) for item in stored] == [
        (r["id"], r["replies"]) for r in RECORDS
    ]
    assert study.slot_count == study.slots.count() == 2 * MANY


@pytest.mark.parametrize(
    ("last", "message"),
    [({"id": "x", "context": 5}, f"line {MANY + 1}"), (RECORDS[0] | {"context": "?"}, "i0")],
)
def test_a_fault_in_the_last_line_leaves_nothing(create, last, message):
    with pytest.raises(CommandError, match=message):
        create([*RECORDS, last])
    assert not any(model.objects.exists() for model in (Study, Item, Reply, Slot))


def test_a_system_or_its_role_may_first_appear_in_the_last_part(create):
    late = {"id": "x", "context": "Hi", "replies": {"cedar": "Yes."}}
    study = create([*RECORDS, late | {"systems": {"alder": {"role": "reference"}}}])
    roles = dict(study.systems.values_list("name", "role"))
    assert roles == {"alder": "reference", "birch": "model", "cedar": "model"}


def test_an_addition_is_checked_to_its_end_before_any_of_it_is_stored(create, tmp_path):
    study = create(RECORDS[:3])
    clash = write_lines(tmp_path / "more.jsonl", [*RECORDS[3:], RECORDS[0] | {"context": "?"}])
    with pytest.raises(CommandError, match="another item with the id i0"):
        run("extend", "pilot", clash)
    assert (study.items.count(), study.slots.count()) == (3, 3)


def test_an_interrupted_addition_is_finished_by_the_same_command(create, tmp_path, monkeypatch):
    study, more = create(RECORDS[:3], "--overlap", 2), write_lines(tmp_path / "m.jsonl", RECORDS)

    def die_in_the_second_part(study):
        if study.item_count > ITEMS_A_PART:
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(storing, "outdate_scores", die_in_the_second_part)
        with pytest.raises(SystemExit):
            run("extend", "pilot", more)
    assert (study.items.count(), study.slots.count()) == (ITEMS_A_PART, 2 * ITEMS_A_PART)
    run("extend", "pilot", more)
    study.refresh_from_db()
    numbered = list(study.items.order_by("number").values_list("number", "name"))
    assert numbered == [(n, f"i{n}") for n in range(MANY)]
    assert set(Counter(study.slots.values_list("item", flat=True)).values()) == {2}
    assert study.slot_count == len(set(study.slots.values_list("rank"))) == 2 * MANY


def test_search_finds_any_part_and_a_later_system_in_any_case(create):
    study = create(RECORDS)
    add_system(study, "cedar", System(), {"i5": "Straße", "i2003": "zwei\nSTRASSEN", "i6": "É"})
    found = [list(find_items(study, text)) for text in ("strasse", "é", "FOR 1500 PEO", "zwei s")]
    assert found == [[5, 2003], [6], [1500], [2003]]


def test_deleting_takes_every_part_and_nothing_of_another_study(create):
    doomed, _ = create(RECORDS, name="doomed"), create(2)
    for name in ("doomed", "pilot"):
        raters(1, name)[0].rate(2)
    before = exported()
    delete_study(doomed, "doomed")
    assert exported() == before
    counts = [model.objects.count() for model in (Study, Item, Reply, Slot, Page)]
    assert counts == [1, 2, 12, 2, 2]


def test_a_number_too_large_for_64_bits_survives_in_imported_ratings(tmp_path):
    rows = [
        {"item": n, "system": s, "annotator": "a", "overall": 1 + n % 3, "timestamp": 2**70 + 1}
        for n in range(3)
        for s in "xy"
    ]
    run("create", "outside", write_lines(tmp_path / "r.jsonl", rows), "--ratings")
    lines = run("export", "outside").splitlines()
    assert [int(json.loads(line)["timestamp"]) for line in lines] == [2**70 + 1] * 6
