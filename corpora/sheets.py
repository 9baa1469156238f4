"""Finds the table in a CSV, TSV, workbook or JSON file: its separator, its header and its rows."""

import csv
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from corpora.errors import InputError
from corpora.files import Source, check_archive
from corpora.limits import MAX_CELLS, MAX_COLUMNS, MAX_FILE_BYTES
from corpora.names import column_key
from corpora.records import Row, is_json, keyed, read_records

Cells = Iterator[tuple[int, Sequence[Any]]]
Known = Callable[[str], bool]  # whether a heading is one that the caller expects

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_HEADER_WITHIN_ROWS = 50
_HOLDERS_OF_REPLIES = ("replies", "responses", "outputs", "answers", "predictions", "completions")


@dataclass(frozen=True)
class Sheet:
    source: str
    name: str  # in its workbook
    line: int  # of the header
    header: list[str]  # as written; a column without a heading has ""
    rows: Cells  # can be read once
    separator: str = ""


def cell_text(value: Any) -> str:
    if type(value) is str:
        return value
    # Spreadsheets hold every number as a float, so the id 3 arrives as 3.0.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, CellError):
        return value.value
    return "" if value is None else str(value)


def read_sheets(source: Source, known: Known, records: int | None = None) -> list[Sheet]:
    """The file's tables; only a workbook can have several. `records` caps what JSON is read."""
    if source.suffix in WORKBOOK_SUFFIXES:
        found = [_Candidate(name, cells, known) for name, cells in _workbook(source)]
        return [
            candidate.sheet(str(source), name=candidate.name) for candidate in found if candidate
        ]
    if is_json(source):
        return _json_sheets(source, records)
    found = [_Candidate(mark, _delimited(source, mark), known) for mark in ",\t;|"]
    if all(candidate.fault for candidate in found) and len({str(c.fault) for c in found}) == 1:
        raise InputError(str(found[0].fault))  # No separator is to blame.
    best = max(found, key=lambda candidate: candidate.merit)
    if best and best.spaced:
        best = _Candidate(best.name, _delimited(source, best.name, spaced=True), known)
    if not best and best.fault:
        raise best.fault
    return [best.sheet(str(source), separator=best.name)] if best else []


class _Candidate:
    """One sheet, or one way to split a text, with the row that is most likely its header."""

    def __init__(self, name: str, cells: Cells, known: Known) -> None:
        self.name, self._cells = name, cells
        self.fault: InputError | None = None
        self._top: list[tuple[int, Sequence[Any]]] = []
        try:
            for row in islice((row for row in cells if _filled(row[1])), _HEADER_WITHIN_ROWS):
                self._top.append(row)
        except InputError as error:  # Quoted cells do not parse under the wrong separator.
            self.fault = error
        self.merit: tuple[float, ...] = ()
        if not self._top:
            return
        rows = [_headings(row) for _, row in self._top]
        hits = [len({cell for cell in row if len(cell) < 60 and known(cell)}) for row in rows]
        filled = [sum(map(bool, row)) for row in rows]
        # A title is narrower than its table, though a header may leave a column unnamed.
        width, enough = median_low(map(len, rows)), min(max(median_low(filled) - 1, 2), max(filled))
        wide = next(
            (i for i, row in enumerate(rows) if len(row) >= width and filled[i] >= enough), 0
        )
        named = next((index for index, count in enumerate(hits) if count >= 2), wide)
        if not hits[named]:
            named = next((i for i in range(wide) if hits[i] and filled[i] >= enough), wide)
        self._at = named if hits[named] > hits[wide] and (named < wide or not hits[wide]) else wide
        self._header, width = rows[self._at], len(self._top[self._at][1])
        even = sum(len(row) == width for _, row in self._top[self._at :]) / len(rows)
        self.merit = (width > 1, hits[self._at], not self.fault, even, width)

    def __bool__(self) -> bool:
        return bool(self._top)

    @property
    def spaced(self) -> bool:
        """Whether the header was typed as `a, b, c`. Then such spaces are no part of a cell."""
        _, *cells = self._top[self._at][1]
        return bool(cells) and all(cell.startswith(" ") for cell in cells)

    def sheet(self, source: str, name: str = "", separator: str = "") -> Sheet:
        line = self._top[self._at][0]
        _check_width(self._header, source, line)
        return Sheet(source, name, line, self._header, self._rows(source), separator)

    def _rows(self, source: str) -> Cells:
        width, keys = len(self._header), list(map(column_key, self._header))
        last = self._header[-1].casefold()
        for line, row in chain(self._top[self._at + 1 :], self._cells):
            if len(row) > width and _filled(row[width:]):
                cause = f"has more cells than the {width} that the header names"
                raise InputError(cause, source, line)
            # Files joined end to end repeat their header.
            alike = len(row) >= width and cell_text(row[width - 1]).strip().casefold() == last
            if _filled(row) and not (alike and list(map(column_key, _headings(row))) == keys):
                yield line, row
        if self.fault:
            raise self.fault


