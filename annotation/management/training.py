"""The options that `train` and `tables` share."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.artifacts import register_corpus, register_transcripts
from annotation.management.base import add_fields, from_fields, whole_number
from corpora.errors import InputError
from corpora.multiwoz.files import SPLITS
from generation.data import TRANSCRIPT_EPOCHS, after_pretraining
from generation.settings import SMALL, TrainingSettings
from metrics.extras import require_models


def add_corpus_options(parser: CommandParser, split: str) -> None:
    parser.add_argument("--db", type=Path, help="folder of *_db.json, if not with the corpus")
    parser.add_argument("--split", choices=SPLITS, default=split, help=f"(default: {split})")


def add_training_options(parser: CommandParser, leave_out: Collection[str] = ()) -> None:
    parser.add_argument("--corpus", required=True, help="MultiWOZ archive, folder or name")
    add_corpus_options(parser, split="train")
    if "transcripts" in leave_out:
        parser.set_defaults(transcripts=None, transcript_epochs=None)
    else:
        _add_transcript_options(parser)
    add_fields(parser, TrainingSettings, leave_out)


def _add_transcript_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--transcripts", type=Path, help="unannotated dialogues to pre-train on, as .txt files"
    )
    parser.add_argument(
        "--transcript-epochs",
        type=whole_number(1, 10_000),
        help=f"passes over those (default: {TRANSCRIPT_EPOCHS})",
    )


def training_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """A job's arguments. This stores the corpus and the transcripts for workers to read."""
    if not settings.REDIS_URL:
        require_models("Training")
    if options["base"] not in (None, "", SMALL) and Path(options["base"]).is_dir():
        options["base"] = str(Path(options["base"]).resolve())
    chosen = from_fields(TrainingSettings, options)
    if options["transcripts"]:
        chosen = after_pretraining(chosen)
    arguments = {
        "name": options["name"],
        "split": options["split"],
        "settings": chosen.model_dump(),
    }
    if options["transcripts"]:
        arguments["transcripts"] = {
            "sha256": register_transcripts(options["transcripts"]),
            "epochs": options["transcript_epochs"] or TRANSCRIPT_EPOCHS,
        }
    elif options["transcript_epochs"]:
        raise InputError("--transcript-epochs applies only with --transcripts")
    corpus = register_corpus(options["corpus"], options["db"], options["split"])
    return arguments | {"corpus": corpus.pk}
