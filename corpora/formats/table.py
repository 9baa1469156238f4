"""Tables of replies or of ratings, whose columns are guessed or chosen by the user."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from corpora.errors import InputError
from corpora.files import Source
from corpora.formats.base import PREVIEW_ROWS, Format, Load, chosen_split
from corpora.formats.table_items import rows_as_items
from corpora.guessing import Guess, guess_columns
from corpora.headings import is_known
from corpora.merging import Found
from corpora.names import column_key
from corpora.reading import Columns, Description
from corpora.records import is_json
from corpora.sheets import WORKBOOK_SUFFIXES, Sheet, cell_text, read_sheets

_ROWS_TO_GUESS_FROM = 1000
_LABELS = {",": "CSV table", ";": "CSV table", "|": "CSV table", "\t": "TSV table"}


class TableFormat(Format):
    key = "table"
    label = "Table"

    def claims(self, source: Source) -> bool:
        return True

    def describe(self, sources: Sequence[Source], split: str | None) -> Description:
        sheets = tables_in(sources[0], _ROWS_TO_GUESS_FROM)
        names = [sheet.name for sheet in sheets] if len(sheets) > 1 else []
        table = OpenTable(_chosen(sheets, split) if split else sheets[0])
        guess = table.guess()
        label = "JSON table" if is_json(sources[0]) else "Table"
        return Description(
            self.key,
            "Workbook"
            if sources[0].suffix in WORKBOOK_SUFFIXES
            else _LABELS.get(table.sheet.separator, label),
            guess.kind,
            table.sheet.header,
            table.top[:PREVIEW_ROWS],
            guess.columns,
            names,
            doubt=guess.doubt,
        )

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        for source in sources:
            table = OpenTable(_chosen(tables_in(source), load.reading.split))
            columns = load.reading.columns
            # A mapping is made for the first file. Another may have other systems' columns.
            if columns is None or (source != sources[0] and table.lacks(columns)):
                guess = table.guess()
                if guess.kind == "ratings":
                    raise InputError("holds ratings, not replies to be rated", str(source))
                columns = table.sure(guess)
                if unused := table.unused(columns):
                    load.gathering.notes.append(f"Columns left out: {', '.join(unused)}.")
            notes = load.gathering.notes
            yield from rows_as_items(table.sheet, table.checked(columns), source.place.stem, notes)


class OpenTable:
    """A sheet in which every column has a heading of its own, with its first rows as text."""

    def __init__(self, sheet: Sheet) -> None:
        first = list(islice(sheet.rows, _ROWS_TO_GUESS_FROM))
        width = len(sheet.header)
        self.top = [
            [_shown(cell) for cell in row[:width]] + [""] * (width - len(row)) for _, row in first
        ]
        self.written = sheet.header
        seen: Counter[str] = Counter()
        header = []
        for number, heading in enumerate(sheet.header, 1):
            unique = heading or f"column {number}"
            while unique in header:
                seen[heading] += 1
                unique = f"{heading} ({seen[heading] + 1})"
            header.append(unique)
        self.sheet = replace(sheet, header=header, rows=chain(first, sheet.rows))
        self._sample = {name: [row[i] for row in self.top] for i, name in enumerate(header)}

    def guess(self, kind: str | None = None) -> Guess:
        guess = guess_columns(self._sample, kind)
        used = _used(guess.columns)
        if twice := [name for name in used if self.written.count(name) > 1]:
            return replace(guess, doubt=f"the column `{twice[0]}` appears twice")
        return guess

    def sure(self, guess: Guess) -> Columns:
        if not self.top:
            raise InputError(f"holds no {guess.kind}", self.sheet.source)
        if guess.doubt:
            cause = f"{guess.doubt}. Say which column is which, or rename or remove some"
            raise self._refusal(cause)
        return guess.columns

    def lacks(self, columns: Columns) -> list[str]:
        return [name for name in _used(columns) if self._heading(name) is None]

    def unused(self, columns: Columns) -> list[str]:
        used = _used(columns)
        return [name for name in self.written if name and name not in used]

    def checked(self, columns: Columns) -> Columns:
        """The same choice, spelled as the header is."""
        if missing := self.lacks(columns):
            raise self._refusal(f"has no column `{missing[0]}`")
        single = columns.model_dump(exclude={"systems"})
        return Columns(
            **{role: self._heading(name) for role, name in single.items() if name},
            systems=tuple(dict.fromkeys(self._heading(name) or "" for name in columns.systems)),
        )

    def _heading(self, name: str) -> str | None:
        alike = (h for h in self.sheet.header if column_key(h) == column_key(name))
        return name if name in self.sheet.header else next(alike, None)

    def _refusal(self, cause: str) -> InputError:
        listed = ", ".join(name[:40] for name in self.sheet.header[:30])
        return InputError(f"{cause} (the columns are {listed})", self.sheet.source, self.sheet.line)


def tables_in(source: Source, records: int | None = None) -> list[Sheet]:
    """A workbook's notes are passed over when another of its sheets has headings that we know."""
    sheets = read_sheets(source, is_known, records)
    if not sheets:
        raise InputError("holds no items: it is empty", str(source))
    wide = [sheet for sheet in sheets if len(sheet.header) > 1]
    return [sheet for sheet in wide if any(map(is_known, sheet.header))] or wide or sheets


def _chosen(sheets: list[Sheet], split: str | None) -> Sheet:
    names = [sheet.name for sheet in sheets]
    if len(sheets) == 1:
        return sheets[0]
    if not split:
        cause = f"the sheets {' and '.join(names)} each hold a table; choose one as the split"
        raise InputError(cause, sheets[0].source)
    return sheets[names.index(chosen_split(names, split, sheets[0].source))]


def _used(columns: Columns) -> list[str]:
    single = columns.model_dump(exclude={"systems"}).values()
    return [name for name in (*single, *columns.systems) if name]


def _shown(cell: Any) -> str:
    nested = isinstance(cell, list | dict)
    return json.dumps(cell, ensure_ascii=False) if nested else cell_text(cell)
