from pathlib import Path
from typing import Any, get_args

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.artifacts import register_checkpoint, register_corpus, register_items
from annotation.management.base import RejoinderCommand, add_output, whole_number
from annotation.management.waiting import complete
from corpora.multiwoz.files import SPLITS
from generation.settings import Device, Strategy
from metrics.extras import require_models


class Command(RejoinderCommand):
    help = (
        "Write an items file with a reply from each checkpoint under each strategy, "
        "the original reply, and a control."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("checkpoints", nargs="+", help="names given to `train`, or folders")
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--corpus", help="MultiWOZ archive, folder or name")
        source.add_argument("--items", type=Path, help="an items file to add replies to")
        parser.add_argument("--db", type=Path, help="folder of *_db.json, if not with the corpus")
        parser.add_argument("--split", choices=SPLITS, default="test", help="(default: test)")
        parser.add_argument(
            "--count", type=whole_number(1), metavar="N", help="sample this many items"
        )
        parser.add_argument(
            "--strategy", choices=get_args(Strategy), action="append", help="(default: both)"
        )
        parser.add_argument("--seed", type=whole_number(0, 2**31), default=0)
        parser.add_argument("--device", choices=get_args(Device), default="auto")
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            require_models("Generation")
        checkpoints = [register_checkpoint(name) for name in options["checkpoints"]]
        arguments = {key: options[key] for key in ("split", "count", "seed", "device")}
        arguments["checkpoints"] = list(dict.fromkeys(checkpoint.pk for checkpoint in checkpoints))
        arguments["strategies"] = list(dict.fromkeys(options["strategy"] or ("greedy", "sampling")))
        if options["corpus"]:
            corpus = register_corpus(options["corpus"], options["db"], options["split"])
            arguments["corpus"] = corpus.pk
            for checkpoint in checkpoints:
                data = checkpoint.record["data"]
                if (data.get("sha256"), data.get("split")) == (corpus.digest, options["split"]):
                    self.say(f"{checkpoint.name} was trained on this split, which flatters it.")
        else:
            arguments["items"] = register_items(options["items"])
        title = f"Generate with {', '.join(checkpoint.name for checkpoint in checkpoints)}"
        path = Path(settings.ARTIFACTS, complete("generate", title, arguments)["items"])
        self.deliver(path.read_bytes().decode(), options["output"])
