"""BLEU (Papineni et al. 2002), equal to sacreBLEU's (Post 2018) and counted in arrays."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import sacrebleu
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

from metrics.automatic.base import Inputs, Pair, PairScorer, Row, in_chunks
from metrics.automatic.ngrams import Ints, lengths_of, matches, totals
from metrics.automatic.words import tokens

ORDER = 4
SIGNATURE = (
    f"sacrebleu|case:mixed|eff:yes|tok:13a,unspaced:char|smooth:exp|placeholders:whole"
    f"|version:{sacrebleu.__version__}"
)


def bleu_counts(replies: Sequence[str], references: Sequence[Sequence[str]]) -> Ints:
    """[replies, 10]: its length, the nearest reference length, matches and n-grams by order."""
    cut = cache(tokens)
    texts, others = [cut(reply) for reply in replies], [list(map(cut, own)) for own in references]
    nearest = [
        min((abs(len(other) - len(text)), len(other)) for other in own)[1]
        for text, own in zip(texts, others, strict=True)
    ]
    lengths = lengths_of(texts)
    columns = [lengths, np.array(nearest, np.int64), matches(texts, others, ORDER)]
    return np.column_stack([*columns, totals(lengths, ORDER)])


class BleuCounts:
    """`bleu_counts` for pairs, each counted only once."""

    def __init__(self) -> None:
        self._known: dict[Pair, list[int]] = {}

    def __call__(self, pairs: Sequence[Pair]) -> Ints:
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._known]:
            counts = bleu_counts([pair.reply for pair in new], [pair.references for pair in new])
            self._known.update(zip(new, counts.tolist(), strict=True))
        return np.array([self._known[pair] for pair in pairs], np.int64)


def bleu_from(counts: Sequence[int], order: int = ORDER) -> float:
    """Corpus BLEU, from the sum of a system's rows of `bleu_counts`."""
    return BLEU.compute_bleu(
        correct=list(counts[2 : 2 + order]),
        total=list(counts[2 + ORDER : 2 + ORDER + order]),
        sys_len=counts[0],
        ref_len=counts[1],
        smooth_method="exp",
        max_ngram_order=order,
    ).score


def sentence_bleu(counts: Ints, order: int = ORDER) -> NDArray[np.float64]:
    """For each row of `bleu_counts`. Orders that a reply is too short for are left out."""
    length, nearest = counts[:, 0], counts[:, 1]
    right, total = counts[:, 2 : 2 + order], counts[:, 2 + ORDER : 2 + ORDER + order]
    # An order with no match earns half of one, the next such order a quarter, and so on.
    smoothed = np.where(right > 0, right, 0.5 ** np.cumsum(right == 0, axis=1))
    logs = np.log(smoothed / np.maximum(total, 1)) * (total > 0)
    brevity = np.minimum(1 - nearest / np.maximum(length, 1), 0)
    score = 100 * np.exp(brevity + logs.sum(axis=1) / np.clip(length, 1, order))
    return np.where(right[:, 0] > 0, score, 0)


class Bleu(PairScorer):
    """Sentence BLEU for a reply. For a system, corpus BLEU, which is not the mean of those."""

    signature = SIGNATURE

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._counts = inputs.shared(BleuCounts, BleuCounts)

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            counts = self._counts(chunk)
            columns = [sentence_bleu(counts, order).tolist() for order in range(1, ORDER + 1)]
            names = [f"bleu_{order}" for order in range(1, ORDER + 1)]
            yield {
                pair: dict(zip(names, values, strict=True))
                for pair, *values in zip(chunk, *columns, strict=True)
            }

    def pooled(
        self, column: str, cases: Sequence[Pair], values: Sequence[float]
    ) -> tuple[float, str]:
        counts = self._counts(cases).sum(axis=0).tolist()
        numbers = {len(pair.references) for pair in cases}
        references = f"|nrefs:{numbers.pop() if len(numbers) == 1 else 'var'}|case"
        signature = SIGNATURE.replace("eff:yes", "eff:no").replace("|case", references)
        return bleu_from(counts, int(column[-1])), signature
