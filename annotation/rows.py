"""Rows by plain SQL, for the rating path and for imports. Everything else uses the ORM.

The ORM takes about ten times as long to write a small query as SQLite takes to answer it.
The SQL given here must run on both databases.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from django.db import connections, models
from django.db.models.base import ModelState
from pydantic_core import from_json, to_json

Model = TypeVar("Model", bound=models.Model)
Convert = Callable[[Any], Any]

_ROWS_A_STATEMENT = 500


def fetch(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    """A time may be given as a datetime."""
    return _run(sql, [_time(value) if type(value) is datetime else value for value in values])


def _run(sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    connection = connections["default"]
    if connection.vendor == "sqlite" and connection.connection and not connection.queries_logged:
        # Django's cursor would take longer than the query.
        connection.validate_no_broken_transaction()
        with connection.wrap_database_errors:
            return list(connection.connection.execute(sql.replace("%s", "?"), values))
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall()) if cursor.description else []


class Rows(Generic[Model]):
    """One model's table. Fields that are not loaded are deferred, as with `only()`."""

    def __init__(self, model: type[Model], *, without: Sequence[str] = ()) -> None:
        self._model, self._table = model, model._meta.db_table
        self._fields = {field.attname: field for field in model._meta.concrete_fields}
        self._loaded = [name for name in self._fields if name not in without]
        self._select = f"SELECT {_quoted(self._loaded)} FROM {self._table} "
        self._readers = [(n, read) for n in self._loaded if (read := _reader(self._fields[n]))]
        self._writers = {name: _writer(field) for name, field in self._fields.items()}

    def first(self, clauses: str, *values: Any) -> Model | None:
        if not (found := fetch(self._select + clauses, *values)):
            return None
        row = dict(zip(self._loaded, found[0], strict=True))
        for name, read in self._readers:
            if row[name] is not None:
                row[name] = read(row[name])
        row["_state"] = state = ModelState()
        state.adding, state.db = False, "default"
        instance = object.__new__(self._model)
        instance.__dict__ = row
        return instance

    def get(self, clauses: str, *values: Any) -> Model:
        if (found := self.first(clauses, *values)) is None:
            raise self._model.DoesNotExist  # type: ignore[attr-defined]
        return found

    def update(self, instance: Model, *names: str) -> None:
        fetch(_update(self._table, names), *self._values(instance, names), instance.pk)

    def insert(self, instance: Model) -> Model:
        names = tuple(self._fields)[1:]
        sql = _insert(self._table, names, 1) + " RETURNING id"
        instance.pk = fetch(sql, *self._values(instance, names))[0][0]
        instance._state.adding, instance._state.db = False, "default"
        return instance

    def insert_all(
        self, names: tuple[str, ...], rows: Iterable[Sequence[Any]], clauses: str = ""
    ) -> None:
        """`names` must include every column that has no null, and none that holds a time."""
        writers = [(index, w) for index, name in enumerate(names) if (w := self._writers[name])]
        rows = iter(rows)
        while values := list(chain.from_iterable(islice(rows, _ROWS_A_STATEMENT))):
            for index, write in writers:
                values[index :: len(names)] = map(write, values[index :: len(names)])
            _run(_insert(self._table, names, len(values) // len(names)) + clauses, values)

    def update_all(self, name: str, values: Iterable[tuple[int, int]]) -> None:
        """Sets one column of whole numbers, from pairs of an id and its value."""
        values = iter(values)
        while part := list(islice(values, _ROWS_A_STATEMENT)):
            given = f"(VALUES {', '.join(['(%s, %s)'] * len(part))}) AS given"
            sql = f'UPDATE {self._table} SET "{name}" = column2 FROM {given} WHERE id = column1'
            _run(sql, list(chain.from_iterable(part)))

    def _values(self, instance: Model, names: Sequence[str]) -> list[Any]:
        values, writers = vars(instance), self._writers
        return [write(values[n]) if (write := writers[n]) else values[n] for n in names]


def _reader(field: "models.Field[Any, Any]") -> Convert | None:
    if isinstance(field, models.DateTimeField):
        return lambda time: time if time.tzinfo else time.replace(tzinfo=UTC)
    return from_json if isinstance(field, models.JSONField) else None


def _writer(field: "models.Field[Any, Any]") -> Convert | None:
    if isinstance(field, models.JSONField):
        return lambda value: None if value is None else to_json(value).decode()
    return str if field.choices else None


def _time(time: datetime) -> str:
    """As Django writes it for SQLite. Its PostgreSQL sessions are in UTC, and read it alike."""
    return str(time.astimezone(UTC).replace(tzinfo=None))


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@cache
def _update(table: str, names: tuple[str, ...]) -> str:
    changes = ", ".join(f'"{name}" = %s' for name in names)
    return f"UPDATE {table} SET {changes} WHERE id = %s"


@lru_cache(maxsize=64)
def _insert(table: str, names: tuple[str, ...], count: int) -> str:
    row = f"({', '.join(['%s'] * len(names))})"
    return f"INSERT INTO {table} ({_quoted(names)}) VALUES {', '.join([row] * count)}"
