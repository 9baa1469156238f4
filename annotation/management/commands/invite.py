from typing import Any

from django.core.management import CommandParser

from annotation.actions.annotators import MAX_INVITES, invite, set_open_link
from annotation.management.address import printed_address
from annotation.management.base import RejoinderCommand, whole_number
from annotation.queries.annotators import open_link
from annotation.queries.studies import study_named


class Command(RejoinderCommand):
    help = "Print new annotator links, one a line. Give each to one person."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name")
        parser.add_argument(
            "--count",
            type=whole_number(1, MAX_INVITES),
            default=1,
            metavar="N",
            help="how many (default: 1)",
        )
        parser.add_argument(
            "--open",
            action="store_true",
            help="print one link that up to N people can join through",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study, address = study_named(options["study"]), printed_address()
        if options["open"]:
            self.stdout.write(str(open_link(set_open_link(study, options["count"]), address)))
            return
        for annotator in invite(study, options["count"]):
            self.stdout.write(address + annotator.path)
