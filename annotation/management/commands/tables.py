import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from tabulate import tabulate

from annotation.actions.generating import check_grid, take_over
from annotation.management.base import (
    RejoinderCommand,
    add_fields,
    add_output,
    format_of,
    from_fields,
    writable,
)
from annotation.management.training import add_training_options, training_arguments
from annotation.management.waiting import complete
from annotation.reports.cells import ReportTable
from annotation.reports.grid import grid_tables
from corpora.errors import InputError
from generation.settings import Decoding

_FORMATS = ("table", "json")
_METRICS = ("bertscore", "meteor")


class Command(RejoinderCommand):
    help = (
        "Train six models, decode and score MultiWOZ's test split, and print Tables 1 and 2 of "
        "Costa (2021). If it is interrupted, the same command keeps the models and carries on."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="starts the checkpoints' names")
        add_training_options(parser, leave_out=("loss", "context"))
        add_fields(parser, Decoding, leave_out=("strategy", "alpha"))
        parser.add_argument(
            "--metrics",
            default=",".join(_METRICS),
            help="which of the slower columns to fill (default: %(default)s)",
        )
        parser.add_argument(
            "--replies", type=writable, metavar="FILE", help="also write the replies, as items"
        )
        parser.add_argument("--format", choices=_FORMATS, help="(default: table)")
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        metrics = sorted(set(options["metrics"].lower().replace(",", " ").split()))
        if not set(metrics) <= set(_METRICS):
            raise InputError(f"--metrics should list {' or '.join(_METRICS)}, both, or be empty")
        decoding = from_fields(Decoding, options | {"alpha": None})
        arguments = training_arguments(options | {"loss": "entmax"})
        arguments["metrics"] = metrics
        arguments["decoding"] = decoding.model_dump(exclude={"strategy", "alpha"})
        check_grid(arguments)
        take_over("tables", arguments)
        result = complete("tables", f"Tables {options['name']}", arguments)
        replies = Path(settings.ARTIFACTS, result.pop("items"))
        if options["replies"]:
            self.deliver(replies.read_bytes(), options["replies"])
        if format_of(options, _FORMATS) == "json":
            text = json.dumps(result, indent=2, ensure_ascii=False)
        else:
            text = "\n\n".join(map(as_text, grid_tables(result)))
        self.deliver(text + "\n", options["output"])


def as_text(table: ReportTable) -> str:
    rows = [[f"{cell.text} {cell.interval}" for cell in row] for row in table.rows]
    grid = tabulate(rows, [c.name for c in table.columns], "github", disable_numparse=True)
    return f"{table.title}\n{table.caption}\n\n{grid}"
