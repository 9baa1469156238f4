from typing import Any

from django.core.management import CommandParser

from annotation.management.base import writable
from annotation.management.experiments import (
    ExperimentCommand,
    add_simulation_options,
    simulation_from,
)
from annotation.reports.experiments import experiment_tables
from generation.simulation import TargetGuided


class Command(ExperimentCommand):
    help = (
        "Have each system steer a conversation towards a target that the user is never told, and "
        "print how often and how soon the user says it. If it is interrupted, the same command "
        "carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--target",
            action="extend",
            nargs="+",
            dest="targets",
            metavar="WORDS",
            help=TargetGuided.model_fields["targets"].description,
        )
        add_simulation_options(parser, TargetGuided)
        parser.add_argument(
            "--conversations", type=writable, metavar="FILE", help="also write them, as items"
        )
        self.add_report_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        result, items = self.complete(simulation_from(options, TargetGuided))
        if options["conversations"]:
            self.deliver(items, options["conversations"])
        self.report(result, experiment_tables("target_guided", result), options)
