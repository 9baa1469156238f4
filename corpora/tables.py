"""A table of ratings or scores: its columns by name, as texts or as numbers."""

import math
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import compress, islice, zip_longest
from operator import itemgetter
from pathlib import Path
from types import NoneType
from typing import Any, Self, TypeVar

from corpora.errors import InputError
from corpora.files import Source
from corpora.names import column_key
from corpora.records import Row
from corpora.sheets import Sheet, cell_text, read_sheets

Value = TypeVar("Value")

_ROWS_AT_ONCE = 2000
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")

_ESCAPED = re.compile("'" + FORMULA_START.pattern)
_LARGEST = 2**53  # A longer whole number would not survive JSON or a spreadsheet.
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_EXCUSED = re.compile(r"n/a\b")  # with the reason after it, as in FED
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """By column, since ids and ratings repeat: each distinct cell is read only once."""

    source: str
    cells: dict[str, list[Any]]
    lines: Sequence[int]  # of each row, in its file
    decimal_comma: bool = False

    @classmethod
    def of(cls, source: str, columns: Sequence[str], rows: Iterable[Row]) -> Self:
        """Each row has all the columns, of which there are at least two."""
        cells: list[list[Any]] = [[] for _ in columns]
        listed = map(itemgetter(*columns), rows)
        while part := list(islice(listed, _ROWS_AT_ONCE)):
            for column, more in zip(cells, zip(*part, strict=True), strict=True):
                column += more
        return cls(source, dict(zip(columns, cells, strict=True)), range(2, len(cells[0]) + 2))

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Sequence[bool]) -> Self:
        if all(keep):
            return self
        cells = {column: list(compress(found, keep)) for column, found in self.cells.items()}
        return replace(self, cells=cells, lines=list(compress(self.lines, keep)))

    def texts(self, column: str) -> list[str]:
        """Empty where the table has no such column."""
        if (cells := self.cells.get(column)) is None:
            return [""] * len(self)
        kinds = set(map(type, cells))
        if kinds == {str}:
            return cells
        nested = kinds & {list, dict}
        return list(map(cell_text if nested else lru_cache(None, typed=True)(cell_text), cells))

    def read(self, column: str, parse: Callable[[str], Value]) -> list[Value]:
        """`parse` raises ValueError for a text that it refuses."""
        texts, known = self.texts(column), {}
        for text in dict.fromkeys(texts):
            try:
                known[text] = parse(text)
            except ValueError as error:
                raise InputError(str(error), self.source, self.lines[texts.index(text)]) from error
        return list(map(known.__getitem__, texts))

    def numbers(self, column: str) -> list[float]:
        """NaN where one is missing."""

        def parse(text: str) -> float:
            if (number := parse_number(text, self.decimal_comma)) is None:
                hint = "; write decimals with a point" if "," in text else ""
                raise ValueError(f"`{column}` holds {text!r}, which is not a number{hint}")
            return number

        return self.read(column, parse)

    def tidy_rows(self, numeric: Collection[str]) -> Iterator[Row]:
        """With the `numeric` columns as numbers, and every other cell as text or a whole number."""
        number = cache(partial(_plain_number, decimal_comma=self.decimal_comma))
        columns: list[Iterable[Any]] = []
        for column, cells in self.cells.items():
            if column in numeric:
                columns.append(map(number, self.texts(column)))
            else:
                is_plain = set(map(type, cells)) <= {str, bool, NoneType}
                columns.append(cells if is_plain else map(_plain, cells))
        return (dict(zip(self.cells, row, strict=True)) for row in zip(*columns, strict=True))


@lru_cache(maxsize=4096)
def parse_number(text: str, decimal_comma: bool) -> float | None:
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING or _EXCUSED.match(text):
        return math.nan
    if decimal_comma or not _MAYBE_THOUSANDS.fullmatch(text):
        text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def _plain_number(text: str, decimal_comma: bool) -> float | str | None:
    if (number := parse_number(text, decimal_comma)) is None:  # in a row that is not counted
        return text
    whole = number.is_integer() and abs(number) < _LARGEST
    return None if math.isnan(number) else int(number) if whole else number


def _plain(cell: object) -> object:
    kept = cell is None or (isinstance(cell, int) and abs(cell) < _LARGEST)
    return cell if kept else cell_text(cell)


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
    cells: dict[str, list[Any]] = {column: [] for column in columns}
    lines, unescaped = array("l"), cache(_unescaped)  # which also keeps one copy of each text
    while part := list(islice(sheet.rows, _ROWS_AT_ONCE)):
        numbers, rows = zip(*part, strict=True)
        lines.extend(numbers)
        # The keys come first, so that no column is lost when every row is short.
        for key, *found in zip_longest(keys, *rows):
            if key:
                cells[key] += map(unescaped, found) if sheet.separator else found
    return Table(sheet.source, cells, lines, decimal_comma=sheet.separator == ";")


def _unescaped(cell: str | None) -> str | None:
    """Drops the apostrophe that our CSV exports put before what a spreadsheet would run."""
    return cell[1:] if cell and cell[0] == "'" and _ESCAPED.match(cell) else cell
