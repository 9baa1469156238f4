"""Copies every row from one database to another, of either kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import DataError, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from corpora.errors import InputError

_ALIAS = "copy"
_BATCH = 500
_LONG_ROWS = ("searchtext", "storedreport")  # of a megabyte or more


@contextmanager
def opened(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """A scratch SQLite file as a second database."""
    options = {"init_command": "PRAGMA synchronous=OFF"}
    entry = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": options,
    }
    connections.settings[_ALIAS] = connections.configure_settings({"default": entry})["default"]
    try:
        yield connections[_ALIAS]
    finally:
        connections[_ALIAS].close()
        del connections[_ALIAS], connections.settings[_ALIAS]


def snapshot(database: BaseDatabaseWrapper, path: Path) -> None:
    """The database at one instant, as a SQLite file. Writers are not held up."""
    if database.vendor == "sqlite":
        copy_sqlite(database, path)
        return
    with opened(path) as copy, transaction.atomic(database.alias):
        with database.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        # The copy gets the schema that the database has, which may be behind this version's.
        applied = MigrationExecutor(database).loader.applied_migrations
        executor = MigrationExecutor(copy)
        leaves = executor.loader.graph.leaf_nodes()
        whole = executor.migration_plan(leaves)
        plan = [(step, back) for step, back in whole if (step.app_label, step.name) in applied]
        state = executor.migrate(leaves, plan=plan)
        with transaction.atomic(copy.alias):
            replace_rows(state.apps, database, copy)


def copy_sqlite(database: BaseDatabaseWrapper, path: Path) -> None:
    # Unlike a copy of the file, this includes the write-ahead log and leaves out deleted rows.
    with database.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(path)])


def replace_rows(apps: Apps, source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Call it in a transaction on the target, whose foreign keys are checked at the end."""
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    tables = [model._meta.db_table for model in models]
    attached = source.vendor == target.vendor == "sqlite"
    with target.cursor() as cursor:
        if attached:  # It stays so until the connection closes.
            cursor.execute(f"ATTACH %s AS {_ALIAS}", [str(source.settings_dict["NAME"])])
        for statement in target.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for model in models:
            try:
                for statement, values in (_select if attached else _inserts)(model, source, target):
                    cursor.execute(statement, values)
            except (DataError, ValueError) as error:
                raise InputError(f"{model._meta.db_table} cannot be copied: {error}") from error
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    target.check_constraints()


def _select(
    model: type[Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper
) -> Iterator[tuple[str, Sequence[Any]]]:
    """From one SQLite file to another, with no row passing through Python."""
    quote, table = target.ops.quote_name, target.ops.quote_name(model._meta.db_table)
    columns = ", ".join(quote(str(field.column)) for field in model._meta.local_concrete_fields)
    yield f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM {_ALIAS}.{table}", ()


def _inserts(
    model: type[Model], source: BaseDatabaseWrapper, target: BaseDatabaseWrapper
) -> Iterator[tuple[str, Sequence[Any]]]:
    # Not bulk_create, which would set every `created_at` to now.
    fields = model._meta.local_concrete_fields
    quote = target.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    marks = f"({', '.join(['%s'] * len(fields))})"
    most = 4 if model._meta.model_name in _LONG_ROWS else _BATCH
    size = min(most, (target.features.max_query_params or 10**6) // len(fields))
    found = model._base_manager.using(source.alias).order_by("pk")
    rows = found.values_list(*(field.attname for field in fields)).iterator(size)
    while batch := list(islice(rows, size)):
        yield (
            f"INSERT INTO {quote(model._meta.db_table)} ({columns}) "
            f"VALUES {', '.join([marks] * len(batch))}",
            [
                field.get_db_prep_save(value, target)
                for row in batch
                for field, value in zip(fields, row, strict=True)
            ],
        )
