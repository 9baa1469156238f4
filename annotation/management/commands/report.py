from typing import Any

from django.core.management import CommandParser

from annotation.actions.scores import add_metrics, unscored
from annotation.jobs.score import score_study
from annotation.management.reporting import ReportCommand
from annotation.management.waiting import progress_bar
from annotation.queries.studies import study_named
from corpora.errors import InputError
from metrics.automatic.registry import check_names, for_rubric, metric_label


class Command(ReportCommand):
    help = "Write a study's report, first computing any of its metrics that are missing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name")
        parser.add_argument(
            "--metrics", default="", help="add these to the study; `score --list` shows them all"
        )
        parser.add_argument(
            "--beside",
            action="append",
            default=[],
            metavar="STUDY",
            help="set another study side by side",
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from annotation.queries.evidence import evidence_of

        study, added = study_named(options["study"]), check_names(options["metrics"].split(","))
        others = [study_named(name) for name in options["beside"]]
        for name in unscored(study, [*study.metrics, *added]):
            try:
                with progress_bar(metric_label(name)) as show:
                    score_study(study, name, show)
            except InputError as error:
                if name in for_rubric(added, study.criteria):
                    raise
                self.say(f"Left out of the report: {error}")
        add_metrics(study, added)
        self.write_report(evidence_of(study), [evidence_of(other) for other in others], options)
