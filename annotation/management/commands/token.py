from typing import Any

from django.core.management import CommandParser

from annotation.actions.tokens import make_token
from annotation.management.base import RejoinderCommand
from annotation.queries.access import researcher_named


class Command(RejoinderCommand):
    help = "Print a new token for the REST API. Revoke it in the dashboard."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", help="the researcher whom it acts for")
        parser.add_argument("--name", default="command line", help="what it is for")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(make_token(researcher_named(options["username"]), options["name"]))
