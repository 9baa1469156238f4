"""Systems that were rated on different items: by an adaptive design, or live."""

import subprocess
import sys
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import adaptive, uneven
from benchmarks.datasets import fed_dialogues
from metrics.statistics.adaptive import MOST_ROUNDS, Contest, is_due, next_round
from metrics.statistics.build import build_report
from metrics.statistics.files import read_evidence
from metrics.statistics.simulation import EFFECTS
from tests.metrics.tables import COLUMNS, overall, report_of

UNNAMED = ("item", "system", "overall")


def played(contest, quality, answered=1.0, seed=0):
    """The rounds, the last being the empty one, and (item, system, value, round) ratings."""
    rng, rounds, dealt, ratings = np.random.default_rng(seed), [], [], []
    ease = dict(zip(contest.items, rng.normal(size=len(contest.items)), strict=True))
    while not rounds or not rounds[-1].spent:
        rounds.append(next_round(contest, dealt, [rating[:3] for rating in ratings]))
        dealt += rounds[-1].deals
        for number, item, systems, people in rounds[-1].deals:
            for _ in range(rng.binomial(people, answered)):
                ratings += [
                    (item, s, quality(s) + ease[item] + rng.normal(), number) for s in systems
                ]
    return rounds, ratings


@settings(max_examples=60)
@given(
    st.integers(1, 12),
    st.integers(0, 2),
    st.integers(0, 900),
    st.integers(0, 200),
    st.none() | st.integers(2, 6),
    st.none() | st.integers(1, 3),
    st.sampled_from([0, 0.7, 1]),
)
def test_any_contest_keeps_to_its_limits_and_ends(
    models, anchors, budget, items, page_size, most, answered
):
    ids = [7 * n + 3 for n in range(models + anchors)]
    contest = Contest(budget, ids[:models], range(50, 50 + items), page_size, 1, ids[models:], most)
    rounds, _ = played(contest, lambda system: system / 50, answered)
    deals = [deal for found in rounds for deal in found.deals]
    spent, people = sum(len(d.systems) * d.annotators for d in deals), Counter()
    for deal in deals:
        people[deal.item] += deal.annotators
        assert len(set(deal.systems)) == len(deal.systems) <= (page_size or len(ids))
        assert set(deal.systems) <= {
            *rounds[deal.round - 1].contenders,
            *ids[models:] * (deal.round == 1),
        }
    assert 0 <= budget - spent == rounds[-1].left
    assert set(people) <= set(contest.items)
    assert max(people.values(), default=0) <= (most or budget)
    assert rounds[-1].left < len(ids) or not items or people.total() == items * most
    assert len(rounds) <= MOST_ROUNDS + 1


def test_ratings_go_to_the_contenders_with_a_small_overlap():
    contest = Contest(6000, range(12), range(3000), page_size=5)
    rounds, ratings = played(contest, lambda system: 0.15 * system, answered=0.8)
    first = Counter(s for deal in rounds[0].deals for s in deal.systems)
    assert (len(first), max(first.values()) - min(first.values())) in ((12, 0), (12, 1))
    assert len({pair for deal in rounds[0].deals for pair in combinations(deal.systems, 2)}) == 66
    counts = Counter(system for _, system, *_ in ratings)
    assert rounds[-1].contenders[0] == 11
    assert counts[11] > 10 * counts[0]
    deals = [deal for found in rounds for deal in found.deals]
    assert len({deal.item for deal in deals}) == len(deals)
    assert 0.02 < np.mean([deal.annotators == 2 for deal in deals]) < 0.05
    assert played(contest, lambda system: 0.15 * system, answered=0.8)[0] == rounds


def test_ratings_without_noise_settle_it_but_one_item_does_not():
    contest = Contest(600, range(5), range(200))
    dealt = next_round(contest, [], []).deals
    ratings = [(deal.item, s, min(s, 2)) for deal in dealt for s in deal.systems]
    assert sorted(next_round(contest, dealt, ratings).contenders) == [2, 3, 4]
    assert len(next_round(contest, dealt, ratings[:5]).contenders) == 5


def test_a_round_is_due_before_its_last_slots_are_filled():
    assert [is_due(30, filled) for filled in (0, 19, 20, 30)] == [False, False, True, True]
    assert not is_due(1, 0)


def test_dealing_needs_no_scipy():
    code = "import sys, metrics.statistics.adaptive; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_on_dstc9_a_budget_goes_further_than_an_even_design(data):
    _, pool = next(adaptive.replayed(data))
    best, rng = [pool.is_best(system) for system in range(12)], np.random.default_rng(0)
    ours = np.mean([best[adaptive.adaptive(pool, 3000, rng)] for _ in range(300)])
    even = np.mean([best[adaptive.even(pool, 3000, rng)] for _ in range(3000)])
    assert ours > even + 0.05


