"""Chooses the turns to train on, and those to validate on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from corpora.items import Item
from corpora.sampling import hold_out
from generation.settings import TrainingSettings

TRANSCRIPT_EPOCHS = 8


@dataclass(frozen=True)
class TrainingData:
    items: Sequence[Item]
    validation: Sequence[Item] = ()
    # Turns with no states. The first epochs mix them with the items; the rest leave them out.
    transcripts: Sequence[Item] = ()
    transcript_epochs: int = TRANSCRIPT_EPOCHS
    description: dict[str, Any] = field(default_factory=dict)  # for the record


def split_items(items: Sequence[Item], settings: TrainingSettings) -> tuple[list[Item], list[Item]]:
    rng = Random(settings.seed)
    kept, validation = hold_out(items, settings.hold_out, rng)
    if settings.max_turns and settings.max_turns < len(kept):
        kept = rng.sample(kept, settings.max_turns)
    return kept, validation
