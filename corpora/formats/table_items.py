"""Turns a table's rows into items: a row for each reply, or a column for each system."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Any

from python_calamine import CellError

from corpora.errors import InputError
from corpora.fields import context_of, name_of, optional_name, references_of, text_of
from corpora.items import Item
from corpora.limits import MAX_ITEMS, TOO_MANY_ITEMS
from corpora.merging import Found, made_id, wording
from corpora.reading import Columns
from corpora.records import check_value, parse_json
from corpora.sheets import Sheet, cell_text

_SHARED = ("context", "message", "dialogue", "fact", "reference")  # by all rows of an item
_JSON_LIST = re.compile(r'\s*\[\s*(\{\s*"|"|\]\s*$)')
_PYTHON_LIST = re.compile(r"\s*\[(\{'|'|\").*\]\s*$", re.DOTALL)
_LONGEST_PYTHON_LIST = 1_000_000


@dataclass
class _Draft:
    line: int
    cells: dict[str, Any]
    replies: dict[str, str] = field(default_factory=dict)


def rows_as_items(
    sheet: Sheet, columns: Columns, file_name: str, notes: list[str]
) -> Iterator[Found]:
    """With a column of replies and none of systems' names, the system is `file_name`."""
    if fault := _fault(columns):
        raise InputError(fault, sheet.source)
    count, blank = 0, Counter[str]()
    for name, draft in _Rows(sheet, columns, file_name).drafts():
        try:
            item = _item(name, draft, columns, sheet.source)
        except ValueError as error:
            raise InputError(str(error), sheet.source, draft.line) from error
        yield item, sheet.source, draft.line
        count += 1
        if not all(draft.replies.values()):
            blank.update(system for system, text in draft.replies.items() if not text)
    if not count:
        raise InputError("holds no items", sheet.source)
    notes += [
        f"{system} has an empty cell in {empty:,} of {count:,} items; "
        "annotators will see an empty reply."
        for system, empty in blank.items()
    ]


def _fault(columns: Columns) -> str:
    if not (columns.context or columns.message):
        return "choose the column that holds the context"
    if columns.systems and (columns.system or columns.reply):
        return "choose either a column for each system, or one column of replies, not both"
    if columns.system and not columns.reply:
        return "choose the column that holds the replies"
    if both := {columns.context, columns.message, columns.system} & {
        *columns.systems,
        columns.reply or "",
    }:
        return f"the column `{both.pop()}` is chosen twice"
    return ""


