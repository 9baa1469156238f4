"""The columns that ratings tables and comparisons tables have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast, get_args

from corpora.errors import InputError
from corpora.fields import name_of
from corpora.items import Role
from corpora.limits import MAX_ITEMS, MAX_SYSTEMS, TOO_MANY_ITEMS
from corpora.names import Spellings, column_key
from corpora.rubric import Criterion
from corpora.tables import Table

# Often numeric, and never a criterion.
BOOKKEEPING = re.compile(r"(.*_)?id|index|row|turn|timestamp|date|unnamed:_0")

_STATUSES = ("counted", "surplus", "excluded")
_ROLES = get_args(Role)
_OTHER_NAMES_FOR_ANNOTATOR = {
    f"{name}{suffix}"
    for name in ("annotator", "rater", "worker", "judge", "participant", "coder")
    for suffix in ("", "id", "_id")
}


@dataclass(frozen=True, kw_only=True)
class Counted:
    """A table's counted rows, by column. NaN is a missing number, and None a column it lacks."""

    table: Table  # as it was read, uncounted rows included
    item: list[str]
    values: dict[str, list[float]]  # by criterion
    seconds: list[float] | None = None
    common: list[bool] | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    simulated: bool = False
    uncounted: dict[str, int] = field(default_factory=dict)  # rows, by status
    ignored_columns: tuple[str, ...] = ()


def is_yes(text: str) -> bool:
    return text.strip().lower() in ("true", "yes", "1")


def counted_rows(table: Table) -> tuple[Table, dict[str, int]]:
    """With the number of the others, by status."""
    statuses = _one_of(table, "status", _STATUSES)
    others = {status: n for status, n in Counter(statuses).items() if status != "counted"}
    return table.where([status == "counted" for status in statuses]), others


def names_in(table: Table, column: str, spellings: Spellings | None = None) -> list[str]:
    """Cells that identify something, and so cannot be empty. A name has one spelling."""
    known = spellings or Spellings(column)

    def parse(text: str) -> str:
        name = name_of(text, column)
        if column != "item":  # Generated ids may rightly differ in case alone.
            known.check(name)
        return name

    return table.read(column, parse)


def says_anything(table: Table, column: str) -> bool:
    return any(map(str.strip, set(table.texts(column))))


def check_annotator_column(table: Table) -> None:
    # Read as a criterion or dropped, such a column would silently give too narrow intervals.
    if "annotator" not in table.columns:
        for column in sorted(_OTHER_NAMES_FOR_ANNOTATOR.intersection(table.columns)):
            cause = f"if the column `{column}` says who rated, name it `annotator`; if not, drop it"
            raise InputError(cause, table.source)


def rubric_columns(table: Table, rubric: Sequence[Criterion]) -> dict[str, str]:
    columns = {}
    for criterion in rubric:
        spellings = (criterion.key, column_key(criterion.label))
        found = [column for column in spellings if column in table.columns]
        if not found:
            raise InputError(f"has no column for the criterion `{criterion.key}`", table.source)
        columns[criterion.key] = found[0]
    return columns


def roles_in(table: Table, columns: Mapping[str, Sequence[str]]) -> dict[str, Role]:
    """`columns` gives each column of roles its row's system."""
    roles: dict[str, Role] = {}
    for column in (column for column in columns if column in table.cells):
        given = _one_of(table, column, _ROLES)
        for system, role in dict.fromkeys(zip(columns[column], given, strict=True)):
            if roles.setdefault(system, cast(Role, role)) != role:
                row = [*zip(columns[column], given, strict=True)].index((system, role))
                raise InputError(
                    f"the system {system} has two roles", table.source, table.lines[row]
                )
    return roles


def check_counts(table: Table, items: Sequence[str], systems: Iterable[str]) -> None:
    if len(set(systems)) > MAX_SYSTEMS:
        raise InputError(f"names more systems than the limit of {MAX_SYSTEMS}", table.source)
    if len(set(items)) > MAX_ITEMS:
        raise InputError(TOO_MANY_ITEMS, table.source)


def check_dialogues(table: Table, items: Sequence[str], dialogues: Sequence[str]) -> None:
    known: dict[str, str] = {}
    for item, dialogue in dict.fromkeys(zip(items, dialogues, strict=True)):
        if dialogue and known.setdefault(item, dialogue) != dialogue:
            line = table.lines[[*zip(items, dialogues, strict=True)].index((item, dialogue))]
            raise InputError(f"item {item} belongs to two dialogues", table.source, line)


def _one_of(table: Table, column: str, choices: tuple[str, ...]) -> list[str]:
    def parse(text: str) -> str:
        if (choice := text.strip().lower() or choices[0]) not in choices:
            raise ValueError(
                f"`{column}` holds {choice!r}; it should be one of {', '.join(choices)}"
            )
        return choice

    return table.read(column, parse)
