from typing import Any

from django.core.management import CommandParser

from annotation.management.address import printed_address
from annotation.management.base import RejoinderCommand, add_output, format_of
from annotation.queries.studies import study_named
from annotation.reports.exports import TABLE_FORMATS, TABLES, study_table


class Command(RejoinderCommand):
    help = "Write a study's ratings, scores, remarks or annotators."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name")
        parser.add_argument("--table", choices=TABLES, default="ratings", help="default: ratings")
        parser.add_argument(
            "--format",
            choices=TABLE_FORMATS,
            help="default: the output file's suffix, or else jsonl",
        )
        parser.add_argument(
            "--identities", action="store_true", help="give the annotators' links and Prolific ids"
        )
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study, kind = study_named(options["study"]), format_of(options, TABLE_FORMATS)
        address = printed_address() if options["identities"] else None
        with study_table(study, options["table"], kind, address) as file:
            self.deliver_file(file, options["output"], is_text=kind != "xlsx")
