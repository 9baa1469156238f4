"""Allows for metrics where lower is better, and for those that score only whole systems.

The analyses take every metric to be by reply, with higher better. So scores are turned upright
before, and the results are turned back after: a correlation has the sign that anyone who
recomputes it will get, while accuracies and tests reward agreeing with people.
"""

from collections.abc import Mapping

from corpora.ratings_file import ReplyScores
from metrics.automatic.base import ReplyValues
from metrics.automatic.registry import find_entry, metric_label
from metrics.automatic.scoring import system_means
from metrics.statistics.estimate import Estimate
from metrics.statistics.ranking import tested
from metrics.statistics.report import (
    ACCURACY,
    ByMethod,
    Correlation,
    CriterionReport,
    Levels,
    MetricInfo,
    MetricTest,
)

_OF_SYSTEMS = Estimate.undefined("the metric scores whole systems, not replies")


def metric_info(name: str, values: ReplyValues, known: MetricInfo | None) -> MetricInfo:
    info = known or MetricInfo(name=metric_label(name), systems=system_means(values, "scores file"))
    if (entry := find_entry(name)) is None:
        return info
    # A file's column may bear the name of a metric of systems, and yet vary by reply.
    by_reply = entry.by_reply or len({(key[1], v) for key, v in values.items()}) > len(info.systems)
    return info.model_copy(update={"by_reply": by_reply, "lower_is_better": entry.lower_is_better})


def upright(scores: ReplyScores, metrics: Mapping[str, MetricInfo]) -> ReplyScores:
    return {
        name: {key: -v for key, v in values.items()} if metrics[name].lower_is_better else values
        for name, values in scores.items()
    }


def as_measured(found: CriterionReport, metrics: Mapping[str, MetricInfo]) -> CriterionReport:
    gaps = {
        (test.better, test.worse): test.difference
        for test in found.metric_tests
        if metrics[test.better].by_reply and metrics[test.worse].by_reply
    }
    changes = {
        "correlation": {
            name: Correlation(
                models=_levels(c.models, metrics[name]), all=_levels(c.all, metrics[name])
            )
            for name, c in found.correlation.items()
        },
        "metric_means": {
            name: {s: -mean if metrics[name].lower_is_better else mean for s, mean in means.items()}
            for name, means in found.metric_means.items()
        },
        "metric_tests": [MetricTest(**fields) for fields in tested(gaps)],
    }
    return found.model_copy(update=changes)


def _levels(levels: Levels, metric: MetricInfo) -> Levels:
    def turned(found: ByMethod, defined: bool = True) -> ByMethod:
        if not defined:
            return dict.fromkeys(found, _OF_SYSTEMS)
        lower = metric.lower_is_better
        return {key: e.negated() if lower and key != ACCURACY else e for key, e in found.items()}

    return Levels(
        reply=turned(levels.reply, metric.by_reply),
        within_item=turned(levels.within_item, metric.by_reply),
        system=turned(levels.system),
    )
