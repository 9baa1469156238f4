"""How varied one system's replies are: Dist-n, Ent-n and Self-BLEU, on lower-cased 13a tokens.

All three move with the amount of text, so each has a controlled form that fixes that amount.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from corpora.items import Item
from metrics.automatic.base import Inputs, Row, SystemRow, SystemScorer, share
from metrics.automatic.bleu import ORDER, SIGNATURE, sentence_bleu
from metrics.automatic.ngrams import Ints, Text, grams, lengths_of, totals
from metrics.automatic.words import tokens

_WORDS = "case:lower|tok:13a,unspaced:char|placeholders:whole"


class Spread(SystemScorer):
    """Dist-n (Li et al. 2016) is per word written. Ent-n (Zhang et al. 2018) is in nats."""

    signature = f"n-grams|{_WORDS}|dist:per-word|log:e"
    undefined = "its replies are too short to hold such an n-gram"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        texts = _texts(system, items)
        row: Row = {}
        for n, found in enumerate(grams(texts, ORDER), 1):
            counts = np.bincount(found.gram)
            row[f"dist_{n}"] = share(len(counts), sum(map(len, texts)))
            if total := len(found.gram):
                row[f"ent_{n}"] = float(counts @ np.log(total / counts)) / total
        return SystemRow(row, len(items))


class ControlledSpread(SystemScorer):
    """The exact mean over all ways of drawing a fixed number of the system's n-grams."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._size = inputs.options.sample_ngrams
        self.signature = f"n-grams|{_WORDS}|expected-in-sample:{self._size}|log:e"
        self.undefined = f"it wrote fewer than {self._size:,} such n-grams; lower --sample-ngrams"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        row: Row = {}
        for n, found in enumerate(grams(_texts(system, items), ORDER), 1):
            if len(found.gram) >= self._size:
                distinct, entropy = _expected(np.bincount(found.gram), self._size)
                row[f"dist_{n}_controlled"] = share(distinct, self._size)
                row[f"ent_{n}_controlled"] = entropy
        return SystemRow(row, len(items))


class SelfBleu(SystemScorer):
    """Zhu et al. (2018): each reply's BLEU against all the others, averaged."""

    signature = "self-bleu|" + SIGNATURE.replace("case:mixed", "case:lower")
    undefined = "it needs two replies"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        if len(items) < 2:
            return SystemRow({}, 0)
        group = np.zeros(len(items), np.int64)
        return SystemRow({"value": _self_bleu(_texts(system, items), group)}, len(items))


class ControlledSelfBleu(SystemScorer):
    """Within groups of a fixed number of replies. The items' ids decide the groups."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._size = inputs.options.sample_replies
        self.signature = f"{SelfBleu.signature}|groups-of:{self._size}"
        self.undefined = f"it has fewer than {self._size:,} replies; lower --sample-replies"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        mixed = sorted(items, key=lambda item: (zlib.crc32(item.id.encode()), item.id))
        if not (used := mixed[: len(mixed) - len(mixed) % self._size]):
            return SystemRow({}, 0)
        group = np.arange(len(used)) // self._size
        return SystemRow({"value": _self_bleu(_texts(system, used), group)}, len(used))


def _texts(system: str, items: Sequence[Item]) -> list[list[str]]:
    return [tokens(item.replies[system].lower()) for item in items]


def _expected(counts: Ints, size: int) -> tuple[float, float]:
    """Distinct n-grams and entropy. How often one n-gram is drawn is hypergeometric."""
    from scipy.stats import hypergeom

    distinct = entropy = 0.0
    total = counts.sum()
    for count, kinds in zip(*np.unique(counts, return_counts=True), strict=True):
        drawn = np.arange(1, min(count, size) + 1)
        chance = np.exp(hypergeom.logpmf(drawn, total, count, size))
        distinct += kinds * chance.sum()
        entropy += kinds * chance @ (drawn / size * np.log(size / drawn))
    return float(distinct), float(entropy)


def _self_bleu(texts: Sequence[Text], group: Ints) -> float:
    """Only an n-gram's two highest counts matter, which avoids comparing every pair."""
    right = []
    for found in grams(texts, ORDER, group):
        cells, count = np.unique(found.gram * len(texts) + found.text, return_counts=True)
        gram, text = np.divmod(cells, len(texts))
        order = np.lexsort((-count, gram))
        gram, text, count = gram[order], text[order], count[order]
        # The text that has it most is clipped to the runner-up. No other text is clipped.
        leads = np.diff(gram, prepend=-1) > 0
        runner_up = np.where(np.diff(gram, append=-1) == 0, np.roll(count, -1), 0)
        right.append(np.bincount(text, np.where(leads, runner_up, count), len(texts)))
    lengths = lengths_of(texts)
    counts = np.column_stack([lengths, _nearest(lengths, group), *right, totals(lengths, ORDER)])
    return float(sentence_bleu(counts).mean())


def _nearest(lengths: Ints, group: Ints) -> Ints:
    """The closest length among the group's other texts; the shorter one on a tie."""
    order = np.lexsort((lengths, group))
    gaps = np.where(np.diff(group[order]) == 0, np.diff(lengths[order]), 2**40)
    below, above = np.r_[2**40, gaps], np.r_[gaps, 2**40]
    nearest = lengths.copy()
    nearest[order] += np.where(below <= above, -below, above)
    return nearest
