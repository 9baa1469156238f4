"""Decodes a test split with one checkpoint, and sums what Tables 1 and 2 need by dialogue."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpora.errors import InputError
from corpora.items import Item
from corpora.multiwoz.gold import Gold
from corpora.progress import Progress, unwatched
from generation.checkpoint_writer import CheckpointWriter
from generation.grid import Measured
from generation.likelihood import Likelihood, likelihoods
from generation.replies import Written
from generation.settings import Decoding
from metrics.automatic.base import Inputs
from metrics.automatic.multiwoz import score_dialogues
from metrics.automatic.scoring import Scoring


class Split(NamedTuple):
    """What replies are scored on, and by which metrics beside the standard ones."""

    items: Sequence[Item]
    gold: Gold
    metrics: Sequence[str]


def scorable(items: Sequence[Item], gold: Gold) -> list[Item]:
    """The turns of the dialogues that have a goal."""
    if not (kept := [item for item in items if gold.dialogues[item.dialogue].goals]):
        raise InputError(f"no dialogue of the {gold.split} split has a goal to score against")
    return kept


def measure(
    writer: CheckpointWriter,
    replies: Mapping[Decoding, Sequence[Written]],
    test: Split,
    validation: Sequence[Item],
    progress: Progress = unwatched,
) -> list[Measured]:
    """One for each decoding. Each has its own ε, fitted on `validation`."""
    progress(0, 0, "perplexity")
    fitted, tested = (likelihoods(writer, part, list(replies)) for part in (validation, test.items))
    return [
        _measure(written, found, fit.best_epsilon(), test, progress)
        for written, fit, found in zip(replies.values(), fitted, tested, strict=True)
    ]


def _measure(
    replies: Sequence[Written], tested: Likelihood, epsilon: float, test: Split, progress: Progress
) -> Measured:
    items, gold, metrics = test
    scored = score_dialogues(gold, {reply.item: reply.text or "" for reply in replies})
    place = {name: index for index, name in enumerate(scored)}

    def sums(
        owners: Sequence[int] | np.ndarray, values: Sequence[float] | np.ndarray
    ) -> np.ndarray:
        return np.column_stack([np.bincount(owners, values), np.bincount(owners)])

    tokens = np.array([place[item.dialogue] for item in items])[tested.items]
    means = {
        "surprisal": sums(tokens, tested.surprisals(epsilon)),
        "sparsemax": sums(tokens, tested.sparsemax),
        "inform": sums(range(len(place)), [100 * d.outcome.inform for d in scored.values()]),
        "success": sums(range(len(place)), [100 * d.outcome.success for d in scored.values()]),
    }
    turns = [place[name] for name, dialogue in scored.items() for _ in dialogue.responses]
    pairs = [
        Item(item, (), {"": response}, (turn.reference,))
        for name, dialogue in scored.items()
        for item, response, turn in zip(
            gold.item_ids(name), dialogue.responses, gold.dialogues[name].turns, strict=True
        )
    ]
    scoring = Scoring(Inputs(pairs))
    for name in metrics:
        values = scoring.score(name, progress).replies
        means[name] = sums(turns, [values[pair.id, ""] for pair in pairs])
    return Measured(
        epsilon=epsilon,
        cut_short=sum(reply.cut_short for reply in replies),
        bleu=[dialogue.bleu_counts.tolist() for dialogue in scored.values()],
        means={name: found.tolist() for name, found in means.items()},
        signatures={"multiwoz": gold.signature}
        | {name: scoring.signature(name) for name in metrics},
    )
