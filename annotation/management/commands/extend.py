from typing import Any

from django.core.management import CommandParser

from annotation.actions.items import extend
from annotation.management.importing import ImportCommand
from annotation.queries.studies import study_named
from corpora.wording import counted


class Command(ImportCommand):
    help = "Add items to a study. Those that it has already are passed over."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study, given = study_named(options["study"]), self.load(options, unpaired=True)
        added = extend(study, given)
        self.say(f"Added {added:,} of {counted(given.items, 'item')} to {study.name}.")
