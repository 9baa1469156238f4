import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.actions.usr import usr_arguments
from annotation.management.base import RejoinderCommand, add_fields, from_fields
from annotation.management.waiting import complete
from annotation.models import UsrModel
from annotation.queries.studies import items_of, study_named
from corpora.errors import InputError
from corpora.sources import Reading, load_items
from metrics.automatic.usr.data import UsrSettings


class Command(RejoinderCommand):
    help = "Fine-tune USR's scorers on dialogues, and print the new model's record."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="what to call the model")
        parser.add_argument("corpus", type=Path, nargs="*", help="any files that `create` reads")
        parser.add_argument(
            "--split", help="of a corpus (default: test, so name train if it has one)"
        )
        parser.add_argument("--study", help="also learn from this study's contexts")
        add_fields(parser, UsrSettings)

    def handle(self, *args: Any, **options: Any) -> None:
        name, training = options["name"], from_fields(UsrSettings, options)
        if not (options["corpus"] or options["study"]):
            raise InputError("name files of dialogues, or a study with --study")
        items = items_of(study_named(options["study"])) if options["study"] else []
        if options["corpus"]:
            items += load_items(options["corpus"], Reading(split=options["split"])).items
        complete("train_usr", f"Train USR {name}", usr_arguments(name, items, training))
        model = UsrModel.objects.get(name=name)
        self.say(f"Saved the USR model {name} in {model.path}")
        self.stdout.write(json.dumps(model.record, indent=2))
