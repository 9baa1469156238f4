"""The report as a workbook: a sheet for each table, with unrounded numbers."""

import io
from collections.abc import Iterator, Sequence

from annotation.reports.cells import Cell, ReportTable
from annotation.reports.methods import methods
from annotation.reports.sections import all_tables
from annotation.reports.sheets import Value, write_workbook
from metrics.statistics.report import Report

_WARNING = "Simulated ratings: no person gave them."


def report_workbook(report: Report) -> bytes:
    sheets = {"verdict": _verdict(report)}
    sheets |= {table.key: _table(table, report) for table in all_tables(report)}
    write_workbook(file := io.BytesIO(), sheets | {"annotator-pairs": _pairs(report)})
    return file.getvalue()


def _verdict(report: Report) -> Iterator[Sequence[Value]]:
    yield [report.title]
    yield from (["Note", note] for note in report.notes)
    for criterion in report.criteria.values():
        yield from ([criterion.name, sentence] for sentence in criterion.verdict)
    yield ["Methods", methods(report)]
    yield from ([m.name, m.signature] for m in report.metrics.values() if m.signature)


def _table(table: ReportTable, report: Report) -> Iterator[list[Value]]:
    extras = [_extras([row[index] for row in table.rows]) for index in range(len(table.columns))]
    yield [
        " ".join(filter(None, (column.group and f"{column.group}:", column.heading, extra)))
        for column, names in zip(table.columns, extras, strict=True)
        for extra in ("", *names)
    ]
    for row in table.rows:
        yield [
            value for cell, names in zip(row, extras, strict=True) for value in _values(cell, names)
        ]
    yield []
    yield [f"{table.title}. {table.caption}"]
    if report.simulated:
        yield [_WARNING]


def _extras(cells: list[Cell]) -> list[str]:
    names = ["low", "high", "n"] if any(cell.estimate for cell in cells) else []
    names += ["p"] * any(cell.p is not None for cell in cells)
    return names + ["reason"] * any(cell.reason for cell in cells)


def _values(cell: Cell, extras: list[str]) -> list[Value]:
    if isinstance(cell.content, str | float | int):
        return [cell.content, *[None] * len(extras)]
    known = cell.content.model_dump() | {"p": cell.p}
    return [known.get(name) for name in ("value", *extras)]


def _pairs(report: Report) -> Iterator[list[Value]]:
    extras = ["low", "high", "n", "reason"]
    yield ["Criterion", "Annotator", "Annotator", "Weighted κ", *extras, "Plain κ", *extras]
    for criterion in report.criteria.values():
        for pair in criterion.annotator_pairs:
            values = [
                v for kappa in (pair.kappa, pair.unweighted) for v in _values(Cell(kappa), extras)
            ]
            yield [criterion.name, pair.first, pair.second, *values]
    if report.simulated:
        yield [_WARNING]
