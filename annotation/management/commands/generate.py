from pathlib import Path
from typing import Any, get_args

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.artifacts import register_checkpoint, register_corpus, register_items
from annotation.actions.generating import check_system, system_name
from annotation.management.base import (
    RejoinderCommand,
    add_fields,
    add_output,
    from_fields,
    whole_number,
)
from annotation.management.waiting import complete
from annotation.models import Checkpoint
from corpora.errors import InputError
from corpora.multiwoz.files import SPLITS
from generation.settings import CommandSystemSpec, Hardware, Strategy
from metrics.extras import require_models


class Command(RejoinderCommand):
    help = (
        "Write an items file with a reply from each checkpoint and chat model under each strategy, "
        "the original reply, and a control."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("checkpoints", nargs="*", help="names given to `train`, or folders")
        parser.add_argument(
            "--model",
            action="append",
            default=[],
            help="a chat model: its hub name or folder, or its name at --endpoint; may be repeated",
        )
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--corpus", help="MultiWOZ archive, folder or name")
        source.add_argument("--items", type=Path, help="an items file to add replies to")
        parser.add_argument("--db", type=Path, help="folder of *_db.json, if not with the corpus")
        parser.add_argument("--split", choices=SPLITS, default="test", help="(default: test)")
        parser.add_argument(
            "--count", type=whole_number(1), metavar="N", help="sample this many items"
        )
        parser.add_argument(
            "--strategy",
            choices=get_args(Strategy),
            action="append",
            help="may be repeated (default: greedy and sampling)",
        )
        add_fields(parser, CommandSystemSpec, leave_out=("checkpoint", "model", "strategy"))
        add_fields(parser, Hardware)
        add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL and (options["checkpoints"] or not options["endpoint"]):
            require_models("Generation")
        checkpoints = [register_checkpoint(name) for name in options["checkpoints"]]
        specs = _specs(checkpoints, options)
        arguments = {"split": options["split"], "count": options["count"], "seed": specs[0].seed}
        arguments["systems"] = [(system_name(spec), spec.model_dump()) for spec in specs]
        arguments["hardware"] = from_fields(Hardware, options).model_dump()
        if options["corpus"]:
            corpus = register_corpus(options["corpus"], options["db"], options["split"])
            arguments["corpus"] = corpus.pk
            for checkpoint in checkpoints:
                data = checkpoint.record["data"]
                if (data.get("sha256"), data.get("split")) == (corpus.digest, options["split"]):
                    self.say(f"{checkpoint.name} was trained on this split, which flatters it.")
        else:
            arguments["items"] = register_items(options["items"])
        sources = dict.fromkeys(spec.checkpoint or spec.model for spec in specs)
        result = complete("generate", f"Generate with {', '.join(sources)}", arguments)
        path = Path(settings.ARTIFACTS, result["items"])
        self.deliver(path.read_bytes().decode(), options["output"])
        for note in result["notes"]:
            self.say(note)


def _specs(checkpoints: list[Checkpoint], options: dict[str, Any]) -> list[CommandSystemSpec]:
    chat_only = dict.fromkeys(("model", "endpoint", "instructions"))
    if not options["model"] and (not checkpoints or any(map(options.get, chat_only))):
        raise InputError("name a checkpoint, or a chat model with --model")
    sources = [chat_only | {"checkpoint": checkpoint.name} for checkpoint in checkpoints]
    for model in options["model"]:
        folder = not options["endpoint"] and Path(model).is_dir()
        sources.append({"model": str(Path(model).resolve()) if folder else model})
    specs = {
        from_fields(CommandSystemSpec, options | source | {"strategy": strategy}): None
        for source in sources
        for strategy in options["strategy"] or ("greedy", "sampling")
    }
    for option in ("temperature", "alpha", "top_k", "top_p"):
        if options[option] and not any(option in spec.in_effect() for spec in specs):
            raise InputError(f"no chosen --strategy uses --{option.replace('_', '-')}")
    for spec in specs:
        check_system(spec)
    return list(specs)
