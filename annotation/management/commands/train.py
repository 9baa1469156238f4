import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.artifacts import check_checkpoint_name, register_corpus
from annotation.actions.generating import training_arguments
from annotation.management.base import RejoinderCommand, add_fields, from_fields
from annotation.management.waiting import complete
from annotation.models import Checkpoint
from corpora.multiwoz.files import SPLITS
from generation.settings import TrainingSettings
from metrics.extras import require_models


class Command(RejoinderCommand):
    help = "Fine-tune a GPT-2 on MultiWOZ, and print the record of the new checkpoint."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="what to call the checkpoint")
        parser.add_argument("--corpus", required=True, help="MultiWOZ archive, folder or name")
        parser.add_argument("--db", type=Path, help="folder of *_db.json, if not with the corpus")
        parser.add_argument("--split", choices=SPLITS, default="train", help="(default: train)")
        add_fields(parser, TrainingSettings)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            require_models("Training")
        if options["base"] and Path(options["base"]).is_dir():
            options["base"] = str(Path(options["base"]).resolve())
        chosen = from_fields(TrainingSettings, options)
        name = options["name"]
        check_checkpoint_name(name)
        corpus = register_corpus(options["corpus"], options["db"], options["split"])
        arguments = training_arguments(name, corpus, options["split"], chosen)
        complete("train", f"Train {name}", arguments)
        checkpoint = Checkpoint.objects.get(name=name)
        self.say(f"Saved the checkpoint {name} in {checkpoint.path}")
        self.stdout.write(json.dumps(checkpoint.record, indent=2))
