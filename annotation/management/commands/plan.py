from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from tabulate import tabulate

from annotation.management.base import RejoinderCommand, add_fields, from_fields
from annotation.queries.studies import study_named
from annotation.reports.plans import PLAN_COLUMNS, plan_rows, plan_summary
from annotation.storage.migrating import migrate_if_needed
from metrics.statistics.plan import Assumptions, Question, from_pilot


class Command(RejoinderCommand):
    help = "Say how many items and annotators find a difference 80% of the time, and the cost."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        pilot = parser.add_mutually_exclusive_group()
        pilot.add_argument("--pilot", type=Path, metavar="RATINGS", help="a pilot's ratings file")
        pilot.add_argument("--study", help="a pilot study")
        parser.add_argument("--criterion", help="of the pilot (default: overall, or else the last)")
        add_fields(parser, Question)
        add_fields(parser, Assumptions)
        parser.add_argument(
            "--format", choices=("table", "json"), default="table", help="(default: table)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from annotation.queries.evidence import evidence_of
        from metrics.statistics.build import build_report
        from metrics.statistics.files import read_evidence
        from metrics.statistics.planning import plan

        given = {key: value for key, value in options.items() if value is not None}
        if options["study"]:
            migrate_if_needed()
            given = (
                from_pilot(
                    build_report(evidence_of(study_named(options["study"]))), options["criterion"]
                )
                | given
            )
        elif options["pilot"]:
            given = (
                from_pilot(build_report(read_evidence(options["pilot"])), options["criterion"])
                | given
            )
        found = plan(from_fields(Question, given), from_fields(Assumptions, given))
        if options["format"] == "json":
            self.stdout.write(found.model_dump_json(indent=1))
        else:
            table = tabulate(
                plan_rows(found), PLAN_COLUMNS, stralign="right", disable_numparse=True
            )
            self.stdout.write(f"{plan_summary(found)}\n\n{table}")
