"""Reads ratings tables and score tables. A study's own rows are read the same way."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast, get_args

from corpora.errors import InputError
from corpora.items import Role
from corpora.limits import MAX_ITEMS, MAX_RATING, MAX_SYSTEMS, TOO_MANY_ITEMS
from corpora.names import Spellings, column_key
from corpora.records import Row
from corpora.rubric import RATING_COLUMNS, Criterion
from corpora.sheets import cell_text
from corpora.tables import Table, parse_number, read_table

ReplyScores = dict[str, dict[tuple[str, str], float]]  # metric → (item, system) → value

_STATUSES = ("counted", "surplus", "excluded")
_ROLES = get_args(Role)
_YES = {"true", "yes", "1"}
_OTHER_NAMES_FOR_ANNOTATOR = {
    f"{name}{suffix}"
    for name in ("annotator", "rater", "worker", "judge", "participant", "coder")
    for suffix in ("", "id", "_id")
}
# Often numeric, and never a criterion.
_BOOKKEEPING = re.compile(r"(.*_)?id|index|row|turn|timestamp|date|unnamed:_0")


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
    _check_annotator_column(table)
    extra = [column for column in table.columns if column not in RATING_COLUMNS]
    columns = _rubric_columns(table, rubric) if rubric else _numeric_columns(table, extra)
    statuses = [_choice(table, line, row, "status", _STATUSES) for line, row in table.rows]
    rows = [row for row, status in zip(table.rows, statuses, strict=True) if status == "counted"]

    def texts(column: str) -> list[str] | None:
        return [cell_text(r.get(column)) for _, r in rows] if column in table.columns else None

    def numbers(column: str) -> list[float]:
        return [table.number(line, row, column) for line, row in rows]

    named = any(cell_text(row.get("annotator")).strip() for _, row in table.rows)
    common = texts("common")
    ratings = Ratings(
        table=table,
        item=_names(table, rows, "item"),
        system=_names(table, rows, "system"),
        values={key: numbers(column) for key, column in columns.items()},
        annotator=_names(table, rows, "annotator") if named else None,
        dialogue=texts("dialogue"),
        reply=texts("reply"),
        text=texts("text"),
        tags=texts("tags"),
        position=numbers("position") if "position" in table.columns else None,
        seconds=numbers("seconds") if "seconds" in table.columns else None,
        common=None if common is None else [text.strip().lower() in _YES for text in common],
        roles=_roles(table, rows),
        simulated=any(text.strip().lower() in _YES for text in set(texts("simulated") or ())),
        uncounted=dict(Counter(status for status in statuses if status != "counted")),
        ignored_columns=tuple(column for column in extra if column not in columns.values()),
    )
    _check_rows(ratings, rubric, [line for line, _ in rows], table.source)
    return ratings


def tidy_rows(ratings: Ratings) -> Iterator[Row]:
    """The table's rows, freed of what depended on its format, such as decimal commas."""
    table = ratings.table
    numeric = [c for c in table.columns if c not in (*RATING_COLUMNS, *ratings.ignored_columns)]
    numeric += [column for column in ("position", "seconds") if column in table.columns]
    for _, row in table.rows:
        tidy: Row = {
            k: v if isinstance(v, int | str | None) else cell_text(v) for k, v in row.items()
        }
        for column in numeric:
            number = parse_number(cell_text(row.get(column)), table.decimal_comma)
            if number is not None:
                whole = int(number) if number.is_integer() else number
                tidy[column] = None if math.isnan(number) else whole
        yield tidy


def read_scores(path: Path) -> ReplyScores:
    table = read_table(path, ("item", "system"))
    metrics = _numeric_columns(table, [c for c in table.columns if c not in RATING_COLUMNS])
    keys = zip(_names(table, table.rows, "item"), _names(table, table.rows, "system"), strict=True)
    scores: ReplyScores = {metric: {} for metric in metrics}
    for key, (line, row) in zip(keys, table.rows, strict=True):
        for metric in metrics:
            value = table.number(line, row, metric)
            if not math.isnan(value) and scores[metric].setdefault(key, value) != value:
                raise InputError(f"item {key[0]} has a second {metric} for {key[1]}", path, line)
    return scores


def _names(table: Table, rows: list[tuple[int, Row]], column: str) -> list[str]:
    names = [table.name(line, row, column) for line, row in rows]
    if column != "item":  # Generated ids may rightly differ in case alone.
        spellings = Spellings(column)
        for name in dict.fromkeys(names):
            try:
                spellings.check(name)
            except ValueError as error:
                raise InputError(str(error), table.source, rows[names.index(name)][0]) from error
    return names


def _check_annotator_column(table: Table) -> None:
    # Read as a criterion or dropped, such a column would silently give too narrow intervals.
    if "annotator" not in table.columns:
        for column in sorted(_OTHER_NAMES_FOR_ANNOTATOR.intersection(table.columns)):
            cause = f"if the column `{column}` says who rated, name it `annotator`; if not, drop it"
            raise InputError(cause, table.source)


def _rubric_columns(table: Table, rubric: Sequence[Criterion]) -> dict[str, str]:
    columns = {}
    for criterion in rubric:
        spellings = (criterion.key, column_key(criterion.label))
        found = [column for column in spellings if column in table.columns]
        if not found:
            raise InputError(f"has no column for the criterion `{criterion.key}`", table.source)
        columns[criterion.key] = found[0]
    return columns


def _numeric_columns(table: Table, candidates: list[str]) -> dict[str, str]:
    def holds_a_number(column: str) -> bool:
        parsed = (parse_number(cell_text(row.get(column)), True) for _, row in table.rows)
        return any(number is not None and not math.isnan(number) for number in parsed)

    found = {c: c for c in candidates if not _BOOKKEEPING.fullmatch(c) and holds_a_number(c)}
    if not found:
        raise InputError("has no column of numbers beside `item` and `system`", table.source)
    return found


def _choice(table: Table, line: int, row: Row, column: str, choices: tuple[str, ...]) -> str:
    choice = cell_text(row.get(column)).strip().lower() or choices[0]
    if choice not in choices:
        cause = f"`{column}` holds {choice!r}; it should be one of {', '.join(choices)}"
        raise InputError(cause, table.source, line)
    return choice


def _roles(table: Table, rows: list[tuple[int, Row]]) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    if "role" in table.columns:
        for system, (line, row) in zip(_names(table, rows, "system"), rows, strict=True):
            role = cast(Role, _choice(table, line, row, "role", _ROLES))
            if roles.setdefault(system, role) != role:
                raise InputError(f"the system {system} has two roles", table.source, line)
    return roles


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