def test_a_winners_interval_holds_only_with_the_allowance_for_adapting():
    design = uneven.Uneven(8, uneven.Layout(300, 20, 2), budget=600, page_size=4)
    found = uneven.measure(design, EFFECTS["small"], studies=80, seed=0)
    assert found["winner's mean"][1] < 90 < 93 <= found["winner's mean"][0]
    assert found["winner's leads"][0] >= 94
    assert found["false claim"][0] <= 5


def test_easy_items_flatter_no_system():
    rows = [
        (i, s, 3 + i % 2 - (s == "worse") * (i % 3 > 0))
        for i in range(30)
        for s in ("better", "worse")
    ]
    rows += [(f"hard{i}", s, 1 + i % 2) for i in range(40) for s in ("better", "third")]
    report = report_of(rows, UNNAMED)
    found = report.criteria["overall"]
    assert found.systems["worse"].value > found.systems["better"].value
    assert list(found.ranks)[-1] == "worse"
    (through,) = (d for d in found.differences if d.basis == "indirect")
    assert (through.better, through.worse, through.distinguishable) == ("third", "worse", True)
    assert through.difference.value == pytest.approx(2 / 3)
    expected = stats.ttest_1samp([i % 3 > 0 for i in range(30)], 0).confidence_interval()
    assert (through.difference.low, through.difference.high) == pytest.approx(expected, abs=0.01)
    assert not any("worse has the highest" in sentence for sentence in found.verdict)
    assert any("ranked by their means on equal items" in note for note in report.notes)
    frame = pd.DataFrame(rows, columns=UNNAMED).astype({"item": str})
    fit = smf.ols("overall ~ item + system", frame).fit()
    for name, estimate in found.adjusted.items():
        everywhere = pd.DataFrame({"item": frame["item"].unique(), "system": name})
        assert estimate.value == pytest.approx(fit.predict(everywhere).mean())


def test_an_export_of_an_adaptive_study_says_so_and_widens_its_intervals():
    rounds, ratings = played(Contest(900, range(5), range(400)), lambda system: 0.3 * system)
    rows = [(*rating, n, "counted") for n, rating in enumerate(ratings)]
    columns = (*UNNAMED, "round", "page", "status")
    report = report_of(rows, columns)
    found = report.criteria["overall"]
    assert report.adaptive.rounds == len(rounds) - 1
    assert next(iter(found.ranks)) == str(rounds[-1].contenders[0])
    assert any(note.startswith("The design was adaptive") for note in report.notes)
    assert found == overall(rows, columns, design={"budget": 900})
    plain = report_of([row[:4] for row in rows], columns[:4])  # Someone else's `round`.
    assert plain.adaptive is None
    narrow = {(d.better, d.worse): d.difference for d in plain.criteria["overall"].differences}
    for d in found.differences:
        assert d.difference.p == pytest.approx(min(3 * narrow[d.better, d.worse].p, 1))
        assert d.difference.low < narrow[d.better, d.worse].low


def test_systems_that_share_no_items_get_welchs_interval():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, 6, 150), rng.integers(1, 6, 250)
    rows = [
        (f"{s}{i}", s, v)
        for s, values in (("a", a), ("b", b))
        for i, v in enumerate(values.tolist())
    ]
    report = report_of(rows, UNNAMED)
    (found,) = report.criteria["overall"].differences
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert (found.difference.low, found.difference.high) == pytest.approx(expected, abs=4e-3)
    assert found.basis == "unpaired"
    assert any("differences are unpaired" in note for note in report.notes)


@pytest.mark.parametrize("own_items", [True, False])
@pytest.mark.parametrize("people", [1, 3])
def test_a_harsh_annotator_is_not_taken_for_a_worse_system(own_items, people):
    severity = {"a": [0, 0, 2], "b": [2, 2, 0]}
    rows = [
        (f"{s * own_items}{i}", s, f"{s}{i % people}", 4 + i % 2 - severity[s][i % people])
        for s in "ab"
        for i in range(90)
    ]
    assert overall([(i, s, v) for i, s, _, v in rows], UNNAMED).differences[0].distinguishable
    assert not overall(rows, COLUMNS).differences[0].distinguishable


def test_feds_dialogues_are_read_with_their_excuses_and_compared_unpaired(data, tmp_path):
    path = fed_dialogues(data, tmp_path / "fed.csv")
    frame, report = pd.read_csv(path), build_report(read_evidence(path))
    assert (report.counts.items, len(report.criteria)) == (125, 11)
    frame["given"] = pd.to_numeric(frame["Error recovery"], errors="coerce")
    assert frame["given"].isna().sum() > 100
    expected = frame.groupby(["system", "item"])["given"].mean().groupby("system").mean()
    found = report.criteria["error_recovery"].systems
    assert {name: mean.value for name, mean in found.items()} == pytest.approx(dict(expected))
    found = report.criteria["overall"]
    assert list(found.ranks) == ["Human", "Meena", "Mitsuku"]
    assert all(d.distinguishable and d.basis == "unpaired" for d in found.differences)
