"""Reads comparisons tables. A pairwise study's own rows are read the same way."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from corpora.columns import (
    BOOKKEEPING,
    check_annotator_column,
    counted_rows,
    is_yes,
    names_in,
    roles_in,
    rubric_columns,
)
from corpora.errors import InputError
from corpora.items import Role
from corpora.limits import MAX_ITEMS, MAX_SYSTEMS, TOO_MANY_ITEMS
from corpora.records import Row
from corpora.rubric import COMPARISON_COLUMNS, RATING_COLUMNS, Criterion
from corpora.sheets import cell_text
from corpora.tables import Table, parse_number, plain_row

CHOICES = {"left": 1.0, "tie": 0.0, "right": -1.0}

_SIDES = ("left", "right")
_OTHER_WORDS_FOR_A_TIE = {"tied", "draw", "equal", "same"}
_NOT_CRITERIA = {*RATING_COLUMNS, *COMPARISON_COLUMNS}


@dataclass(frozen=True)
class Comparisons:
    """The counted rows, by column. Where the table lacks a column, its texts are empty."""

    table: Table  # as it was read, uncounted rows included
    item: list[str]
    left: list[str]
    right: list[str]
    values: dict[str, list[float]]  # as in CHOICES; NaN where nothing was chosen
    annotator: list[str]  # empty for an identical pair
    identical: list[bool]
    dialogue: list[str]
    step: list[str]
    page: list[str]
    texts: tuple[list[str], list[str]] | None = None  # left, right
    seconds: list[float] | None = None
    common: list[bool] | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    simulated: bool = False
    uncounted: dict[str, int] = field(default_factory=dict)  # rows, by status
    ignored_columns: tuple[str, ...] = ()


def comparisons_from(table: Table, rubric: Sequence[Criterion] = ()) -> Comparisons:
    """With no rubric, every other column that holds choices is a criterion."""
    check_annotator_column(table)
    extra = [column for column in table.columns if column not in _NOT_CRITERIA]
    columns = rubric_columns(table, rubric) if rubric else _choice_columns(table, extra)
    rows, uncounted = counted_rows(table)

    def texts(column: str) -> list[str]:
        return [cell_text(row.get(column)) for _, row in rows]

    def labels(column: str) -> list[str]:
        return [text.strip() for text in texts(column)]

    identical = list(map(is_yes, texts("identical")))
    asked = [row for row, same in zip(rows, identical, strict=True) if not same]
    named = any(cell_text(row.get("annotator")).strip() for _, row in asked)
    annotators = iter(names_in(table, asked, "annotator") if named else [""] * len(asked))
    systems = names_in(table, rows, *_SIDES, kind="system")
    has = set(table.columns).__contains__
    found = Comparisons(
        table=table,
        item=names_in(table, rows, "item"),
        left=systems[: len(rows)],
        right=systems[len(rows) :],
        values={
            key: [
                _value(table, *row, column, same) for row, same in zip(rows, identical, strict=True)
            ]
            for key, column in columns.items()
        },
        annotator=["" if same else next(annotators) for same in identical],
        identical=identical,
        dialogue=labels("dialogue"),
        step=labels("step"),
        page=labels("page"),
        texts=(texts("left_text"), texts("right_text"))
        if has("left_text") and has("right_text")
        else None,
        seconds=[table.number(*row, "seconds") for row in rows] if has("seconds") else None,
        common=list(map(is_yes, texts("common"))) if has("common") else None,
        roles=roles_in(table, rows, {side: f"{side}_role" for side in _SIDES}),
        simulated=any(map(is_yes, set(texts("simulated")))),
        uncounted=uncounted,
        ignored_columns=tuple(column for column in extra if column not in columns.values()),
    )
    _check_rows(found, [line for line, _ in rows], table.source)
    return found


def tidy_comparisons(comparisons: Comparisons) -> Iterator[Row]:
    """The table's rows, freed of what depended on its format, such as decimal commas."""
    table = comparisons.table
    return (plain_row(table, row, {"seconds"} & set(table.columns)) for _, row in table.rows)


def _choice(row: Row, column: str) -> float | None:
    """A side, a tie, or the winner's name. None for anything else."""
    word = cell_text(row.get(column)).strip().casefold()
    if word in CHOICES:
        return CHOICES[word]
    for side in _SIDES:
        if word and word == cell_text(row.get(side)).strip().casefold():
            return CHOICES[side]
    if word in _OTHER_WORDS_FOR_A_TIE:
        return CHOICES["tie"]
    number = parse_number(word, False)
    return number if number is not None and math.isnan(number) else None


def _value(table: Table, line: int, row: Row, column: str, identical: bool) -> float:
    value = _choice(row, column)
    if value is None:
        cause = f"`{column}` holds {row[column]!r}; it should be left, right or tie"
        raise InputError(cause, table.source, line)
    if identical and abs(value) == 1:
        raise InputError(
            f"the pair is `identical`, so `{column}` must be a tie", table.source, line
        )
    return CHOICES["tie"] if identical else value


def _choice_columns(table: Table, candidates: list[str]) -> dict[str, str]:
    def holds_choices(column: str) -> bool:
        if any(cell_text(row.get(column)).strip().casefold() in CHOICES for _, row in table.rows):
            return True
        # Notes may happen to hold a system's name, so names must be most of a column.
        found = Counter(_choice(row, column) for _, row in table.rows)
        return found[1] + found[0] + found[-1] > found[None]

    found = {c: c for c in candidates if not BOOKKEEPING.fullmatch(c) and holds_choices(c)}
    if not found:
        raise InputError("has no column whose cells say left, right or tie", table.source)
    return found


def _check_rows(found: Comparisons, lines: list[int], source: str) -> None:
    if len({*found.left, *found.right}) > MAX_SYSTEMS:
        raise InputError(f"names more systems than the limit of {MAX_SYSTEMS}", source)
    if len(set(found.item)) > MAX_ITEMS:
        raise InputError(TOO_MANY_ITEMS, source)
    first: dict[tuple[str, ...], int] = {}
    dialogues: dict[str, str] = {}
    columns = (found.item, found.dialogue, found.step, found.annotator, found.left, found.right)
    for line, item, dialogue, step, annotator, left, right in zip(lines, *columns, strict=True):
        if left == right:
            raise InputError(f"{left} is compared with itself", source, line)
        key = (item, step and dialogue, step, annotator, left, right)
        if annotator and first.setdefault(key, line) != line:
            cause = f"{annotator} already compared {left} with {right} for item {item}"
            raise InputError(f"{cause}, on line {first[key]}", source, line)
        # Chats that start from one opening are different dialogues.
        if dialogue and not step and dialogues.setdefault(item, dialogue) != dialogue:
            raise InputError(f"item {item} belongs to two dialogues", source, line)
