"""The options of the commands that bring items in."""

from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.management.base import RejoinderCommand, from_fields
from annotation.queries.artifacts import corpus_named
from corpora.census import Census
from corpora.errors import validated
from corpora.sources import Columns, Reading, load_in_parts


class ImportCommand(RejoinderCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("items", type=Path, nargs="+", help="tables, JSON, logs or a corpus")
        parser.add_argument("--corpus", help="for predictions: MultiWOZ's path or registered name")
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="USE=HEADING",
            help=f"what a column holds, if it is not guessed: {', '.join(Columns.model_fields)}",
        )
        for name, field in Reading.model_fields.items():
            if name != "columns":
                action = "store_true" if field.annotation is bool else "store"
                parser.add_argument(f"--{name}", action=action, help=field.description)

    def reading(self, options: dict[str, Any]) -> Reading:
        pairs = [text.partition("=")[::2] for text in options["column"]]
        systems = [heading for use, heading in pairs if use == "systems"]
        given = dict(pairs) | {"systems": systems}
        columns = validated(Columns, given, "in --column, ") if pairs else None
        return from_fields(Reading, options | {"columns": columns})

    def load(self, options: dict[str, Any], *, unpaired: bool) -> Census:
        corpus = Path(options["corpus"]) if options["corpus"] else None
        if corpus and not corpus.exists():
            corpus = corpus_named(options["corpus"]).path
        reading = self.reading(options)
        return Census(load_in_parts(options["items"], reading, corpus, unpaired=unpaired))