def _filled(row: Sequence[Any]) -> bool:
    for cell in row:  # noqa: SIM110 - a generator for each row would double the cost
        if cell_text(cell).strip():
            return True
    return False


def _headings(row: Sequence[Any]) -> list[str]:
    cells = [cell_text(cell).strip().strip('"\ufeff') for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _check_width(header: Sequence[str], source: str, line: int) -> None:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"has more columns than the limit of {MAX_COLUMNS:,}", source, line)


def _delimited(source: Source, separator: str, *, spaced: bool = False) -> Cells:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(
        _text_lines(source), delimiter=separator, strict=True, skipinitialspace=spaced
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quotation mark is out of place or never closed ({error})"
        raise InputError(cause, str(source), line) from error


def _text_lines(source: Source) -> Iterator[str]:
    for number, line in enumerate(source.lines(), 1):
        if "\0" in line:
            cause = "holds a NUL character, so it is not UTF-8 text; save the file as UTF-8"
            raise InputError(cause, str(source), number)
        yield line


def _workbook(source: Source) -> Iterator[tuple[str, Cells]]:
    data = io.BytesIO(source.read())
    try:
        if zipfile.is_zipfile(data):
            with zipfile.ZipFile(data) as archive:
                check_archive(archive, str(source))
        data.seek(0)
        workbook = CalamineWorkbook.from_filelike(data)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            row, column = sheet.end or (0, 0)
            if (row + 1) * (column + 1) > MAX_CELLS:
                cause = f"the sheet {name} spans more cells than the limit of {MAX_CELLS:,}"
                raise InputError(cause, str(source))
            yield name, enumerate(sheet.to_python(skip_empty_area=False, preserve_errors=True), 1)
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(f"cannot be read as a workbook: {error}", str(source)) from error


def _json_sheets(source: Source, most: int | None) -> list[Sheet]:
    headings: dict[str, str] = {}
    rows = []
    for line, record in islice(read_records(source), most):
        flat = _flat(record)
        rows.append((line, row := keyed(flat, source, line)))
        if not row.keys() <= headings.keys():
            headings |= {column_key(k): k.strip() for k in flat if column_key(k) not in headings}
            _check_width(list(headings), str(source), line)
    cells = ((line, [row.get(key) for key in headings]) for line, row in rows)
    return [Sheet(str(source), "", rows[0][0], list(headings.values()), cells)] if rows else []


def _flat(record: Row) -> Row:
    """An object inside a record becomes columns: `meta.topic`, or a reply under its system."""
    flat: Row = {}
    for key, value in record.items():
        if not isinstance(value, dict):
            flat[key] = value
        elif column_key(key) in _HOLDERS_OF_REPLIES and value.keys().isdisjoint(record):
            flat |= value
        else:
            flat |= {f"{key}.{inner}": cell for inner, cell in value.items()}
    return flat
