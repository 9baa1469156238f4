"""USR's overall score: a linear regression from its scorers to the ratings."""

import hashlib
import zlib
from collections.abc import Mapping

import numpy as np

from corpora.errors import InputError
from metrics.automatic.base import CombiningScorer, Inputs, ReplyValues

FOLDS = 10
_FEWEST_DIALOGUES = 5


class Overall(CombiningScorer):
    """On the ratings' scale. No reply's score has seen a rating from its own dialogue, so the
    report's correlations are out of fold, even after more ratings come in."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._ratings = inputs.shared("ratings", inputs.ratings)
        digest = hashlib.sha256(ascii(sorted(self._ratings.items())).encode()).hexdigest()
        self.signature = f"usr|least-squares|folds:{FOLDS},by-dialogue|ratings:{digest[:12]}"

    def combine(self, parts: Mapping[str, ReplyValues]) -> ReplyValues:
        keys = list(next(iter(parts.values())))
        dialogue = {item.id: item.dialogue or item.id for item in self.inputs.items}
        rated = {dialogue[key[0]] for key in keys if key in self._ratings}
        if len(rated) < _FEWEST_DIALOGUES:
            raise InputError(
                f"USR is fitted to ratings from at least {_FEWEST_DIALOGUES} dialogues, "
                f"and these replies have them from {len(rated)}"
            )
        mixed = sorted(rated, key=lambda name: (zlib.crc32(name.encode()), name))
        fold_of = {name: number % FOLDS for number, name in enumerate(mixed)}
        fold = np.array([fold_of.get(dialogue[item], -1) for item, _ in keys])
        x = np.array([[1, *(part[key] for part in parts.values())] for key in keys])
        y = np.array([self._ratings.get(key, np.nan) for key in keys])
        found = np.empty(len(keys))
        for number in np.unique(fold):
            fitted = (fold != number) & ~np.isnan(y)
            found[fold == number] = x[fold == number] @ np.linalg.lstsq(x[fitted], y[fitted])[0]
        return dict(zip(keys, found.tolist(), strict=True))
