"""BLEU (Papineni et al. 2002), equal to sacreBLEU's (Post 2018) and counted in arrays."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import sacrebleu
from sacrebleu.metrics.bleu import BLEU

from metrics.automatic.base import Metric, Pair
from metrics.automatic.ngrams import Ints, lengths_of, matches, totals
from metrics.automatic.words import tokens

ORDER = 4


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


def bleu_from(counts: Sequence[int], order: int = ORDER, *, sentence: bool = False) -> float:
    """From one row of `bleu_counts`, or from the sum of a system's rows."""
    return BLEU.compute_bleu(
        correct=list(counts[2 : 2 + order]),
        total=list(counts[2 + ORDER : 2 + ORDER + order]),
        sys_len=counts[0],
        ref_len=counts[1],
        smooth_method="exp",
        effective_order=sentence,
        max_ngram_order=order,
    ).score


class Bleu(Metric):
    """Sentence BLEU for a reply. For a system, corpus BLEU, which is not the mean of those."""

    def replies(self, pairs: Sequence[Pair]) -> list[float]:
        counts = bleu_counts([p.reply for p in pairs], [p.references for p in pairs])
        return [bleu_from(row, sentence=True) for row in counts.tolist()]

    def reply_signature(self) -> str:
        return f"sacrebleu|case:mixed|eff:yes|tok:13a|smooth:exp|version:{sacrebleu.__version__}"

    def system(self, pairs: Sequence[Pair], values: Sequence[float]) -> tuple[float, str]:
        counts = bleu_counts([p.reply for p in pairs], [p.references for p in pairs])
        signature = self.reply_signature().replace("eff:yes", "eff:no")
        return bleu_from(counts.sum(axis=0).tolist()), signature
