"""The report's tables about automatic metrics."""

from collections.abc import Iterator

from annotation.reports.cells import Cell, Column, ReportTable, columns
from annotation.reports.pairwise_tables import pick_table
from annotation.reports.tables import system_label, system_order
from metrics.automatic.registry import find_entry
from metrics.statistics.estimate import Estimate
from metrics.statistics.report import FEW_SYSTEMS, Report

_METHODS = {"pearson": "Pearson", "spearman": "Spearman", "kendall": "Kendall"}
_ACCURACY = {"pairwise_accuracy": "Accuracy"}


def metric_tables(report: Report) -> Iterator[ReportTable]:
    if not report.metrics:
        return
    unscored = Cell(Estimate.undefined("not scored"))
    yield ReportTable(
        "scores",
        "Automatic scores",
        " ".join(_about_scores(report)),
        columns(["System", *(metric.name for metric in report.metrics.values())]),
        [
            [Cell(system_label(report, name))]
            + [
                Cell(m.systems[name].value) if name in m.systems else unscored
                for m in report.metrics.values()
            ]
            for name in system_order(report)
        ],
    )
    by_reply = sum(metric.by_reply for metric in report.metrics.values())
    if by_reply and report.pairwise:
        yield pick_table(report)
        caption = "The gap between two replies' scores, against the mean vote on them."
        yield _correlations(report, "reply", "Correlation by pair", caption)
    elif by_reply:
        yield from _by_reply(report)
    models = sum(system.role == "model" for system in report.systems.values())
    warning = " With so few models, one swap changes these a great deal: do not rely on them."
    yield _correlations(
        report,
        "system",
        "Correlation by system",
        "Each system's mean score over its judged replies against its "
        + ("strength." if report.pairwise else "mean rating.")
        + (warning if models < FEW_SYSTEMS else ""),
    )
    if by_reply > 1:
        measure = "the share of sides picked right" if report.pairwise else "Spearman's ρ by reply"
        yield ReportTable(
            "metric-tests",
            "Does one metric follow people better?",
            f"The gap in {measure}, on the models' replies. Bold gaps stand after "
            "Holm's correction.",
            columns(["Criterion", "Metric", "minus", "Gap"]),
            [
                [
                    Cell(criterion.name),
                    *(Cell(report.metrics[name].name) for name in (test.better, test.worse)),
                    Cell(test.difference, strong=test.distinguishable, p=test.p_holm),
                ]
                for criterion in report.criteria.values()
                for test in criterion.metric_tests
            ],
            labels=3,
        )


def _about_scores(report: Report) -> Iterator[str]:
    yield "Over all of each system's replies, rated or not. A reference is scored against itself."
    for name, metric in report.metrics.items():
        scores, entry = metric.systems.values(), find_entry(name)
        if count := sum(score.truncated for score in scores):
            yield f"{metric.name} read only part of the text for {count:,} of the replies."
        if entry and (count := sum(score.missing for score in scores)):
            yield f"{metric.name}: {count:,} {entry.missing}."


def _by_reply(report: Report) -> Iterator[ReportTable]:
    yield _correlations(
        report,
        "reply",
        "Correlation by reply",
        "Each reply's score against its mean rating. The yardstick is one annotator's ratings "
        "against the mean of the others'.",
    )
    yield _correlations(
        report,
        "within_item",
        "Correlation within an item",
        "Among the replies to one item, averaged over items. Accuracy is the share of pairs that "
        "the metric puts in the same order as people did; 0.5 is chance.",
    )


def _correlations(report: Report, level: str, title: str, caption: str) -> ReportTable:
    methods = _METHODS if level == "reply" else _METHODS | _ACCURACY
    scopes = {"models": "Models only"}
    if any(system.role != "model" for system in report.systems.values()):
        scopes["all"] = "All systems"
        caption += " The reference and the controls flatter a metric, so read models only first."
    shown = {name: m for name, m in report.metrics.items() if m.by_reply or level == "system"}
    if any(metric.lower_is_better for metric in shown.values()):
        caption += " Where lower is better, a negative correlation agrees with people."
    rows = []
    for criterion in report.criteria.values():
        found = [
            (report.metrics[name].name, [getattr(getattr(c, scope), level) for scope in scopes])
            for name, c in criterion.correlation.items()
            if name in shown
        ]
        if level == "reply" and not report.pairwise:
            found.append(("Yardstick", [criterion.annotator_correlation[s] for s in scopes]))
        for name, by_scope in found:
            row = [Cell(criterion.name), Cell(name)]
            for estimates in by_scope:
                row += [*(Cell(estimates[m]) for m in methods), Cell(estimates["pearson"].n, 0)]
            rows.append(row)
    heads = [Column(name, group) for group in scopes.values() for name in (*methods.values(), "n")]
    key = f"correlation-{level.replace('_', '-')}"
    return ReportTable(key, title, caption, [*columns(["Criterion", "Metric"]), *heads], rows, 2)
