"""A backup holds a SQLite file whichever database it came from, so either can take it back."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from annotation.models import Checkpoint, Corpus, Job, Study
from annotation.storage import archive
from annotation.storage.copying import opened, replace_rows, snapshot
from annotation.storage.files import replacing
from annotation.storage.migrating import only_migrator, pending
from corpora.errors import InputError


def back_up(path: Path) -> None:
    """Does not migrate, so it can be run between installing a new version and starting it."""
    home = settings.REJOINDER_HOME
    if any(path.resolve().is_relative_to((home / name).resolve()) for name in archive.FOLDERS):
        raise InputError("is in a folder that the backup holds; choose another", path)
    try:
        with _scratch() as folder, replacing(path) as draft:
            with only_migrator():
                pending(connection)
                if not connection.introspection.table_names():
                    raise InputError(f"there is nothing to back up in {home}. Set REJOINDER_HOME")
                snapshot(connection, folder / archive.DATABASE)
            # Files are written before the rows that name them, so none of those can be missing.
            archive.pack(draft, folder / archive.DATABASE, str(settings.SECRET_KEY), home)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path) from error


def restore(path: Path) -> None:
    """Into an installation that holds nothing yet. The rows arrive all at once or not at all."""
    _check_empty()
    try:
        with _scratch() as folder:
            archive.unpack(path, folder)
            key = (folder / archive.KEY).read_bytes()
            if not key.strip() or not key.isascii():
                raise InputError("is damaged: its secret key is not one", path)
            with opened(folder / archive.DATABASE) as copy:
                _bring_up_to_date(copy, path)
                with closing(connection), only_migrator(), transaction.atomic():
                    _check_empty()
                    replace_rows(apps, copy, connection)
                    _move_files(folder, key)
    except DatabaseError as error:
        raise InputError(f"cannot be restored: {str(error).strip()}", path) from error
    except OSError as error:
        raise InputError(f"cannot be restored: {error.strerror}", path) from error


@contextmanager
def _scratch() -> Iterator[Path]:
    # Not the system's, which may be small, and is not private.
    with TemporaryDirectory(prefix="scratch-", dir=settings.REJOINDER_HOME) as folder:
        yield Path(folder)


def _check_empty() -> None:
    if any(model._default_manager.exists() for model in (User, Study, Corpus, Checkpoint, Job)):
        raise InputError(
            "this installation already holds data, which a restore would replace. "
            "Restore into a new REJOINDER_HOME and, with PostgreSQL, a new database"
        )


def _bring_up_to_date(copy: BaseDatabaseWrapper, path: Path) -> None:
    with copy.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")  # Its indexes are not copied.
        (verdict,) = cursor.fetchone()
    if verdict != "ok" or Study._meta.db_table not in copy.introspection.table_names():
        raise InputError("is damaged: its database is not a sound one of Rejoinder's", path)
    if pending(copy, str(path)):
        call_command("migrate", database=copy.alias, verbosity=0, interactive=False)


def _move_files(folder: Path, key: bytes) -> None:
    home = settings.REJOINDER_HOME
    for name in archive.FOLDERS:
        for file in sorted((folder / name).rglob("*")):
            if file.is_file():
                target = home / file.relative_to(folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                with replacing(target) as draft:
                    shutil.move(file, draft)
    with replacing(home / archive.KEY) as draft:
        draft.write_bytes(key)
