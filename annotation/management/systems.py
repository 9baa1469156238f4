"""The options that name systems, which `generate`, `selfchat` and `steer` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from django.core.management import CommandParser

from annotation.actions.artifacts import register_checkpoint
from annotation.management.base import from_fields
from corpora.errors import InputError
from generation.settings import SystemSpec

Spec = TypeVar("Spec", bound=SystemSpec)


def add_model_option(parser: CommandParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help="a chat model: its hub name or folder, or its name at --endpoint; may be repeated",
    )


def specs_from(options: dict[str, Any], kind: type[Spec], strategies: Sequence[str]) -> list[Spec]:
    """One for each checkpoint or chat model, under each strategy."""
    checkpoints = [register_checkpoint(name).name for name in options.get("checkpoints", ())]
    chat_only = dict.fromkeys(("model", "endpoint", "instructions"))
    if not options["model"] and (not checkpoints or any(map(options.get, chat_only))):
        either = "a checkpoint, or " if "checkpoints" in options else ""
        raise InputError(f"name {either}a chat model with --model")
    sources = [chat_only | {"checkpoint": name} for name in checkpoints]
    sources += [chat_model(name, options["endpoint"]) for name in options["model"]]
    specs = [
        from_fields(kind, options | source | {"strategy": strategy})
        for source in sources
        for strategy in strategies
    ]
    for option in kind.tunings():
        if options[option] and not any(option in spec.in_effect() for spec in specs):
            raise InputError(f"no chosen --strategy uses --{option.replace('_', '-')}")
    return specs


def chat_model(name: str, endpoint: str | None) -> dict[str, Any]:
    folder = not endpoint and Path(name).is_dir()
    return {"model": str(Path(name).resolve()) if folder else name, "endpoint": endpoint}
