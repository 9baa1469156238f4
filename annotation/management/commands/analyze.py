from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.management.reporting import ReportCommand
from corpora.config import StudyConfig
from corpora.config_file import read_config


class Command(ReportCommand):
    help = "Write the report for ratings or comparisons. It needs no study, and stores nothing."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ratings", type=Path, help="CSV, TSV, xlsx or JSON Lines")
        parser.add_argument(
            "--scores", type=Path, help="item, system, and a column for each metric"
        )
        parser.add_argument(
            "--config", type=Path, help="study.toml: scales, roles and exclusion rules"
        )
        for role, text in (("reference", "the human reply"), ("control", "poor on purpose")):
            parser.add_argument(
                f"--{role}",
                action="append",
                default=[],
                metavar="NAME",
                help=f"a system that is {text}",
            )
        parser.add_argument(
            "--beside",
            type=Path,
            action="append",
            default=[],
            metavar="RATINGS",
            help="set another study's ratings side by side",
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from metrics.statistics.files import read_evidence

        config = read_config(options["config"]) if options["config"] else StudyConfig()
        evidence = read_evidence(
            options["ratings"], options["scores"], config, options["reference"], options["control"]
        )
        self.write_report(evidence, [read_evidence(path) for path in options["beside"]], options)
