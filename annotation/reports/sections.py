"""Which tables the report has, and in what order."""

from annotation.reports.annotator_tables import annotator_tables
from annotation.reports.cells import ReportTable
from annotation.reports.metric_tables import metric_tables
from annotation.reports.pairwise_tables import outcome_tables
from annotation.reports.tables import (
    agreement_tables,
    fault_tables,
    side_by_side,
    system_tables,
    unruled_tables,
)
from metrics.statistics.report import Report


def sections(report: Report) -> dict[str, list[ReportTable]]:
    if not report.counts.ratings:
        return {}
    systems = list(system_tables(report))
    if report.pairwise:
        systems[1:1] = outcome_tables(report)
    found = {
        "Systems": [*systems, *fault_tables(report)],
        "Agreement": list(agreement_tables(report)),
        "Annotators": [*annotator_tables(report), *unruled_tables(report)],
        "Metrics": list(metric_tables(report)),
        "Side by side": list(side_by_side([report, *report.beside])) if report.beside else [],
    }
    return {title: tables for title, tables in found.items() if tables}


def all_tables(report: Report) -> list[ReportTable]:
    return [table for tables in sections(report).values() for table in tables]
