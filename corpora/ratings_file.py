"""Reads ratings tables and score tables. A study's own rows are read the same way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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
from corpora.limits import MAX_RATING
from corpora.records import Row
from corpora.rubric import RATING_COLUMNS, Criterion
from corpora.tables import Table, parse_number, read_table

ReplyScores = dict[str, dict[tuple[str, str], float]]  # metric → (item, system) → value


@dataclass(frozen=True, kw_only=True)
class Ratings(Counted):
    system: list[str]
    annotator: list[str] | None = None
    dialogue: list[str] | None = None
    reply: list[str] | None = None
    text: list[str] | None = None
    tags: list[str] | None = None
    position: list[float] | None = None
    round: list[float] | None = None


def ratings_from(table: Table, rubric: Sequence[Criterion] = ()) -> Ratings:
    """With no rubric, every other column that holds numbers is a criterion."""
    check_annotator_column(table)
    extra = [column for column in table.columns if column not in RATING_COLUMNS]
    columns = rubric_columns(table, rubric) if rubric else _numeric_columns(table, extra)
    rows, uncounted = counted_rows(table)

    has = table.cells.__contains__

    def texts(column: str) -> list[str] | None:
        return rows.texts(column) if has(column) else None

    # In other people's tables, a round is seldom one of an adaptive design.
    exported = has("page") and has("status")
    ratings = Ratings(
        table=table,
        item=names_in(rows, "item"),
        system=(systems := names_in(rows, "system")),
        values={key: rows.numbers(column) for key, column in columns.items()},
        annotator=names_in(rows, "annotator") if says_anything(table, "annotator") else None,
        dialogue=rows.read("dialogue", str.strip) if has("dialogue") else None,
        reply=rows.read("reply", str.strip) if has("reply") else None,
        text=texts("text"),
        tags=texts("tags"),
        position=rows.numbers("position") if has("position") else None,
        seconds=rows.numbers("seconds") if has("seconds") else None,
        common=rows.read("common", is_yes) if has("common") else None,
        round=rows.numbers("round") if exported and has("round") else None,
        roles=roles_in(rows, {"role": systems}),
        simulated=any(rows.read("simulated", is_yes)),
        uncounted=uncounted,
        ignored_columns=tuple(column for column in extra if column not in columns.values()),
    )
    _check_rows(ratings, rubric, rows)
    return ratings


def tidy_rows(ratings: Ratings) -> Iterator[Row]:
    """The table's rows, freed of what depended on its format, such as decimal commas."""
    table = ratings.table
    numeric = [c for c in table.columns if c not in (*RATING_COLUMNS, *ratings.ignored_columns)]
    return table.tidy_rows([*numeric, "position", "seconds"])


def read_scores(path: Path) -> ReplyScores:
    table = read_table(path, ("item", "system"))
    metrics = _numeric_columns(table, [c for c in table.columns if c not in RATING_COLUMNS])
    keys = list(zip(names_in(table, "item"), names_in(table, "system"), strict=True))
    scores: ReplyScores = {metric: {} for metric in metrics}
    for metric, known in scores.items():
        for key, line, value in zip(keys, table.lines, table.numbers(metric), strict=True):
            if not math.isnan(value) and known.setdefault(key, value) != value:
                raise InputError(f"item {key[0]} has a second {metric} for {key[1]}", path, line)
    return scores


def _numeric_columns(table: Table, candidates: list[str]) -> dict[str, str]:
    def holds_a_number(column: str) -> bool:
        parsed = (parse_number(text, True) for text in table.texts(column))
        return any(number is not None and not math.isnan(number) for number in parsed)

    found = {c: c for c in candidates if not BOOKKEEPING.fullmatch(c) and holds_a_number(c)}
    if not found:
        raise InputError("has no column of numbers beside `item` and `system`", table.source)
    return found


def _check_rows(ratings: Ratings, rubric: Sequence[Criterion], rows: Table) -> None:
    check_counts(rows, ratings.item, ratings.system)
    scales = {criterion.key: (criterion.low, criterion.high) for criterion in rubric}
    for key, values in ratings.values.items():
        low, high = scales.get(key, (-MAX_RATING, MAX_RATING))
        for value in (value for value in dict.fromkeys(values) if value < low or value > high):
            fault = f"outside its scale of {low} to {high}"
            fault = fault if key in scales else "too large for a rating; drop it if it is none"
            line = rows.lines[values.index(value)]
            raise InputError(f"`{key}` is {value:g}, {fault}", rows.source, line)
    if ratings.annotator:
        first: dict[tuple[str, str, str], int] = {}
        keys = zip(ratings.item, ratings.system, ratings.annotator, strict=True)
        for row, given in enumerate(keys):
            if (earlier := first.setdefault(given, row)) != row:
                item, system, annotator = given
                cause = f"{annotator} already rated {system} for item {item}"
                raise InputError(
                    f"{cause}, on line {rows.lines[earlier]}", rows.source, rows.lines[row]
                )
    if ratings.dialogue:
        check_dialogues(rows, ratings.item, ratings.dialogue)
