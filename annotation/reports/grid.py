"""The result of a `tables` job, as tables for the terminal and the dashboard."""

from typing import Any

from annotation.reports.cells import Cell, Column, ReportTable
from generation.grid import TableFigures

# A figure's heading and decimals, in the thesis's order.
_COLUMNS = {
    "perplexity": ("ε-perplexity", 2),
    "sparsemax": ("Sparsemax score", 3),
    "inform": ("Inform", 1),
    "success": ("Success", 1),
    "bleu": ("BLEU", 1),
    "bertscore": ("BERTScore", 1),
    "meteor": ("METEOR", 1),
    "combined": ("Combined", 1),
    "difference": ("Difference", 1),
}


def grid_tables(result: dict[str, Any]) -> list[ReportTable]:
    return [
        _table(number, TableFigures.model_validate(table))
        for number, table in enumerate(result["tables"], 1)
    ]


def _table(number: int, table: TableFigures) -> ReportTable:
    names = [name for name in _COLUMNS if any(name in row for _, row in table.rows)]
    dialogues = table.rows[0][1]["combined"].n
    return ReportTable(
        key=f"table-{number}",
        title=table.title,
        caption=f"{dialogues:,} test dialogues, with 95% intervals from resampling them. "
        f"The difference is in Combined, from the row “{table.against}”.",
        columns=[Column("System"), *(Column(_COLUMNS[name][0]) for name in names)],
        rows=[
            [Cell(label), *(Cell(row.get(name, 0.0), _COLUMNS[name][1]) for name in names)]
            for label, row in table.rows
        ],
    )
