from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import DEFAULT_DB_ALIAS, connection

from annotation.storage.migrating import copy_before, only_migrator, pending
from corpora.errors import InputError


class Command(migrate.Command):
    """Django's own, with the safeguards that every migration gets, asked for or automatic."""

    def handle(self, *args: Any, **options: Any) -> None:
        if options["database"] != DEFAULT_DB_ALIAS:
            super().handle(*args, **options)
            return
        with only_migrator():
            try:
                due = pending(connection)
                if due and not (options["plan"] or options["check_unapplied"]):
                    copy_before(due[0])
            except InputError as error:
                raise CommandError(str(error)) from error
            super().handle(*args, **options)