class _Rows:
    def __init__(self, sheet: Sheet, columns: Columns, file_name: str) -> None:
        at = sheet.header.index
        self._sheet = sheet
        self._drafts: dict[str, _Draft] = {}
        self._first_lines: dict[str, int] = {}
        self._columns, self._width = columns, len(sheet.header)
        self._item = at(columns.item) if columns.item else None
        self._system = at(columns.system) if columns.system else None
        self._shared = [(role, at(c)) for role in _SHARED if (c := getattr(columns, role))]
        self._replies = [(name, name, at(name)) for name in columns.systems]
        if columns.reply:
            self._replies = [(file_name, columns.reply, at(columns.reply))]
        self._previous = ""
        self._occurrences: Counter[tuple[str, str]] = Counter()

    def drafts(self) -> Iterator[tuple[str, _Draft]]:
        for line, cells in self._sheet.rows:
            try:
                self._add(line, cells)
            except ValueError as error:
                raise InputError(str(error), self._sheet.source, line) from error
            if self._system is None:  # Otherwise any later row may add to the item.
                yield self._drafts.popitem()
        yield from self._drafts.items()

    def _add(self, line: int, row: Sequence[Any]) -> None:
        if len(row) < self._width:
            for _, column, index in self._replies:
                if index >= len(row):
                    raise ValueError(f"the row ends before its `{column}` column")
            row = [*row, *[""] * (self._width - len(row))]
        system = ""
        if self._system is not None:
            system = name_of(_plain(row[self._system]), self._columns.system or "")
        name = self._previous = self._name(row, system)
        if (first := self._first_lines.get(name)) is None:
            if len(self._first_lines) == MAX_ITEMS:
                raise ValueError(TOO_MANY_ITEMS)
            self._first_lines[name] = line
            draft = self._drafts[name] = _Draft(line, {role: row[i] for role, i in self._shared})
        elif not system:
            raise ValueError(f"the id {name} is used twice, first on line {first}")
        else:
            self._agree(name, draft := self._drafts[name], row)
        for default, column, index in self._replies:
            if system in draft.replies:
                raise ValueError(f"item {name} has a second reply from {system}")
            if row[index] is not None:
                key = system or name_of(default, "system")
                draft.replies[key] = text_of(_plain(row[index]), column)

    def _name(self, row: Sequence[Any], system: str) -> str:
        if self._item is not None and cell_text(row[self._item]).strip():
            return name_of(_plain(row[self._item]), self._columns.item or "")
        texts = {role: cell_text(row[index]) for role, index in self._shared if role != "reference"}
        if not (texts.get("context", "").strip() or texts.get("message", "").strip()):
            # Merged cells, or cells that are filled in on an item's first row only.
            if system and self._previous:
                return self._previous
            raise ValueError(f"`{self._columns.item or self._columns.context}` is empty")
        if self._item is not None:
            raise ValueError(f"`{self._columns.item}` is empty")
        first = made_id(texts.values())
        self._occurrences[first, system] += 1
        count = self._occurrences[first, system]
        return first if count == 1 else made_id(texts.values(), count)

    def _agree(self, name: str, draft: _Draft, row: Sequence[Any]) -> None:
        for role, index in self._shared:
            if row[index] == draft.cells[role] or not (new := wording(cell_text(row[index]))):
                continue
            if not (old := wording(cell_text(draft.cells[role]))):
                draft.cells[role] = row[index]
            elif old != new:
                column = getattr(self._columns, role)
                raise ValueError(
                    f"item {name} has a different `{column}` from the one on line {draft.line}"
                )


def _item(name: str, draft: _Draft, columns: Columns, source: str) -> Item:
    cells = {role: _plain(cell) for role, cell in draft.cells.items() if cell is not None}
    last = text_of(cells.get("message", ""), columns.message or "").strip()
    written = cells.get("context", "")
    listed = written if isinstance(written, list) else _listed(cell_text(written), source, draft)
    if not (context := context_of(listed, columns.context or "", last)):
        raise ValueError(f"`{columns.context or columns.message}` is empty")
    facts = references_of(cells.get("fact"), columns.fact or "")
    return Item(
        id=name,
        context=context,
        replies=draft.replies,
        references=references_of(cells.get("reference"), columns.reference or ""),
        dialogue=optional_name(cells.get("dialogue"), columns.dialogue or ""),
        grounding={"fact": "\n".join(facts)} if facts else {},
    )


def _listed(text: str, source: str, draft: _Draft) -> Any:
    """The messages of a cell that holds them as JSON, or as pandas writes a list; else the text."""
    if _PYTHON_LIST.match(text) and "'" in text and len(text) < _LONGEST_PYTHON_LIST:
        try:
            value = parse_json(text, source)
        except InputError:
            try:
                value = ast.literal_eval(text.strip())
            except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError) as error:
                raise ValueError("the context starts like a list, but is not one") from error
    elif _JSON_LIST.match(text):
        value = parse_json(text, source, draft.line)
    else:
        return text
    check_value(value, text, source, draft.line)
    return value


def _plain(cell: Any) -> Any:
    """A workbook turns `TRUE` or `10:30` into values of its own."""
    if type(cell) is str:
        return cell
    if isinstance(cell, CellError):
        raise ValueError(f"a cell holds the error {cell.value}; was its text run as a formula?")
    return str(cell) if isinstance(cell, bool | date | time | timedelta) else cell
