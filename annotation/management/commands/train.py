import json
from typing import Any

from django.core.management import CommandParser

from annotation.actions.artifacts import check_new_name
from annotation.actions.generating import check_not_in_training, take_over
from annotation.management.base import RejoinderCommand
from annotation.management.training import add_training_options, training_arguments
from annotation.management.waiting import complete
from annotation.models import Checkpoint


class Command(RejoinderCommand):
    help = (
        "Fine-tune a GPT-2 on MultiWOZ, and print the record of the new checkpoint. "
        "If it is interrupted, the same command carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="what to call the checkpoint")
        add_training_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["name"]
        check_new_name(name)
        arguments = training_arguments(options)
        take_over("train", arguments)
        check_not_in_training(name)
        complete("train", f"Train {name}", arguments)
        checkpoint = Checkpoint.objects.get(name=name)
        self.say(f"Saved the checkpoint {name} in {checkpoint.path}")
        self.stdout.write(json.dumps(checkpoint.summary, indent=2))
