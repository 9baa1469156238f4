"""The columns that ratings tables and comparisons tables have in common."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast, get_args

from corpora.errors import InputError
from corpora.items import Role
from corpora.names import Spellings, column_key
from corpora.records import Row
from corpora.rubric import Criterion
from corpora.sheets import cell_text
from corpora.tables import Table

Rows = list[tuple[int, Row]]

# Often numeric, and never a criterion.
BOOKKEEPING = re.compile(r"(.*_)?id|index|row|turn|timestamp|date|unnamed:_0")

_STATUSES = ("counted", "surplus", "excluded")
_ROLES = get_args(Role)
_OTHER_NAMES_FOR_ANNOTATOR = {
    f"{name}{suffix}"
    for name in ("annotator", "rater", "worker", "judge", "participant", "coder")
    for suffix in ("", "id", "_id")
}


def is_yes(text: str) -> bool:
    return text.strip().lower() in ("true", "yes", "1")


def counted_rows(table: Table) -> tuple[Rows, dict[str, int]]:
    """With the number of the others, by status."""
    statuses = [_one_of(table, line, row, "status", _STATUSES) for line, row in table.rows]
    rows = [row for row, status in zip(table.rows, statuses, strict=True) if status == "counted"]
    return rows, dict(Counter(status for status in statuses if status != "counted"))


def names_in(table: Table, rows: Rows, *columns: str, kind: str = "") -> list[str]:
    """Column after column. Each name must be spelled one way in all of them."""
    names = [table.name(line, row, column) for column in columns for line, row in rows]
    if columns != ("item",):  # Generated ids may rightly differ in case alone.
        spellings = Spellings(kind or columns[0])
        for name in dict.fromkeys(names):
            try:
                spellings.check(name)
            except ValueError as error:
                line = rows[names.index(name) % len(rows)][0]
                raise InputError(str(error), table.source, line) from error
    return names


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


def roles_in(table: Table, rows: Rows, columns: Mapping[str, str]) -> dict[str, Role]:
    """`columns` pairs each column of systems with the column of their roles."""
    roles: dict[str, Role] = {}
    for of_systems, of_roles in columns.items():
        if of_roles in table.columns:
            for system, (line, row) in zip(names_in(table, rows, of_systems), rows, strict=True):
                role = cast(Role, _one_of(table, line, row, of_roles, _ROLES))
                if roles.setdefault(system, role) != role:
                    raise InputError(f"the system {system} has two roles", table.source, line)
    return roles


def _one_of(table: Table, line: int, row: Row, column: str, choices: tuple[str, ...]) -> str:
    choice = cell_text(row.get(column)).strip().lower() or choices[0]
    if choice not in choices:
        cause = f"`{column}` holds {choice!r}; it should be one of {', '.join(choices)}"
        raise InputError(cause, table.source, line)
    return choice
