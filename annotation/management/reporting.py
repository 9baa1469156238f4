"""What `report` and `analyze` share: the options, and the way from evidence to output."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management import CommandParser

from annotation.management.base import RejoinderCommand, add_output, format_of
from annotation.reports import REPORT_FORMATS

if TYPE_CHECKING:
    from metrics.statistics.build import Evidence


class ReportCommand(RejoinderCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--format",
            choices=REPORT_FORMATS,
            help="default: the output file's suffix, or else json",
        )
        add_output(parser)

    def write_report(
        self, evidence: "Evidence", beside: list["Evidence"], options: dict[str, Any]
    ) -> None:
        from annotation.reports.formats import render
        from metrics.statistics.build import build_report

        others = [build_report(other) for other in beside]
        report = build_report(evidence).model_copy(update={"beside": others})
        output: Path | None = options["output"]
        self.deliver(render(report, format_of(options, REPORT_FORMATS), evidence), output)
        for note in report.notes:
            self.say(note)
