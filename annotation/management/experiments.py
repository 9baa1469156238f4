"""What `selfchat`, `steer`, `extrinsic` and `tables` share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from tabulate import tabulate

from annotation.actions.artifacts import register_corpus
from annotation.actions.experiments import Experiment, simulation
from annotation.actions.generating import take_over
from annotation.management.base import (
    RejoinderCommand,
    add_fields,
    add_output,
    format_of,
    from_fields,
)
from annotation.management.systems import add_model_option, chat_model, specs_from
from annotation.management.training import add_corpus_options
from annotation.management.waiting import complete
from annotation.reports.cells import ReportTable
from annotation.reports.experiments import published
from corpora.errors import InputError
from corpora.sources import load_items
from generation.settings import Hardware
from generation.simulation import Cast, CommandAgent, SelfChat
from metrics.extras import require_models

_FORMATS = ("table", "json")


class ExperimentCommand(RejoinderCommand):
    def add_report_options(self, parser: CommandParser) -> None:
        parser.add_argument("--format", choices=_FORMATS, help="(default: table)")
        add_output(parser)

    def complete(self, experiment: Experiment) -> tuple[dict[str, Any], str]:
        """The job's result, and the text of its items file."""
        take_over(experiment.kind, experiment.arguments)
        result = complete(*experiment)
        for note in result.get("notes", ()):
            self.say(note)
        return published(result), Path(settings.ARTIFACTS, result["items"]).read_bytes().decode()

    def report(
        self, result: dict[str, Any], tables: Sequence[ReportTable], options: dict[str, Any]
    ) -> None:
        if format_of(options, _FORMATS) == "json":
            text = json.dumps(result, indent=2, ensure_ascii=False)
        else:
            text = "\n\n".join(map(_as_text, tables))
        self.deliver(text + "\n", options["output"])


def add_simulation_options(parser: CommandParser, model: type[SelfChat]) -> None:
    add_model_option(parser)
    add_fields(parser, CommandAgent, leave_out=("name", "checkpoint", "model", "seed"))
    parser.add_argument("--partner", help="a chat model that plays the user (default: the system)")
    parser.add_argument("--partner-endpoint", help="the endpoint that serves the partner")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--opening",
        action="append",
        dest="openings",
        metavar="TEXT",
        help="the user's first message; may be repeated",
    )
    source.add_argument("--items", type=Path, help="an items file, whose contexts are the openings")
    source.add_argument("--corpus", help="MultiWOZ archive, folder or name, for its first messages")
    add_corpus_options(parser, split="test")
    add_fields(parser, model, leave_out=("openings", "targets"))
    add_fields(parser, Hardware)


def simulation_from(options: dict[str, Any], model: type[SelfChat]) -> Experiment:
    chosen, cast = from_fields(model, options), _cast(options)
    if not settings.REDIS_URL and not all(a.endpoint for a in (*cast.systems, cast.partner) if a):
        require_models("Simulation")
    items = load_items([options["items"]], unpaired=True) if options["items"] else None
    corpus = None
    if options["corpus"]:
        corpus = register_corpus(options["corpus"], options["db"], options["split"])
    experiment = simulation(chosen, cast, items, corpus, options["split"])
    experiment.arguments["hardware"] = from_fields(Hardware, options).model_dump()
    return experiment


def _cast(options: dict[str, Any]) -> Cast:
    if options["partner_endpoint"] and not options["partner"]:
        raise InputError("--partner-endpoint applies only with --partner")
    systems = specs_from(options, CommandAgent, [options["strategy"]])
    partner = None
    if options["partner"]:
        source = chat_model(options["partner"], options["partner_endpoint"])
        partner = from_fields(CommandAgent, source | {"max_tokens": options["max_tokens"]})
    return from_fields(Cast, {"systems": systems, "partner": partner})


def _as_text(table: ReportTable) -> str:
    rows = [[f"{cell.text} {cell.interval}" for cell in row] for row in table.rows]
    grid = tabulate(rows, [c.name for c in table.columns], "github", disable_numparse=True)
    return f"{table.title}\n{table.caption}\n\n{grid}"
