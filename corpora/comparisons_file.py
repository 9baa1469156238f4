"""Reads comparisons tables. A pairwise study's own rows are read the same way."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from corpora.columns import (
    BOOKKEEPING,
    Counted,
    check_annotator_column,
    check_counts,
    check_dialogues,
    counted_rows,
    is_yes,
    names_in,
    roles_in,
    rubric_columns,
    says_anything,
)
from corpora.errors import InputError
from corpora.names import Spellings
from corpora.records import Row
from corpora.rubric import COMPARISON_COLUMNS, RATING_COLUMNS, SIDES, Criterion
from corpora.tables import Table, parse_number

CHOICES = {"left": 1.0, "tie": 0.0, "right": -1.0}

_OTHER_WORDS_FOR_A_TIE = {"tied", "draw", "equal", "same"}
_NOT_CRITERIA = {*RATING_COLUMNS, *COMPARISON_COLUMNS}


@dataclass(frozen=True, kw_only=True)
class Comparisons(Counted):
    """Its values are as in CHOICES. Where the table lacks a column, its texts are empty."""

    left: list[str]
    right: list[str]
    annotator: list[str]  # empty for an identical pair
    identical: list[bool]
    dialogue: list[str]
    step: list[str]
    page: list[str]
    texts: tuple[list[str], list[str]] | None = None  # left, right


def comparisons_from(table: Table, rubric: Sequence[Criterion] = ()) -> Comparisons:
    """With no rubric, every other column that holds choices is a criterion."""
    check_annotator_column(table)
    extra = [column for column in table.columns if column not in _NOT_CRITERIA]
    columns = rubric_columns(table, rubric) if rubric else _choice_columns(table, extra)
    rows, uncounted = counted_rows(table)

    identical, has = rows.read("identical", is_yes), table.cells.__contains__
    asked = rows.where([not same for same in identical])
    named = says_anything(asked, "annotator")
    annotators = iter(names_in(asked, "annotator") if named else [""] * len(asked))
    spellings = Spellings("system")
    left, right = (names_in(rows, side, spellings) for side in SIDES)
    found = Comparisons(
        table=table,
        item=names_in(rows, "item"),
        left=left,
        right=right,
        values={key: _values(rows, column, identical) for key, column in columns.items()},
        annotator=["" if same else next(annotators) for same in identical],
        identical=identical,
        dialogue=rows.read("dialogue", str.strip),
        step=rows.read("step", str.strip),
        page=rows.read("page", str.strip),
        texts=(rows.texts("left_text"), rows.texts("right_text"))
        if has("left_text") and has("right_text")
        else None,
        seconds=rows.numbers("seconds") if has("seconds") else None,
        common=rows.read("common", is_yes) if has("common") else None,
        roles=roles_in(rows, {"left_role": left, "right_role": right}),
        simulated=any(rows.read("simulated", is_yes)),
        uncounted=uncounted,
        ignored_columns=tuple(column for column in extra if column not in columns.values()),
    )
    _check_rows(found, rows)
    return found


def tidy_comparisons(comparisons: Comparisons) -> Iterator[Row]:
    """The table's rows, freed of what depended on its format, such as decimal commas."""
    return comparisons.table.tidy_rows(["seconds"])


def _choices(table: Table, column: str) -> list[float | None]:
    return list(map(cache(_choice), *map(table.texts, (column, *SIDES))))


def _choice(text: str, *systems: str) -> float | None:
    """A side, a tie, or the winner's name. None for anything else."""
    word = text.strip().casefold()
    if word in CHOICES:
        return CHOICES[word]
    for side, system in zip(SIDES, systems, strict=True):
        if word and word == system.strip().casefold():
            return CHOICES[side]
    if word in _OTHER_WORDS_FOR_A_TIE:
        return CHOICES["tie"]
    number = parse_number(word, False)
    return number if number is not None and math.isnan(number) else None


def _values(rows: Table, column: str, identical: list[bool]) -> list[float]:
    values = []
    for row, value in enumerate(_choices(rows, column)):
        if value is None:
            cause = f"`{column}` holds {rows.cells[column][row]!r}; it should be left, right or tie"
            raise InputError(cause, rows.source, rows.lines[row])
        if identical[row] and abs(value) == 1:
            cause = f"the pair is `identical`, so `{column}` must be a tie"
            raise InputError(cause, rows.source, rows.lines[row])
        values.append(CHOICES["tie"] if identical[row] else value)
    return values


def _choice_columns(table: Table, candidates: list[str]) -> dict[str, str]:
    def holds_choices(column: str) -> bool:
        if any(text.strip().casefold() in CHOICES for text in table.texts(column)):
            return True
        # Notes may happen to hold a system's name, so names must be most of a column.
        found = Counter(_choices(table, column))
        return found[1] + found[0] + found[-1] > found[None]

    found = {c: c for c in candidates if not BOOKKEEPING.fullmatch(c) and holds_choices(c)}
    if not found:
        raise InputError("has no column whose cells say left, right or tie", table.source)
    return found


def _check_rows(found: Comparisons, rows: Table) -> None:
    check_counts(rows, found.item, [*found.left, *found.right])
    source, lines = rows.source, rows.lines
    first: dict[tuple[str, ...], int] = {}
    columns = (found.item, found.dialogue, found.step, found.annotator, found.left, found.right)
    for line, item, dialogue, step, annotator, left, right in zip(lines, *columns, strict=True):
        if left == right:
            raise InputError(f"{left} is compared with itself", source, line)
        key = (item, step and dialogue, step, annotator, left, right)
        if annotator and first.setdefault(key, line) != line:
            cause = f"{annotator} already compared {left} with {right} for item {item}"
            raise InputError(f"{cause}, on line {first[key]}", source, line)
    # Chats that start from one opening are different dialogues.
    stored = [
        "" if step else dialogue for dialogue, step in zip(found.dialogue, found.step, strict=True)
    ]
    check_dialogues(rows, found.item, stored)
