from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.management.base import RejoinderCommand, writable
from annotation.storage.backups import back_up
from corpora.errors import InputError


class Command(RejoinderCommand):
    help = "Save the database, corpora, checkpoints and secret key in one file, even while serving."
    needs_database = False  # It is saved as it is, without migrating.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=writable, metavar="FILE.zip", help="the archive to write")

    def handle(self, *args: Any, **options: Any) -> None:
        path: Path = options["file"]
        if path.suffix.lower() != ".zip":
            raise InputError("a backup's name should end in .zip", path)
        back_up(path)
        size = path.stat().st_size / 1e6
        self.say(f"Wrote {path} ({size:,.1f} MB). It holds every link, so keep it private.")
