"""The lexical richness measures of MultiWOZ's standard scoring (Nekvinda and Dušek 2021)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from corpora.items import Item
from metrics.automatic.base import SystemRow, SystemScorer
from metrics.automatic.ngrams import grams

_PUNCTUATION = str.maketrans("", "", "`'.,?!()%/-_:;")
_SEGMENT = 50


@dataclass(frozen=True)
class Richness:
    """Entropies are in bits. A measure is None if there are no words to take it from."""

    mean_length: float | None
    distinct_words: int
    distinct_bigrams: int
    distinct_trigrams: int
    word_entropy: float | None
    bigram_conditional_entropy: float | None
    msttr: float | None  # distinct words in a hundred, over runs of 50 words


def richness_of(replies: Sequence[str]) -> Richness:
    texts = [reply.translate(_PUNCTUATION).lower().split() for reply in replies]
    ones, twos, threes = grams(texts, 3)
    single, double = np.bincount(ones.gram), np.bincount(twos.gram)
    total = len(ones.gram)
    if not total:
        return Richness(0.0 if replies else None, 0, 0, 0, None, None, None)
    size = min(total, _SEGMENT)
    runs = np.sort(ones.gram[: total - total % size].reshape(-1, size))
    return Richness(
        mean_length=total / len(replies),
        distinct_words=len(single),
        distinct_bigrams=len(double),
        distinct_trigrams=len(np.bincount(threes.gram)),
        word_entropy=float(np.log2(total / single[ones.gram]).mean()),
        bigram_conditional_entropy=float(
            np.log2(single[twos.prefix] / double[twos.gram]).sum() / total
        ),
        msttr=100 * float(1 + np.count_nonzero(np.diff(runs)) / len(runs)) / size,
    )


class LexicalRichness(SystemScorer):
    signature = f"richness|case:lower|punctuation:dropped|log:2|segment:{_SEGMENT}"
    undefined = "its replies have no words"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        return SystemRow(asdict(richness_of([item.replies[system] for item in items])), len(items))
