"""Reads ratings tables and score tables. A study's own rows are read the same way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
from corpora.limits import MAX_ITEMS, MAX_RATING, MAX_SYSTEMS, TOO_MANY_ITEMS
from corpora.records import Row
from corpora.rubric import RATING_COLUMNS, Criterion
from corpora.sheets import cell_text
from corpora.tables import Table, parse_number, plain_row, read_table

ReplyScores = dict[str, dict[tuple[str, str], float]]  # metric → (item, system) → value


@dataclass(frozen=True)
class Ratings:
    """The counted rows, by column. NaN is a missing number, and None a column the table lacks."""

    table: Table  # as it was read, uncounted rows included
    item: list[str]
    system: list[str]
    values: dict[str, list[float]]
    annotator: list[str] | None = None
    dialogue: list[str] | None = None
    reply: list[str] | None = None
    text: list[str] | None = None
    tags: list[str] | None = None
    position: list[float] | None = None
    seconds: list[float] | None = None
    common: list[bool] | None = None
    round: list[float] | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    simulated: bool = False
    uncounted: dict[str, int] = field(default_factory=dict)  # rows, by status
    ignored_columns: tuple[str, ...] = ()


def read_ratings(path: Path, rubric: Sequence[Criterion] = ()) -> Ratings:
    table = read_table(path, ("item", "system"))
    if not table.rows:
        raise InputError("holds no ratings", path)
    return ratings_from(table, rubric)


def ratings_from(table: Table, rubric: Sequence[Criterion] = ()) -> Ratings:
    """With no rubric, every other column that holds numbers is a criterion."""
    check_annotator_column(table)
    extra = [column for column in table.columns if column not in RATING_COLUMNS]
    columns = rubric_columns(table, rubric) if rubric else _numeric_columns(table, extra)
    rows, uncounted = counted_rows(table)

    def texts(column: str) -> list[str] | None:
        return [cell_text(r.get(column)) for _, r in rows] if column in table.columns else None

    def numbers(column: str) -> list[float]:
        return [table.number(line, row, column) for line, row in rows]

    named = any(cell_text(row.get("annotator")).strip() for _, row in table.rows)
    common = texts("common")
    # In other people's tables, a round is seldom one of an adaptive design.
    exported = {"page", "status"} <= set(table.columns)
    ratings = Ratings(
        table=table,
        item=names_in(table, rows, "item"),
        system=names_in(table, rows, "system"),
        values={key: numbers(column) for key, column in columns.items()},
        annotator=names_in(table, rows, "annotator") if named else None,
        dialogue=texts("dialogue"),
        reply=texts("reply"),
        text=texts("text"),
        tags=texts("tags"),
        position=numbers("position") if "position" in table.columns else None,
        seconds=numbers("seconds") if "seconds" in table.columns else None,
        common=None if common is None else list(map(is_yes, common)),
        round=numbers("round") if exported and "round" in table.columns else None,
        roles=roles_in(table, rows, {"system": "role"}),
        simulated=any(map(is_yes, set(texts("simulated") or ()))),
        uncounted=uncounted,
        ignored_columns=tuple(column for column in extra if column not in columns.values()),
    )
    _check_rows(ratings, rubric, [line for line, _ in rows], table.source)
    return ratings


def tidy_rows(ratings: Ratings) -> Iterator[Row]:
    """The table's rows, freed of what depended on its format, such as decimal commas."""
    table = ratings.table
    numeric = [c for c in table.columns if c not in (*RATING_COLUMNS, *ratings.ignored_columns)]
    numeric += [column for column in ("position", "seconds") if column in table.columns]
    return (plain_row(table, row, numeric) for _, row in table.rows)


def read_scores(path: Path) -> ReplyScores:
    table = read_table(path, ("item", "system"))
    metrics = _numeric_columns(table, [c for c in table.columns if c not in RATING_COLUMNS])
    keys = zip(
        names_in(table, table.rows, "item"), names_in(table, table.rows, "system"), strict=True
    )
    scores: ReplyScores = {metric: {} for metric in metrics}
    for key, (line, row) in zip(keys, table.rows, strict=True):
        for metric in metrics:
            value = table.number(line, row, metric)
            if not math.isnan(value) and scores[metric].setdefault(key, value) != value:
                raise InputError(f"item {key[0]} has a second {metric} for {key[1]}", path, line)
    return scores


def _numeric_columns(table: Table, candidates: list[str]) -> dict[str, str]:
    def holds_a_number(column: str) -> bool:
        parsed = (parse_number(cell_text(row.get(column)), True) for _, row in table.rows)
        return any(number is not None and not math.isnan(number) for number in parsed)

    found = {c: c for c in candidates if not BOOKKEEPING.fullmatch(c) and holds_a_number(c)}
    if not found:
        raise InputError("has no column of numbers beside `item` and `system`", table.source)
    return found


def _check_rows(
    ratings: Ratings, rubric: Sequence[Criterion], lines: list[int], source: str
) -> None:
    if len(set(ratings.system)) > MAX_SYSTEMS:
        raise InputError(f"names more systems than the limit of {MAX_SYSTEMS}", source)
    if len(set(ratings.item)) > MAX_ITEMS:
        raise InputError(TOO_MANY_ITEMS, source)
    for criterion in rubric:
        low, high = criterion.low, criterion.high
        for line, value in zip(lines, ratings.values[criterion.key], strict=True):
            if value < low or value > high:
                cause = f"`{criterion.key}` is {value:g}, outside its scale of {low} to {high}"
                raise InputError(cause, source, line)
    for column, values in ratings.values.items():
        for line, value in zip(lines, values, strict=True):
            if abs(value) > MAX_RATING:
                cause = f"`{column}` is {value:g}, too large for a rating; drop it if it is none"
                raise InputError(cause, source, line)
    if ratings.annotator:
        first: dict[tuple[str, str, str], int] = {}
        keys = zip(ratings.item, ratings.system, ratings.annotator, strict=True)
        for line, key in zip(lines, keys, strict=True):
            if key in first:
                cause = f"{key[2]} already rated {key[1]} for item {key[0]}, on line {first[key]}"
                raise InputError(cause, source, line)
            first[key] = line
    if ratings.dialogue:
        dialogues: dict[str, str] = {}
        for line, item, dialogue in zip(lines, ratings.item, ratings.dialogue, strict=True):
            if (
                dialogue.strip()
                and dialogues.setdefault(item, dialogue.strip()) != dialogue.strip()
            ):
                raise InputError(f"item {item} belongs to two dialogues", source, line)
