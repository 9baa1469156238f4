from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from annotation.actions.creating import create_study, import_ratings
from annotation.actions.scores import request_scores
from annotation.management.base import whole_number
from annotation.management.importing import ImportCommand
from annotation.protocols import PROTOCOL_LABELS
from annotation.queries.access import researcher_named
from corpora.config import Design, StudyConfig, with_changes, with_design, with_preset
from corpora.config_file import read_config
from corpora.errors import InputError
from corpora.judgments import load_judgments
from corpora.presets import PRESETS
from corpora.wording import counted


class Command(ImportCommand):
    help = "Make and open a study from files of replies, or from a corpus and predictions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="its name: letters, digits, hyphens and underscores")
        super().add_arguments(parser)
        parser.add_argument("--config", type=Path, help="study.toml: rubric, design and roles")
        parser.add_argument("--protocol", choices=PROTOCOL_LABELS, help="(default: single_turn)")
        parser.add_argument(
            "--budget",
            type=whole_number(1, 10**7),
            help="ratings to spend on finding the best model",
        )
        parser.add_argument(
            "--page-size", type=whole_number(2), metavar="N", help="systems a page, under a budget"
        )
        parser.add_argument("--rubric", choices=PRESETS, help="a preset")
        parser.add_argument(
            "--overlap", type=whole_number(1, 1000), metavar="K", help="annotators an item"
        )
        parser.add_argument(
            "--common", type=whole_number(0), metavar="N", help="items that everyone rates"
        )
        parser.add_argument(
            "--quota", type=whole_number(1), metavar="N", help="pages a person, in all"
        )
        parser.add_argument(
            "--owner", metavar="USERNAME", help="who sees it in the dashboard (default: superusers)"
        )
        parser.add_argument(
            "--ratings",
            action="store_true",
            help="the file holds ratings or comparisons collected elsewhere",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        config = read_config(options["config"]) if options["config"] else StudyConfig()
        config = with_changes(config, protocol=options["protocol"] or config.protocol)
        config = with_preset(config, options["rubric"]) if options["rubric"] else config
        given = {key: options[key] for key in Design.model_fields if options.get(key) is not None}
        owner = researcher_named(options["owner"]) if options["owner"] else None
        if options["ratings"]:
            if len(options["items"]) > 1:
                raise InputError("give one file of ratings")
            ratings = load_judgments(options["items"][0], self.reading(options).columns, config)
            study = import_ratings(options["study"], ratings, config, owner)
            self.say(f"Imported ratings of {counted(study.item_count, 'item')} as {study.name}.")
            return
        items = self.load(options, unpaired=config.unpaired)
        study = create_study(options["study"], items, with_design(config, given), owner=owner)
        request_scores(study, study.metrics)
        made = "Opened" if study.state == "open" else "Drafted"
        self.say(
            f"{made} {study.name}: {counted(study.item_count, 'item')}, "
            f"{counted(study.systems.count(), 'system')}, overlap {study.overlap}."
        )
        for remark in items.remarks:
            self.say(remark)
        self.say(f"Next: rejoinder invite {study.name} --count {study.overlap}")
