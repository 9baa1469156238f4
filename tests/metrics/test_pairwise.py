from collections import Counter

import choix
import krippendorff
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from benchmarks import pairwise
from benchmarks.datasets import marco_comparisons
from metrics.statistics.build import build_report
from metrics.statistics.files import read_evidence
from metrics.statistics.simulation import EFFECTS, Layout
from tests.metrics.tables import (
    PAIRED,
    check_figures_or_reasons,
    numbers,
    overall,
    report_of,
    vote_rows,
)

UNNAMED = ("item", "left", "right", "overall")
MIRROR = {"left": "right", "right": "left", "tie": "tie"}


def simulated(seed, layout=None, pairs=3):
    design = pairwise.Pairing(layout or Layout(60, 6, 3), pairs)
    rng = np.random.default_rng(seed)
    return vote_rows(pairwise.vote(pairwise.SPREAD_OUT, design, EFFECTS["medium"], rng))


def duel(left, right, wins, ties, losses):
    choices = ["left"] * wins + ["tie"] * ties + ["right"] * losses
    return [(f"{left}{right}{n}", left, right, choice) for n, choice in enumerate(choices)]


def test_strengths_are_those_of_choix():
    rows = [row for row in simulated(0, Layout(100, 6, 1)) if row[-1] != "tie"]
    games = [(a, b) if choice == "left" else (b, a) for _, _, a, b, choice in rows]
    expected = choix.ilsr_pairwise(6, [(int(a[1]), int(b[1])) for a, b in games])
    found = overall(rows, PAIRED).systems
    assert [found[f"s{n}"].value for n in range(6)] == pytest.approx(expected, abs=1e-6)
    assert list(found) == [f"s{n}" for n in np.argsort(-expected)]


def test_with_ties_the_gaps_and_their_errors_are_those_of_a_clustered_logistic_regression():
    rows = [(item, *rest) for item, _, *rest in simulated(1, Layout(600, 6, 1))]
    sides = np.eye(6)[[[int(name[1]) for name in row[1:3]] for row in rows]]
    won = [{"left": 1, "tie": 0.5, "right": 0}[row[3]] for row in rows]
    expected = sm.GLM(won, (sides[:, 0] - sides[:, 1])[:, 1:], sm.families.Binomial()).fit(
        cov_type="cluster", cov_kwds={"groups": np.array([int(row[0][1:]) for row in rows])}
    )
    gaps = {d.better: d.difference for d in overall(rows, UNNAMED).differences if d.worse == "s0"}
    found = [gaps[f"s{n}"] for n in range(1, 6)]
    assert [gap.value for gap in found] == pytest.approx(expected.params, abs=1e-6)
    assert [(gap.high - gap.low) / 3.92 for gap in found] == pytest.approx(expected.bse, rel=0.02)


def test_a_rate_weighs_each_pair_alike_and_has_wilsons_interval():
    rows = [*duel("a", "b", 120, 30, 49), *[("common", "b", "a", "left")] * 9]
    (found,) = overall(rows, UNNAMED).meetings
    assert (found.first, found.wins, found.ties, found.losses) == ("a", 120, 30, 58)
    assert [rate.value for rate in (found.win, found.tie, found.loss)] == pytest.approx(
        [0.6, 0.15, 0.25]
    )
    wilson = proportion_confint(120, 200, method="wilson")
    assert (found.win.low, found.win.high) == pytest.approx(wilson, abs=2e-3)


def test_an_undefeated_system_leads_with_no_upper_bound_and_spoils_nobody_elses_interval():
    rest = duel("b", "c", 12, 4, 8)
    found = overall([*duel("a", "b", 20, 0, 0), *duel("c", "a", 0, 0, 20), *rest], UNNAMED)
    top = found.systems["a"]
    assert (found.ranks["a"].worst, top.high, found.tiers) == (1, None, [["a"], ["b", "c"]])
    assert 0 < top.low < top.value
    assert found.systems["b"].low < 0 < found.systems["b"].value < found.systems["b"].high < 1
    assert any(s.startswith("a won all 40 of its votes, so") for s in found.verdict)


def test_added_ties_never_get_an_undefeated_system_called_worse():
    weak = [f"w{n}" for n in range(8)]
    rows = [row for name in weak for row in (*duel("a", name, 2, 0, 0), *duel("b", name, 99, 0, 1))]
    found = overall([*rows, *duel("a", "b", 1, 0, 0)], UNNAMED)
    assert found.systems["a"].value < found.systems["b"].value
    assert (found.ranks["a"].best, found.differences[0].difference.p) == (1, 1)


