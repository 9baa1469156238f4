from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.actions.scores import add_scores
from annotation.management.base import RejoinderCommand
from annotation.queries.studies import study_named
from corpora.ratings_file import read_scores


class Command(RejoinderCommand):
    help = "Add your own metrics' scores to a study, so that its report correlates them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name")
        parser.add_argument("scores", type=Path, help="item, system, and a column for each metric")

    def handle(self, *args: Any, **options: Any) -> None:
        study, scores = study_named(options["study"]), read_scores(options["scores"])
        add_scores(study, scores, str(options["scores"]))
        self.say(f"Added {', '.join(scores)} to {study.name}.")
