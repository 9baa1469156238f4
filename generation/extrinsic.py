"""Extrinsic evaluation: one model trained on a real corpus, on a synthetic one, and on both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from corpora.errors import InputError
from corpora.items import Item
from corpora.multiwoz.gold import Gold
from generation.data import TrainingData
from generation.extrinsic_settings import DIFFERENCES
from generation.grid import Measured
from generation.tables import estimate, resampled
from metrics.automatic.multiwoz import score_dialogues
from metrics.statistics.estimate import Estimate


def training_sets(real: TrainingData, synthetic: Sequence[Item]) -> dict[str, TrainingData]:
    """All three are validated on the same real dialogues."""
    return {
        "real": real,
        "synthetic": replace(real, items=synthetic),
        "both": replace(real, items=[*real.items, *synthetic]),
    }


def sample_dialogues(items: Sequence[Item], count: int | None, rng: Random) -> list[Item]:
    names = sorted({item.dialogue for item in items})
    if count and count > len(names):
        raise InputError(f"{count} test dialogues were asked for, but there are {len(names)}")
    kept = set(rng.sample(names, count) if count else names)
    return [item for item in items if item.dialogue in kept]


def measure_replies(gold: Gold, replies: Mapping[str, str], cut_short: int) -> Measured:
    """No perplexity: a model trained from scratch takes its vocabulary from its own corpus."""
    scored = score_dialogues(gold, replies).values()
    return Measured(
        epsilon=0,
        cut_short=cut_short,
        bleu=[dialogue.bleu_counts.tolist() for dialogue in scored],
        means={
            name: [(100 * getattr(dialogue.outcome, name), 1) for dialogue in scored]
            for name in ("inform", "success")
        },
        signatures={"multiwoz": gold.signature},
    )


def compare(
    measured: Mapping[str, Measured], rng: np.random.Generator
) -> dict[str, dict[str, Estimate]]:
    """Each model's figures, then differences such as `both-real`, from the same resamples."""
    rows = resampled(measured, rng)
    for one, other in DIFFERENCES:
        rows[f"{one}-{other}"] = {name: rows[one][name] - rows[other][name] for name in rows[one]}
    count = len(measured["real"].bleu)
    return {
        key: {name: estimate(values, count) for name, values in row.items()}
        for key, row in rows.items()
    }
