"""Everything that the report says about one criterion of a pairwise study."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from corpora.items import Role
from metrics.statistics.arrays import Bools, Floats, Ints, groups, label_of, members
from metrics.statistics.criterion import annotator_pairs
from metrics.statistics.estimate import Estimate
from metrics.statistics.outcomes import length_bias, record, side_bias
from metrics.statistics.pairwise_verdict import pairwise_verdict
from metrics.statistics.picks import Picks, Sides
from metrics.statistics.ranking import best_first, coefficients, ranked, tested
from metrics.statistics.report import Correlation, CriterionReport, Meeting, MetricTest, Ranking
from metrics.statistics.strengths import Strengths
from metrics.statistics.votes import CodedVotes, Votes

_APART = "only comparable within its group of linked systems"


@dataclass(frozen=True)
class SharedVotes:
    """What all criteria of a table have in common. Arrays have an entry for each row."""

    table: CodedVotes
    roles: Mapping[str, Role]
    kept: Bools  # not left out by an exclusion rule
    common: Bools
    scores: dict[str, Sides]
    log_ratio: Floats | None  # of the left reply's length to the right one's


def pairwise_report(shared: SharedVotes, whole: Votes, name: str, question: str) -> CriterionReport:
    table, systems = shared.table, shared.table.systems
    votes = whole if shared.kept.all() else whole.where(shared.kept[whole.row])
    strengths = Strengths(votes, len(systems))
    ranking = _rank(votes, strengths, shared)
    unruled = None if votes is whole else _rank(whole, Strengths(whole, len(systems)), shared)
    effects = {"side": side_bias(votes), "length": length_bias(votes, shared.log_ratio)}
    is_model = np.array([shared.roles[system] == "model" for system in systems], bool)
    on_one_scale = None if len(ranking.groups) > 1 else strengths.value
    everyone = Picks(votes, on_one_scale)
    models = Picks(votes.where(is_model[votes.left] & is_model[votes.right]), on_one_scale)
    order = _places(ranking.systems, systems)
    return CriterionReport(
        **dict(ranking),
        name=name,
        question=question,
        verdict=pairwise_verdict(ranking, shared.roles, effects["side"], unruled),
        annotator_pairs=annotator_pairs(votes.as_ratings(order), table.annotators),
        effects=effects,
        correlation={
            metric: Correlation(models=models.levels(scores), all=everyone.levels(scores))
            for metric, scores in shared.scores.items()
        },
        metric_means={
            metric: {systems[code]: x for code, x in everyone.system_means(scores).items()}
            for metric, scores in shared.scores.items()
        },
        metric_tests=[MetricTest(**fields) for fields in tested(models.gaps(shared.scores))],
        annotator_correlation={"models": models.yardstick(), "all": everyone.yardstick()},
        without_exclusions=unruled,
    )


def _rank(votes: Votes, strengths: Strengths, shared: SharedVotes) -> Ranking:
    systems = shared.table.systems
    found = {name: strengths.strength(code) for code, name in enumerate(systems)}
    order = best_first(found)
    code = {name: systems.index(name) for name in order if found[name].value is not None}

    def sets(label: Ints) -> list[list[str]]:
        labels = dict.fromkeys(label[list(code.values())].tolist())
        return [[name for name in code if label[code[name]] == one] for one in labels]

    linked = sets(strengths.group)
    if len(linked) > 1:
        for name in code:
            found[name] = found[name].model_copy(update={"reason": found[name].reason or _APART})
    gaps = {(a, b): strengths.difference(code[a], code[b]) for a, b in combinations(code, 2)}
    place = _places(found, systems)
    return ranked(
        {name: found[name] for name in order},
        gaps,
        lambda *_: "strengths",
        agreement=coefficients(votes.as_ratings(place), shared.common),
        records={
            name: record(votes.where((votes.left == own) | (votes.right == own)), own)
            for name, own in code.items()
        },
        meetings=_meetings(votes, place, order, systems),
        groups=linked,
        tiers=sets(strengths.tier),
    )


def _places(strengths: Mapping[str, Estimate], systems: list[str]) -> Ints:
    order = best_first(strengths)
    return np.array([order.index(name) for name in systems], np.int64)


def _meetings(votes: Votes, place: Ints, order: list[str], systems: list[str]) -> list[Meeting]:
    first, second = np.sort([place[votes.left], place[votes.right]], axis=0)
    meeting = groups(first, second)
    a, b = label_of(meeting, first), label_of(meeting, second)
    return [
        Meeting(
            first=order[a[index]],
            second=order[b[index]],
            **dict(record(votes.where(rows), systems.index(order[a[index]]))),
        )
        for index, rows in enumerate(members(meeting, len(a)))
    ]
