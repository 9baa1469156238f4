from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.actions.experiments import extrinsic
from annotation.management.base import add_fields, from_fields, writable
from annotation.management.experiments import ExperimentCommand
from annotation.management.training import add_training_options, training_arguments
from annotation.reports.experiments import experiment_tables
from corpora.sources import load_items
from generation.extrinsic_settings import Extrinsic


class Command(ExperimentCommand):
    help = (
        "Train one model on MultiWOZ, on a synthetic corpus, and on both, and compare the three on "
        "the test split. If it is interrupted, the same command keeps the models and carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        fields = Extrinsic.model_fields
        parser.add_argument("name", help="starts the checkpoints' names")
        parser.add_argument("synthetic", type=Path, help="the synthetic corpus, as an items file")
        parser.add_argument(
            "--system",
            action="append",
            dest="systems",
            metavar="NAME",
            help=f"{fields['systems'].description}; may be repeated",
        )
        parser.add_argument(
            "--learn-contexts", action="store_true", help=fields["learn_contexts"].description
        )
        add_fields(parser, Extrinsic, leave_out=("systems", "learn_contexts"))
        # Pre-training reads the real dialogues, which the synthetic model must not see.
        add_training_options(parser, leave_out=("transcripts",))
        parser.add_argument(
            "--replies", type=writable, metavar="FILE", help="also write the replies, as items"
        )
        self.add_report_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        chosen = from_fields(Extrinsic, options)
        synthetic = load_items([options["synthetic"]], unpaired=True)
        result, items = self.complete(extrinsic(training_arguments(options), synthetic, chosen))
        if options["replies"]:
            self.deliver(items, options["replies"])
        self.report(result, experiment_tables("extrinsic", result), options)
