"""ROUGE-L (Lin 2004): the F1 of the longest common subsequence of words.

It equals the rouge-score package on English. That package drops every other script.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from rapidfuzz.distance import LCSseq

from metrics.automatic.base import Pair, PairScorer, Row, in_chunks
from metrics.automatic.words import words


class RougeL(PairScorer):
    signature = "rouge-l|f1|case:lower|stem:no|references:best|placeholders:whole"

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            cut = cache(words)
            yield {
                pair: {"value": max(_f1(cut(pair.reply), cut(text)) for text in pair.references)}
                for pair in chunk
            }


def _f1(reply: list[str], reference: list[str]) -> float:
    return 200 * LCSseq.similarity(reply, reference) / (len(reply) + len(reference) or 1)
