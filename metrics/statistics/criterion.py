"""Everything that the report says about one criterion."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from corpora.items import Role
from metrics.statistics.arrays import Bools, Floats, groups, label_of, means, sums
from metrics.statistics.comparison import Comparison
from metrics.statistics.effects import slope
from metrics.statistics.metric_fit import Rated
from metrics.statistics.pairs import pairwise_kappa
from metrics.statistics.planning import pilot_variances
from metrics.statistics.ranking import rank, tested
from metrics.statistics.report import (
    AnnotatorPair,
    Correlation,
    CriterionReport,
    Disputed,
    Distribution,
    Looks,
    MetricTest,
)
from metrics.statistics.sample import Coded, Sample
from metrics.statistics.verdict import verdict

MAX_POINTS_COUNTED = 11
MAX_DISPUTED = 10


@dataclass(frozen=True)
class Shared:
    """What all criteria of a table have in common. Arrays have an entry for each row."""

    table: Coded
    roles: Mapping[str, Role]
    kept: Bools  # not left out by an exclusion rule
    common: Bools
    scores: dict[str, Floats]
    position: Floats | None
    log_length: Floats | None
    whole_dialogues: bool
    looks: Looks | None  # for an adaptive design


def criterion_report(shared: Shared, whole: Sample, name: str, question: str) -> CriterionReport:
    table, systems = shared.table, shared.table.systems
    sample = whole.where(shared.kept[whole.row])
    comparison = Comparison(sample, shared.looks)
    ranking = rank(sample, comparison, systems, shared.common)
    unruled = None
    if sample is not whole:
        unruled = rank(whole, Comparison(whole, shared.looks), systems, shared.common)
    effects = {
        "position": slope(sample, shared.position, "position"),
        "length": slope(sample, shared.log_length, "text"),
    }
    is_model = np.array([shared.roles[system] == "model" for system in systems], bool)
    everyone = Rated(sample)
    models = everyone if is_model.all() else Rated(sample.where(is_model[sample.system]))

    def correlation(scores: Floats) -> Correlation:
        levels = everyone.levels(scores)
        return Correlation(
            models=levels if models is everyone else models.levels(scores), all=levels
        )

    yardstick = everyone.yardstick()
    return CriterionReport(
        **dict(ranking),
        name=name,
        question=question,
        low=sample.low,
        high=sample.high,
        verdict=verdict(
            ranking, shared.roles, effects, unruled, whole_dialogues=shared.whole_dialogues
        ),
        distributions={
            system: _distribution(sample, comparison, systems.index(system))
            for system in ranking.ranks
        },
        annotator_pairs=annotator_pairs(sample, table.annotators),
        disputed=_disputed(sample, table),
        effects=effects,
        correlation={metric: correlation(scores) for metric, scores in shared.scores.items()},
        metric_means={
            metric: {systems[code]: x for code, (x, _) in everyone.system_means(scores).items()}
            for metric, scores in shared.scores.items()
        },
        metric_tests=[MetricTest(**fields) for fields in tested(models.gaps(shared.scores))],
        annotator_correlation={
            "models": yardstick if models is everyone else models.yardstick(),
            "all": yardstick,
        },
        variances=pilot_variances(models.sample),
        without_exclusions=unruled,
    )


def annotator_pairs(sample: Sample, names: list[str]) -> list[AnnotatorPair]:
    return [
        AnnotatorPair(first=names[a], second=names[b], kappa=kappa, unweighted=plain)
        for a, b, kappa, plain in pairwise_kappa(sample)
    ]


def _distribution(sample: Sample, comparison: Comparison, system: int) -> Distribution:
    values = sample.value[sample.system == system]
    countable = sample.high - sample.low < MAX_POINTS_COUNTED and (values == values.round()).all()
    points = range(int(sample.low), int(sample.high) + 1) if countable else ()
    return Distribution(
        counts={str(point): int(np.count_nonzero(values == point)) for point in points},
        quartiles=np.percentile(comparison.item_means(system), [0, 25, 50, 75, 100]).tolist(),
    )


def _disputed(sample: Sample, table: Coded) -> list[Disputed]:
    shared = sample.shared
    reply = groups(shared.reply)
    squares = sums(reply, (shared.value - means(reply, shared.value)[reply]) ** 2)
    deviation = np.sqrt(squares / (sums(reply) - 1)).round(12)
    codes = label_of(reply, shared.reply)
    found = []
    for index in np.argsort(-deviation, kind="stable")[:MAX_DISPUTED]:
        if deviation[index] > 0:
            rows = sample.row[sample.reply == codes[index]].tolist()
            found.append(
                Disputed(
                    item=table.ratings.item[rows[0]],
                    systems=sorted({table.ratings.system[row] for row in rows}),
                    text=table.ratings.text[rows[0]] if table.ratings.text else None,
                    ratings=sorted(shared.value[reply == index].tolist()),
                    deviation=deviation[index],
                )
            )
    return found
