from typing import Any

from django.core.management import CommandParser

from annotation.management.base import add_output
from annotation.management.experiments import (
    ExperimentCommand,
    add_simulation_options,
    simulation_from,
)
from generation.simulation import SelfChat


class Command(ExperimentCommand):
    help = (
        "Have each system converse with itself, or with a partner that plays the user, and write "
        "an items file of whole conversations. If it is interrupted, the same command carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "checkpoints", nargs="*", help="names given to `train`, or folders; need a --partner"
        )
        add_simulation_options(parser, SelfChat)
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.deliver(self.complete(simulation_from(options, SelfChat))[1], options["output"])
