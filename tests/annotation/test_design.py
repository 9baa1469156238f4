from collections import Counter
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.actions import annotators
from annotation.models import Annotator, Page, Slot
from annotation.protocols.ordering import balanced_order
from annotation.queries.progress import progress_by_study
from tests.annotation.conftest import exported, let_leases_lapse, raters
from tests.inputs import item_records


def pages_by(column, status="counted"):
    return Counter(
        r[column] for r in exported() if r["system"] == "alder" and r["status"] == status
    )


def take_turns(people, rng):
    working = list(people)
    while working:
        if not (rater := rng.choice(working)).rate(1):
            working.remove(rater)


def test_the_thesis_design_is_filled_exactly_and_every_position_is_balanced(create):
    create(28, "--common", 1, "--quota", 4)
    take_turns(raters(9), Random(0))
    assert pages_by("item") == {"i0": 9} | {f"i{n}": 1 for n in range(1, 28)}
    assert set(pages_by("annotator").values()) == {4}
    assert Counter(Counter((row["system"], row["position"]) for row in exported()).values()) == {
        6: 36
    }


def test_the_pilot_design_gives_everyone_the_same_items(create):
    create(4, "--common", 4)
    assert [rater.rate() for rater in raters(92)] == [4] * 92
    assert pages_by("item") == {f"i{n}": 92 for n in range(4)}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("items", "overlap", "quota"), [(3, 2, 2), (5, 3, 3), (7, 4, 4), (6, 2, 4)]
)
def test_quotas_that_add_up_fill_every_slot_in_any_order(create, items, overlap, quota, seed):
    create(items, "--overlap", overlap, "--quota", quota)
    take_turns(raters(items * overlap // quota), Random(seed))
    assert pages_by("item") == {f"i{n}": overlap for n in range(items)}


def test_a_generous_quota_keeps_nobody_waiting(create):
    create(4, "--overlap", 2, "--quota", 100)
    assert all(isinstance(rater.next(), dict) for rater in raters(8))


def test_an_abandoned_page_returns_to_the_pool_and_others_are_told_to_wait(create):
    create(1)
    leaver, other = raters(2)
    leaver.next()
    assert other.next() == "wait"
    let_leases_lapse()
    assert other.rate() == 1
    assert raters(1)[0].next() == "done"


def test_a_draft_renews_the_lease(create):
    create(1)
    slow, other = raters(2)
    page = slow.next()
    let_leases_lapse()
    slow.call("PUT", f"pages/{page['id']}/draft", {"answers": {}})
    assert other.next() == "wait"


def test_a_late_page_counts_if_its_slot_is_free_and_is_otherwise_kept_as_surplus(create):
    create(2)
    overtaken, spared, other = raters(3)
    pages = overtaken.next(), spared.next()
    let_leases_lapse()
    other.submit(other.next())
    assert overtaken.submit(pages[0]).status_code == 200
    assert pages_by("annotator", "surplus") == {"annotator-01": 1}
    let_leases_lapse()
    assert spared.submit(pages[1]).status_code == 200
    assert pages_by("annotator") == {"annotator-02": 1, "annotator-03": 1}


def test_surplus_work_fills_a_slot_that_is_abandoned_again(create):
    create(1)
    late, leaver, third = raters(3)
    page = late.next()
    let_leases_lapse()
    leaver.next()
    late.submit(page)
    let_leases_lapse()
    assert third.next() == "done"
    assert pages_by("annotator") == {"annotator-01": 1}


def test_excluding_reopens_slots_and_reinstating_keeps_what_was_not_refilled(create):
    create(2)
    first, second = raters(2)
    first.rate()
    excluded = Annotator.objects.get(pseudonym="annotator-01")
    annotators.exclude(excluded)
    assert (pages_by("item", "excluded"), first.next()) == ({"i0": 1, "i1": 1}, "done")
    second.rate(1)
    let_leases_lapse()
    annotators.reinstate(excluded)
    assert pages_by("annotator") == {"annotator-01": 1, "annotator-02": 1}
    assert pages_by("item", "surplus") == {"i0": 1}


def assert_the_counters_match_the_pages(study):
    shown = progress_by_study([study])[study.pk]
    found = Counter(
        Page.objects.filter(annotator__excluded_at=None).values_list("status", flat=True)
    )
    statuses = ("counted", "open", "surplus", "skipped")
    assert [getattr(shown, status) for status in statuses] == [found[s] for s in statuses]


@pytest.mark.parametrize("seed", range(6))
def test_no_order_of_events_loses_a_page_or_counts_one_too_many(create, seed):
    rng = Random(seed)
    study = create(6, "--overlap", 2, "--common", 1, *(["--quota", 4] if seed % 2 else []))
    people, acknowledged = raters(7), set()
    for _ in range(60):
        event, rater = rng.random(), rng.choice(people)
        if event < 0.2:
            let_leases_lapse()
        elif event < 0.35:
            change = rng.choice([annotators.exclude, annotators.reinstate])
            change(rng.choice(Annotator.objects.order_by("pk")))
        elif isinstance(page := rater.next(), dict) and event < 0.8:
            assert rater.submit(page).status_code == 200
            acknowledged.add(page["id"])
        counted = Page.objects.filter(status="counted", item__number__gt=0)
        assert max(Counter(counted.values_list("item")).values(), default=0) <= 2
        assert set(counted.values_list("slot")) == set(
            Slot.objects.filter(filled=True, rank__gte=0).values_list("pk")
        )
        assert_the_counters_match_the_pages(study)
    assert {row["page"] for row in exported()} == acknowledged
    let_leases_lapse()
    for rater in raters(10):
        rater.rate()
    assert {item: n for item, n in pages_by("item").items() if item != "i0"} == {
        f"i{n}": 2 for n in range(1, 6)
    }


@given(st.integers(1, 12), st.integers(0, 50), st.text(max_size=3))
def test_each_square_puts_everything_in_every_position(count, square, seed):
    rows = [balanced_order(count, square * count + line, seed) for line in range(count)]
    for line in (*rows, *zip(*rows, strict=True)):
        assert sorted(line) == list(range(count))
    if count % 2 == 0:
        assert len({pair for row in rows for pair in pairwise(row)}) == count * (count - 1)


def test_a_shared_reply_is_not_pushed_up_the_page(create):
    records = item_records(150)
    for record in records:
        record["replies"]["fir"] = record["replies"]["alder"]
    create(records)
    raters(1)[0].rate()
    positions = [row["position"] for row in exported() if row["system"] == "alder"]
    assert sum(positions) / 150 == pytest.approx(3, abs=0.25)  # Always the first place gives 2.33.
