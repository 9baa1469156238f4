"""The report's tables about comparisons."""

from collections.abc import Iterator

from annotation.reports.cells import Cell, Column, ReportTable, columns
from annotation.reports.tables import criterion_columns, system_label, system_order
from metrics.statistics.report import ACCURACY, Record, Report

_RECORD = [
    *columns(["Win", "Tie", "Loss"], "Share of pairs"),
    *columns(["Won", "Tied", "Lost"], "Votes"),
    Column("Pairs"),
]


def outcome_tables(report: Report) -> Iterator[ReportTable]:
    caption = (
        "With 95% intervals. In a share, each pair weighs the same, however many people judged it."
    )
    if any(found.identical for c in report.criteria.values() for found in c.meetings):
        caption += " Identical pairs count as ties."
    yield ReportTable(
        "head-to-head",
        "Wins, ties and losses",
        caption,
        [*columns(["Criterion", "System", "against"]), *_RECORD],
        [
            [Cell(criterion.name), Cell(found.first), Cell(found.second), *_cells(found)]
            for criterion in report.criteria.values()
            for found in criterion.meetings
        ],
        labels=3,
    )
    if len(report.systems) > 2:
        yield ReportTable(
            "records",
            "Against all opponents",
            "These depend on which opponents a system met. Its strength allows for that.",
            [*columns(["Criterion", "System"]), *_RECORD],
            [
                [Cell(criterion.name), Cell(system_label(report, name)), *_cells(found)]
                for criterion in report.criteria.values()
                for name in system_order(report)
                if (found := criterion.records.get(name))
            ],
            labels=2,
        )


def pick_table(report: Report) -> ReportTable:
    scopes = {"models": "Models only"}
    if any(system.role != "model" for system in report.systems.values()):
        scopes["all"] = "All systems"
    criteria = report.criteria.values()
    rows = [
        [Cell(label), Cell(metric.name)]
        + [
            Cell(getattr(c.correlation[key], scope).within_item[ACCURACY], percent=True)
            for c in criteria
        ]
        if metric
        else [Cell(label), Cell("Another annotator")]
        + [Cell(c.annotator_correlation[scope][ACCURACY], percent=True) for c in criteria]
        for scope, label in scopes.items()
        for key, metric in (*report.metrics.items(), ("", None))
        if metric is None or metric.by_reply
    ]
    return ReportTable(
        "picks",
        "How often a metric picks the side that people picked",
        "Of the votes that were not ties, with 95% intervals. Equal scores earn half, so 50% is "
        "chance. Another annotator, scored the same way, is the yardstick.",
        [*columns(["Pairs of", "Picked by"]), *criterion_columns(report)],
        rows,
        labels=2,
    )


def _cells(found: Record) -> list[Cell]:
    return [
        *(Cell(rate, percent=True) for rate in (found.win, found.tie, found.loss)),
        *(Cell(count, 0) for count in (found.wins, found.ties, found.losses, found.win.n)),
    ]
