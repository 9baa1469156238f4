from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.artifacts import register_corpus, store_items
from annotation.actions.generating import check_system, system_name
from annotation.management.base import (
    RejoinderCommand,
    add_fields,
    add_output,
    from_fields,
    whole_number,
)
from annotation.management.systems import add_model_option, specs_from
from annotation.management.training import add_corpus_options
from annotation.management.waiting import complete
from annotation.models import Checkpoint
from corpora.sources import load_items
from generation.settings import STRATEGIES, CommandSystemSpec, Hardware
from metrics.extras import require_models


class Command(RejoinderCommand):
    help = (
        "Write an items file with a reply from each checkpoint and chat model under each strategy, "
        "the original reply, and a control."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("checkpoints", nargs="*", help="names given to `train`, or folders")
        add_model_option(parser)
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--corpus", help="MultiWOZ archive, folder or name")
        source.add_argument("--items", type=Path, help="an items file to add replies to")
        add_corpus_options(parser, split="test")
        parser.add_argument(
            "--count", type=whole_number(1), metavar="N", help="sample this many items"
        )
        parser.add_argument(
            "--strategy",
            choices=STRATEGIES,
            action="append",
            help="may be repeated (default: greedy and sampling)",
        )
        add_fields(parser, CommandSystemSpec, leave_out=("checkpoint", "model", "strategy"))
        add_fields(parser, Hardware)
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL and (options["checkpoints"] or not options["endpoint"]):
            require_models("Generation")
        strategies = options["strategy"] or ("greedy", "sampling")
        specs = list(dict.fromkeys(specs_from(options, CommandSystemSpec, strategies)))
        for spec in specs:
            check_system(spec)
        arguments = {"split": options["split"], "count": options["count"], "seed": specs[0].seed}
        arguments["systems"] = [(system_name(spec), spec.model_dump()) for spec in specs]
        arguments["hardware"] = from_fields(Hardware, options).model_dump()
        if options["corpus"]:
            corpus = register_corpus(options["corpus"], options["db"], options["split"])
            arguments["corpus"] = corpus.pk
            for checkpoint in Checkpoint.objects.filter(name__in=[s.checkpoint for s in specs]):
                data = checkpoint.record["data"]
                if (data.get("sha256"), data.get("split")) == (corpus.digest, options["split"]):
                    self.say(f"{checkpoint.name} was trained on this split, which flatters it.")
        else:
            arguments["items"] = store_items(load_items([options["items"]]))
        sources = dict.fromkeys(spec.checkpoint or spec.model for spec in specs)
        result = complete("generate", f"Generate with {', '.join(sources)}", arguments)
        path = Path(settings.ARTIFACTS, result["items"])
        self.deliver(path.read_bytes().decode(), options["output"])
        for note in result["notes"]:
            self.say(note)
