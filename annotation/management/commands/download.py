from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import CommandParser

from annotation.actions.artifacts import register_corpus
from annotation.management.base import RejoinderCommand
from annotation.management.waiting import progress_bar
from corpora.multiwoz.download import BLOB_IDS, OFFICIAL, download


class Command(RejoinderCommand):
    help = "Fetch a corpus from its official address, verify it, register it and print its name."

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # Here --version is the corpus's, in place of Django's own option.
        return super().create_parser(prog_name, subcommand, conflict_handler="resolve", **kwargs)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("corpus", choices=["multiwoz"], type=str.lower, help="what to fetch")
        parser.add_argument("--version", choices=BLOB_IDS, default="2.1", help="default: 2.1")
        parser.add_argument(
            "--mirror",
            default=OFFICIAL,
            metavar="URL",
            help="another web folder that holds the archive; it is verified in the same way",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        version = options["version"]
        with TemporaryDirectory() as folder:
            with progress_bar(f"MultiWOZ {version}") as show:
                archive = download(version, Path(folder), show, options["mirror"])
            corpus = register_corpus(str(archive), None, "test")
        self.say(f"Verified MultiWOZ {version}. Use it with --corpus {corpus.name}")
        self.deliver(corpus.name + "\n", None)
