"""Brings the database up to this version: one process at a time, and never backwards."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from annotation.storage.copying import copy_sqlite
from annotation.storage.files import replacing
from corpora.errors import InputError

_LOCK_KEY = int.from_bytes(b"rejoindr")

logger = logging.getLogger(__name__)


def migrate_if_needed() -> None:
    with only_migrator():
        if pending(connection):
            call_command("migrate", verbosity=0, interactive=False)


@contextmanager
def only_migrator() -> Iterator[None]:
    """May be entered again by whoever holds it. A process that dies lets go."""
    if connection.vendor == "sqlite":
        with FileLock(settings.REJOINDER_HOME / "migrate.lock", is_singleton=True):
            yield
        return
    # Machines that share PostgreSQL need share no folder.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_KEY])
    try:
        yield
    finally:
        if connection.connection is not None and connection.is_usable():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_KEY])


def pending(database: BaseDatabaseWrapper, what: str = "the database") -> list[Migration]:
    """The migrations that it lacks. Refuses one that has a migration unknown here."""
    executor = MigrationExecutor(database)
    loader = executor.loader
    known = {*loader.disk_migrations}
    known.update(key for migration in loader.disk_migrations.values() for key in migration.replaces)
    if unknown := sorted(set(loader.applied_migrations) - known):
        raise InputError(
            f"{what} is from a newer version of Rejoinder (it has the migration "
            f"{'.'.join(unknown[-1])}). Upgrade Rejoinder; nothing was changed"
        )
    return [migration for migration, _ in executor.migration_plan(loader.graph.leaf_nodes())]


def copy_before(migration: Migration) -> None:
    """Named for the migration, so that trying it again and again does not fill the disk."""
    if connection.vendor != "sqlite" or not connection.introspection.table_names():
        return
    name = f"before-{migration.app_label}-{migration.name}.sqlite3"
    path = Path(settings.REJOINDER_HOME, "backups", name)
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            copy_sqlite(connection, draft)
    except OSError as error:
        cause = f"cannot be written ({error.strerror}), so the database was not migrated"
        raise InputError(cause, path) from error
    logger.info("copied the database to %s before migrating it", path)
