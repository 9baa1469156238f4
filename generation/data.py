"""Chooses the turns to train on, and those to validate on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from corpora.items import Item
from corpora.sampling import hold_out
from generation.settings import TrainingSettings

TRANSCRIPT_EPOCHS = 30


@dataclass(frozen=True)
class TrainingData:
    items: Sequence[Item]
    validation: Sequence[Item] = ()
    description: dict[str, Any] = field(default_factory=dict)  # for the record
    # Pre-training: each item is a dialogue's last turn. Every word is learnt, with no states.
    whole_dialogues: bool = False


def pretraining_data(transcripts: Sequence[Item], turns: TrainingData) -> TrainingData:
    """The annotated dialogues join the transcripts, and those held out stay so."""

    def last_turns(items: Sequence[Item]) -> list[Item]:
        return list({i.dialogue: i for i in sorted(items, key=lambda i: len(i.context))}.values())

    items = last_turns([*transcripts, *turns.items])
    return TrainingData(items, last_turns(turns.validation), turns.description, True)


def pretraining_settings(settings: TrainingSettings, epochs: int) -> TrainingSettings:
    """The same for every loss and context, so that their models can share a start."""
    plain = {"loss": "softmax", "alpha": None, "context": "full", "epochs": epochs}
    return settings.model_copy(update=plain | {"learning_rate": None})


def after_pretraining(settings: TrainingSettings) -> TrainingSettings:
    """The small preset's high learning rate would undo much of what pre-training taught."""
    gentle = settings.model_copy(update={"base": TrainingSettings().base})
    return settings.model_copy(
        update={"learning_rate": gentle.peak_rate, "epochs": gentle.most_epochs}
    )


def split_items(items: Sequence[Item], settings: TrainingSettings) -> tuple[list[Item], list[Item]]:
    rng = Random(settings.seed)
    kept, validation = hold_out(items, settings.hold_out, rng)
    if settings.max_turns and settings.max_turns < len(kept):
        kept = rng.sample(kept, settings.max_turns)
    return kept, validation