@pytest.mark.parametrize(("wins", "clear"), [(2, False), (4, False), (10, True)])
def test_a_short_winning_streak_proves_nothing(wins, clear):
    assert overall(duel("a", "b", wins, 0, 0), UNNAMED).differences[0].distinguishable == clear


def test_groups_that_never_met_are_not_ranked_against_each_other():
    found = overall([*duel("a", "b", 40, 0, 10), *duel("c", "d", 26, 0, 24)], UNNAMED)
    assert found.groups == [["a", "b"], ["c", "d"]]
    assert found.systems["a"].value == pytest.approx(np.log(4) / 2)
    known = {(d.better, d.worse) for d in found.differences if d.difference.value is not None}
    assert known == {("a", "b"), ("c", "d")}
    assert (found.ranks["d"].best, found.ranks["a"].worst) == (1, 3)
    assert "2 groups that never met: a and b; c and d." in found.verdict[0]
    assert not any("highest" in sentence for sentence in found.verdict)


def test_side_bias_is_told_from_a_better_system_that_is_mostly_on_the_left():
    def side(*rows):
        return overall([row for some in rows for row in some], UNNAMED)

    assert side(duel("a", "b", 80, 0, 20)).effects["side"].value is None
    fair = side(duel("a", "b", 160, 0, 40), duel("b", "a", 10, 0, 40))
    assert fair.effects["side"].value == pytest.approx(0)
    biased = side(duel("a", "b", 90, 0, 10), duel("b", "a", 40, 0, 60))
    assert biased.effects["side"].value == pytest.approx((0.8 - 0.2) / 2)
    assert "the left side was picked 30 percentage points more often" in biased.verdict[-1]


def test_an_identical_pair_is_a_tie_in_rates_and_strengths_and_in_nothing_else():
    columns, asked = (*PAIRED, "identical"), [(*row, "") for row in simulated(2)]
    same = [(f"same{n}", "", "s5", "s0", ("tie", "")[n % 2], "TRUE") for n in range(30)]
    before, after = report_of(asked, columns), report_of(asked + same, columns)
    old, new = (report.criteria["overall"] for report in (before, after))
    assert new.records["s5"].ties - old.records["s5"].ties == new.records["s5"].identical == 30
    assert new.systems["s0"].value > old.systems["s0"].value + 0.2
    assert numbers(after.model_dump()["annotators"]) == pytest.approx(
        numbers(before.model_dump()["annotators"])
    )
    assert (new.effects["side"].value, after.counts.ratings) == (
        pytest.approx(old.effects["side"].value),
        len(asked),
    )
    assert new.agreement["raw_agreement"].value == pytest.approx(
        old.agreement["raw_agreement"].value
    )
    assert new.agreement["raw_agreement"].n == old.agreement["raw_agreement"].n


