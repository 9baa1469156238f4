from typing import Any

from django.core.management import CommandParser

from annotation.actions.contents import extend
from annotation.management.importing import ImportCommand
from annotation.queries.studies import study_named
from metrics.statistics.wording import counted


class Command(ImportCommand):
    help = "Add items to a study. Those that it has already are passed over."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study, item_set = study_named(options["study"]), self.load(options, unpaired=True)
        added = extend(study, item_set)
        self.say(f"Added {added:,} of {counted(len(item_set.items), 'item')} to {study.name}.")
