from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.management.base import RejoinderCommand
from annotation.models import Study
from annotation.storage.backups import restore


class Command(RejoinderCommand):
    help = "Fill a new installation, on SQLite or PostgreSQL, from a backup of either."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE.zip", help="what `backup` wrote")

    def handle(self, *args: Any, **options: Any) -> None:
        restore(options["file"])
        self.say(f"Restored. Studies: {Study.objects.count():,}. Start or restart the server.")