def test_steps_of_a_chat_are_one_page_and_one_dialogue():
    columns = (*PAIRED, "dialogue", "step", "seconds")
    rows = [
        ("opening", f"p{chat % 2}", "a", "b", ("left", "right")[chat // 2 % 2], chat, step, 30)
        for chat in range(12)
        for step in range(8)
    ]
    report = report_of(rows, columns)
    assert (report.live, report.counts.pages, report.annotators["p0"].pages) == (True, 12, 6)
    found = report.criteria["overall"]
    assert found.agreement["alpha_nominal"].value is None
    assert found.meetings[0].win.low < 0.26  # as for 12 votes, not 96


def test_annotators_are_measured_and_the_rules_leave_out_a_careless_one():
    careful = [(*row, 20) for row in simulated(3)]
    pairs = {(item, *sorted(systems)): systems for item, _, *systems, _, _ in careful}
    careless = [(key[0], "x", *systems, "left", 2) for key, systems in pairs.items()]
    rules = {"min_seconds": 5, "max_straight_lining": 0.9, "min_agreement": 0.2}
    roles = {"s5": "reference", "s0": "control"}
    report = report_of(careful + careless, (*PAIRED, "seconds"), exclude=rules, systems=roles)
    assert {name: len(a.excluded_by) for name, a in report.annotators.items() if a.excluded_by} == {
        "x": 3
    }
    assert (report.annotators["x"].left.value, report.annotators["x"].pages) == (1, len(careless))
    own = [(a, choice) for _, who, a, b, choice, _ in careful if who == "a0" and {a, b} == {*roles}]
    right = [choice == ("left" if a == "s5" else "right") for a, choice in own]
    assert report.annotators["a0"].control_below_reference.value == pytest.approx(np.mean(right))
    found, clean = report.criteria["overall"], overall(careful, (*PAIRED, "seconds"))
    assert found.systems["s5"].value == pytest.approx(clean.systems["s5"].value)
    assert found.without_exclusions.systems["s5"].value < clean.systems["s5"].value


def test_a_metric_is_scored_on_the_votes_that_picked_a_side():
    rows = duel("a", "b", 6, 5, 4)
    lead = [1, 1, 1, 1, 0, -1] + [1] * 5 + [-1, -1, -1, 1]
    scores = {(row[0], s): x * (s == "a") for row, x in zip(rows, lead, strict=True) for s in "ab"}
    found = overall(rows, UNNAMED, {"m": scores, "anti": {k: -x for k, x in scores.items()}})
    picked = found.correlation["m"].models.within_item["pairwise_accuracy"]
    assert (picked.value, picked.n) == (pytest.approx(0.75), 10)
    (test,) = found.metric_tests
    assert (test.better, test.difference.value) == ("m", pytest.approx(0.5))


def test_the_yardstick_is_how_often_a_second_person_picks_the_same_side():
    votes = {"p": ("a", "b", "left"), "q": ("b", "a", "right"), "r": ("a", "b", "tie")}
    found = overall([(i, who, *vote) for i in range(5) for who, vote in votes.items()], PAIRED)
    assert found.annotator_correlation["all"]["pairwise_accuracy"].value == pytest.approx(0.75)
    assert found.agreement["raw_agreement"].value == pytest.approx(1 / 3)


def test_marcos_published_counts_are_reproduced(data, tmp_path):
    evidence = read_evidence(marco_comparisons(data, tmp_path / "marco.csv"))
    report, found = build_report(evidence), {}
    for key, criterion in report.criteria.items():
        for m in criterion.meetings:
            way = 1 if m.first == "MarCo" else -1
            found[key, (m.first, m.second)[::way][1]] = (m.wins, m.ties, m.losses)[::way]
    assert found == {
        ("completion", "HDSA"): (467, 1520, 239),
        ("readability", "HDSA"): (55, 2022, 149),
        ("completion", "human"): (662, 1044, 520),
        ("readability", "human"): (310, 1433, 483),
    }
    votes = np.reshape(evidence.ratings.values["completion"], (-1, 3))  # MarCo is the strongest.
    agreement = report.criteria["completion"].agreement
    assert agreement["fleiss_kappa"].value == pytest.approx(
        fleiss_kappa(aggregate_raters(votes)[0])
    )
    assert agreement["alpha_ordinal"].value == pytest.approx(
        krippendorff.alpha(votes.T, level_of_measurement="ordinal")
    )


def test_intervals_hold_in_simulation_where_plain_errors_fail():
    found = pairwise.measure(pairwise.PAIRINGS["lab"], EFFECTS["medium"], studies=60, seed=1)
    ours, plain = found["differences"]
    assert plain < 80 < 92 <= ours <= 99
    assert found["strengths"][0] >= 92
    assert found["false claim"][0] <= 10 < 50 < found["false claim"][1]


@settings(max_examples=5)
@given(st.integers(0, 1000), st.randoms(use_true_random=False))
def test_row_order_changes_nothing_and_swapping_every_side_only_mirrors_the_bias(seed, random):
    rows = simulated(seed, Layout(20, 4, 2))
    scores = {"m": {(row[0], s): random.random() for row in rows for s in row[2:4]}}
    before = overall(rows, PAIRED, scores)
    random.shuffle(rows)
    after = overall([(i, a, y, x, MIRROR[c]) for i, a, x, y, c in rows], PAIRED, scores)
    assert after.effects["side"].value == pytest.approx(-before.effects["side"].value)
    new, old = (numbers(c.model_dump(exclude={"effects", "verdict"})) for c in (after, before))
    assert new == pytest.approx(old, abs=1e-6)


SIDES = st.permutations("abcd").map(lambda systems: tuple(systems[:2]))
CHOICE = st.sampled_from(["left", "right", "tie", ""])


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 3), st.sampled_from("pqr"), SIDES), st.tuples(CHOICE, CHOICE)
    ),
    st.booleans(),
)
def test_any_small_table_gives_finite_figures_or_reasons(cells, named):
    rows = [
        (i, who * named, *sides, x, y, x == y == "tie", "x" * i, "yy")
        for (i, who, sides), (x, y) in cells.items()
    ]
    scores = {"m": {(str(i), s): i % 2 * ord(s) for i in range(4) for s in "acd"}, "k": {}}
    criteria = [{"key": key, "levels": {0: "no", 1: "yes"}} for key in ("overall", "other")]
    columns = (*PAIRED, "other", "identical", "left_text", "right_text")
    report = report_of(rows, columns, scores, systems={"c": "control"}, criteria=criteria)
    check_figures_or_reasons(report)
    votes = Counter(row[4] or None for row in rows)
    meetings = report.criteria["overall"].meetings
    assert sum(m.wins + m.losses for m in meetings) == votes["left"] + votes["right"]
