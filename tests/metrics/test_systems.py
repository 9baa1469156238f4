import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks import coverage, power
from benchmarks.datasets import dstc9_ratings
from metrics.statistics.build import build_report
from metrics.statistics.files import read_evidence
from metrics.statistics.plan import Assumptions, Question
from metrics.statistics.planning import plan
from metrics.statistics.simulation import EFFECTS, Layout, Model
from tests.metrics.tables import (
    COLUMNS,
    check_figures_or_reasons,
    numbers,
    overall,
    report_of,
    rows_of,
)


def simulated(seed, qualities=(-1.2, 0, 0.05), layout=None):
    layout = layout or Layout(40, 8, 3, missing=0.1)
    return rows_of(Model(qualities, EFFECTS["small"]).rate(layout, np.random.default_rng(seed)))


def test_a_mean_is_the_mean_of_item_means():
    rows = [("common", "a", who, 5) for who in "pqr"] + [("own", "a", "p", 1)]
    found = overall(rows)
    assert (found.systems["a"].value, found.systems["a"].n) == (3, 2)
    assert found.distributions["a"].counts == {"1": 1, "2": 0, "3": 0, "4": 0, "5": 3}
    assert found.distributions["a"].quartiles == [1, 2, 3, 4, 5]


def test_a_difference_uses_only_shared_items_and_is_a_paired_t_for_independent_ones():
    a, b = np.random.default_rng(0).integers(1, 6, (2, 200))
    rows = [(i, s, v) for s, values in (("a", a), ("b", b)) for i, v in enumerate(values.tolist())]
    (found,) = overall([*rows, ("extra", "a", 5)], ("item", "system", "overall")).differences
    expected = stats.ttest_rel(*((a, b) if found.better == "a" else (b, a)))
    assert found.difference.n == 200
    assert (found.difference.low, found.difference.high) == pytest.approx(
        expected.confidence_interval(), abs=1e-3
    )
    assert found.p_holm == pytest.approx(expected.pvalue, abs=1e-3)


def test_turns_of_one_dialogue_are_not_independent_evidence():
    rows = [(f"{d}-{t}", "a", d, 1 + d % 5) for d in range(10) for t in range(10)]
    clustered = overall(rows, ("item", "system", "dialogue", "overall")).systems["a"]
    apart = overall([(i, s, v) for i, s, _, v in rows], ("item", "system", "overall")).systems["a"]
    assert clustered.high - clustered.low > 2.5 * (apart.high - apart.low)


def test_the_verdict_and_the_ranks_follow_holms_tests():
    found = overall(simulated(1))
    adjusted = multipletests([d.difference.p for d in found.differences], method="holm")[1]
    assert [d.p_holm for d in found.differences] == pytest.approx(adjusted)
    assert {name: (r.best, r.worst) for name, r in found.ranks.items()} == {
        "s1": (1, 2),
        "s2": (1, 2),
        "s0": (3, 3),
    }
    gap = next(d.difference for d in found.differences if (d.better, d.worse) == ("s1", "s0"))
    assert (
        f"s1 is rated above s0 by {gap.value:.2f} (95% interval {gap.low:.2f} to {gap.high:.2f})."
        in found.verdict
    )
    assert {"The ratings cannot tell s1 from s2.", "The ratings cannot tell s2 from s1."} & set(
        found.verdict
    )


def test_ratings_that_are_all_at_the_top_still_have_an_interval():
    rows = [(i, s, i % 9, 3) for i in range(28) for s in "ab"]
    found = report_of(rows, (*COLUMNS[:3], "grammaticality")).criteria["grammaticality"]
    assert 2.6 < found.systems["a"].low < found.systems["a"].high == 3
    assert found.differences[0].difference.low < 0 < found.differences[0].difference.high


@pytest.mark.parametrize(
    ("design", "size"), [("thesis", "large"), ("USR", "medium"), ("crowd", "large")]
)
def test_intervals_hold_in_simulation_where_a_plain_t_test_fails(design, size):
    found = coverage.measure(coverage.LAYOUTS[design], EFFECTS[size], studies=150, seed=1)
    for kind in ("means", "differences"):
        ours, plain = found[f"five points: {kind}"]
        assert plain < 90 < 92.5 <= ours <= 98
        assert found[f"top of three: {kind}"][0] >= 92
    assert found["outside the scale or no width"][0] == 0
    assert found["false claim"][0] <= 6 < found["false claim"][1]


