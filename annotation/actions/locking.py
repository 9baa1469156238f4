"""Changes to one study take turns."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connections, transaction

from annotation.models import Study
from annotation.queries.pages import STUDIES
from annotation.rows import fetch
from corpora.errors import InputError


@contextmanager
def in_turn() -> Iterator[None]:
    """A transaction that many want at once. On SQLite it first queues on a file.

    SQLite's own waiting sleeps and tries again, which leaves it idle and lets a busy writer starve
    the others. The kernel hands a file lock straight on.
    """
    connection = connections["default"]
    with ExitStack() as stack:
        if (
            sys.platform != "win32"
            and connection.vendor == "sqlite"
            and not connection.in_atomic_block
        ):
            import fcntl

            queue = stack.enter_context(open(f"{settings.REJOINDER_HOME}/write.lock", "ab", 0))  # noqa: PTH123
            fcntl.flock(queue, fcntl.LOCK_EX)
        with transaction.atomic():
            yield


def lock(study_id: int) -> Study:
    """Take the study's turn for the rest of the transaction. SQLite has taken it at BEGIN."""
    locking = " FOR NO KEY UPDATE" if connections["default"].vendor == "postgresql" else ""
    return STUDIES.get("WHERE id = %s" + locking, study_id)


def mark_changed(study: Study) -> None:
    fetch("UPDATE annotation_study SET version = version + 1 WHERE id = %s", study.pk)


def check_hosted(study: Study) -> None:
    if study.imported:
        raise InputError("this study only holds ratings that were collected elsewhere")
