"""A table of ratings or scores: rows by column name, and cells as numbers."""

import math
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from corpora.errors import InputError
from corpora.fields import name_of
from corpora.files import Source
from corpora.names import column_key
from corpora.records import Row
from corpora.sheets import Sheet, cell_text, read_sheets

FORMULA_START = re.compile(r"'*[=+\-@\t\r]")

_ESCAPED = re.compile("'" + FORMULA_START.pattern)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_EXCUSED = re.compile(r"n/a\b")  # with the reason after it, as in FED
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    rows: list[tuple[int, Row]]
    decimal_comma: bool = False

    def name(self, line: int, row: Row, column: str) -> str:
        """A cell that identifies something, and so cannot be empty."""
        try:
            return name_of(cell_text(row.get(column)), column)
        except ValueError as error:
            raise InputError(str(error), self.source, line) from error

    def number(self, line: int, row: Row, column: str) -> float:
        """A numeric cell; NaN when it is missing."""
        value = row.get(column)
        number = parse_number(cell_text(value), self.decimal_comma)
        if number is None:
            hint = "; write decimals with a point" if "," in str(value) else ""
            raise InputError(
                f"`{column}` holds {value!r}, which is not a number{hint}", self.source, line
            )
        return number


@lru_cache(maxsize=4096)
def parse_number(text: str, decimal_comma: bool) -> float | None:
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING or _EXCUSED.match(text):
        return math.nan
    if decimal_comma or not _MAYBE_THOUSANDS.fullmatch(text):
        text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def plain_row(table: Table, row: Row, numeric: Iterable[str]) -> Row:
    """With the `numeric` columns as numbers, and every other cell as text or a whole number."""
    plain: Row = {k: v if isinstance(v, int | str | None) else cell_text(v) for k, v in row.items()}
    for column in numeric:
        number = parse_number(cell_text(row.get(column)), table.decimal_comma)
        if number is not None:
            whole = int(number) if number.is_integer() else number
            plain[column] = None if math.isnan(number) else whole
    return plain


def read_table(path: Path, *layouts: Sequence[str]) -> Table:
    """Read the table whose header names one layout's columns, whatever stands above it."""
    known = {column for layout in layouts for column in layout}
    sheets = [
        sheet
        for sheet in read_sheets(Source(path), lambda heading: column_key(heading) in known)
        if any(set(layout) <= set(map(column_key, sheet.header)) for layout in layouts)
    ]
    if not sheets:
        wanted = "; or ".join(", ".join(layout) for layout in layouts)
        raise InputError(f"no header row names the columns {wanted}", path, 1)
    if len(sheets) > 1:
        names = " and ".join(sheet.name for sheet in sheets)
        raise InputError(f"the sheets {names} each hold such a table; keep only one", path)
    return table_of(sheets[0], list(map(column_key, sheets[0].header)))


def table_of(sheet: Sheet, keys: Sequence[str]) -> Table:
    """`keys` names each column of the sheet; a column named "" is left out."""
    columns = [key for key in keys if key]
    if repeated := [key for key in columns if columns.count(key) > 1]:
        raise InputError(f"the column `{repeated[0]}` appears twice", sheet.source, sheet.line)
    rows = []
    for line, cells in sheet.rows:
        plain = map(_unescaped, cells) if sheet.separator else cells
        rows.append((line, {key: cell for key, cell in zip(keys, plain, strict=False) if key}))
    return Table(sheet.source, columns, rows, decimal_comma=sheet.separator == ";")


def _unescaped(cell: str) -> str:
    """Drops the apostrophe that our CSV exports put before what a spreadsheet would run."""
    # Interned, because ids and replies repeat on many rows.
    return sys.intern(cell[1:] if cell[:1] == "'" and _ESCAPED.match(cell) else cell)