@pytest.mark.parametrize("case", [("medium", 4, 3, 20, 0.25), ("small", 2, 1, 10, 0.3)])
def test_planned_power_is_confirmed_by_simulation(case):
    _, option, found = power.measure(*case, studies=600, seed=0)
    assert 0.8 <= option.power < 0.82
    assert found == pytest.approx(option.power, abs=0.05)


def test_a_plan_prices_its_pages_and_admits_when_annotators_are_too_few():
    question = Question(difference=0.3, overlap=2, seconds=60, rate=12)
    few, *_, many = plan(question, Assumptions(annotator_sd=0.3)).options
    assert (few.annotators, few.items) == (3, None)
    assert (many.pages, many.hours, many.cost) == pytest.approx(
        (2 * many.items, many.items / 30, many.items * 0.4)
    )


def test_dstc9_gives_its_published_means_and_claims_nothing_about_annotators(data, tmp_path):
    report = build_report(read_evidence(dstc9_ratings(data, tmp_path / "dstc9.csv")))
    assert (report.counts.annotators, report.annotators, len(report.systems)) == (None, {}, 12)
    assert any(note.startswith("Only 1,567 of the 1,979 items") for note in report.notes)
    found = report.criteria["accuracy"]
    turns = json.loads((data / "ratings/dstc9/baseline_entry0.human_eval.json").read_text())
    assert found.systems["baseline_entry0"].value == pytest.approx(
        np.mean([t["accuracy"] for t in turns if t])
    )
    assert found.ranks["baseline_entry0"].best == 12
    assert (found.agreement["icc_2_1"].value, found.annotator_pairs) == (None, [])


@settings(max_examples=10)
@given(st.integers(0, 1000), st.randoms(use_true_random=False))
def test_neither_row_order_nor_names_change_any_figure(seed, random):
    rows = simulated(seed, layout=Layout(12, 4, 2, common=2, missing=0.1))
    scores = {(item, system): value + random.random() for item, system, _, value in rows}
    before = report_of(rows, scores={"m": scores})
    random.shuffle(rows)
    assert numbers(report_of(rows, scores={"m": scores}).model_dump()) == pytest.approx(
        numbers(before.model_dump())
    )

    names = sorted({name for row in rows for name in row[:3]})
    alias = dict(zip(names, (f"x{n}" for n in random.sample(range(99), len(names))), strict=True))
    renamed = report_of(
        [(*(alias[name] for name in row[:3]), row[3]) for row in rows],
        scores={"m": {(alias[i], alias[s]): v for (i, s), v in scores.items()}},
    )

    def figures(report, name):
        c = report.criteria["overall"]
        whole = c.model_dump(
            include={"agreement", "correlation", "annotator_correlation", "variances"}
        )
        whole["systems"] = {
            name(s): (e.model_dump(), c.ranks[s].model_dump()) for s, e in c.systems.items()
        }
        whole["p"] = {frozenset((name(d.better), name(d.worse))): d.p_holm for d in c.differences}
        whole["people"] = {name(a): found.model_dump() for a, found in report.annotators.items()}
        return numbers(
            json.loads(
                json.dumps(whole | {"p": {"-".join(sorted(k)): p for k, p in whole["p"].items()}})
            )
        )

    assert figures(renamed, str) == pytest.approx(figures(before, alias.get))


CELLS = st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.sampled_from("pqr"))


@settings(max_examples=150)
@given(
    st.dictionaries(
        CELLS, st.tuples(st.sampled_from([1, 2, 5, 2.5, ""]), st.integers(1, 3)), min_size=1
    ),
    st.booleans(),
)
def test_any_small_table_gives_finite_figures_or_reasons(cells, named):
    rows = [(i, s, a if named else "", x, y, y, "x" * y) for (i, s, a), (x, y) in cells.items()]
    scores = {
        "m": {(str(i), s): i % 2 for i, s, _ in cells if s != "b"},
        "k": {(str(i), s): 1 for i, s, _ in cells},
    }
    report = report_of(
        rows, (*COLUMNS, "other", "position", "text"), scores, systems={"c": "control"}
    )
    check_figures_or_reasons(report)
