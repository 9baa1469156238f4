from typing import Any

from django.core.management import CommandParser

from annotation.actions.experiments import Experiment
from annotation.actions.generating import check_grid
from annotation.management.base import (
    add_fields,
    from_fields,
    writable,
)
from annotation.management.experiments import ExperimentCommand
from annotation.management.training import add_training_options, training_arguments
from annotation.reports.grid import grid_tables
from corpora.errors import InputError
from generation.settings import Decoding

_METRICS = ("bertscore", "meteor")


class Command(ExperimentCommand):
    help = (
        "Train six models, decode and score MultiWOZ's test split, and print Tables 1 and 2 of "
        "Costa (2021). If it is interrupted, the same command keeps the models and carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="starts the checkpoints' names")
        add_training_options(parser, leave_out=("loss", "context"))
        add_fields(parser, Decoding, leave_out=("strategy", "alpha"))
        parser.add_argument(
            "--metrics",
            default=",".join(_METRICS),
            help="which of the slower columns to fill (default: %(default)s)",
        )
        parser.add_argument(
            "--replies", type=writable, metavar="FILE", help="also write the replies, as items"
        )
        self.add_report_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        metrics = sorted(set(options["metrics"].lower().replace(",", " ").split()))
        if not set(metrics) <= set(_METRICS):
            raise InputError(f"--metrics should list {' or '.join(_METRICS)}, both, or be empty")
        decoding = from_fields(Decoding, options | {"alpha": None})
        arguments = training_arguments(options | {"loss": "entmax"})
        arguments["metrics"] = metrics
        arguments["decoding"] = decoding.model_dump(exclude={"strategy", "alpha"})
        check_grid(arguments)
        result, items = self.complete(Experiment("tables", f"Tables {options['name']}", arguments))
        if options["replies"]:
            self.deliver(items, options["replies"])
        self.report(result, grid_tables(result), options)
