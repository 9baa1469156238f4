"""chrF (Popović 2015), equal to sacreBLEU's: character n-grams up to 6, with β = 2."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from metrics.automatic.base import Inputs, Pair, PairScorer, Row, in_chunks
from metrics.automatic.ngrams import Ints, lengths_of, matches, totals

_ORDER, _BETA = 6, 2


class Chrf(PairScorer):
    """Each reply is set against its best reference. A system's counts are summed first."""

    signature = f"chrf|case:mixed|eff:yes|nc:{_ORDER}|nw:0|space:no|beta:{_BETA}"

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._counts: dict[Pair, Ints] = {}

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            values = _f_score(self._counted(chunk)).tolist()
            yield {pair: {"value": value} for pair, value in zip(chunk, values, strict=True)}

    def pooled(
        self, column: str, cases: Sequence[Pair], values: Sequence[float]
    ) -> tuple[float, str]:
        summed = self._counted(cases).sum(axis=0, keepdims=True)
        return float(_f_score(summed)[0]), f"{self.signature}|system:corpus"

    def _counted(self, cases: Sequence[Pair]) -> Ints:
        """[cases, 3, order]: the reply's n-grams, the reference's, and those shared."""
        if new := [pair for pair in dict.fromkeys(cases) if pair not in self._counts]:
            owners = [pair for pair in new for _ in pair.references]
            replies = ["".join(pair.reply.split()) for pair in owners]
            references = ["".join(text.split()) for pair in new for text in pair.references]
            own, theirs = (totals(lengths_of(texts), _ORDER) for texts in (replies, references))
            shared = matches(replies, [(text,) for text in references], _ORDER)
            counts = np.stack([own * (theirs > 0), theirs, shared], axis=1)
            for index in np.argsort(-_f_score(counts), kind="stable"):
                self._counts.setdefault(owners[index], counts[index])
        return np.array([self._counts[pair] for pair in cases])


def _f_score(counts: Ints) -> NDArray[np.float64]:
    own, theirs, shared = counts.transpose(1, 0, 2)
    orders = np.maximum(((own > 0) & (theirs > 0)).sum(axis=1), 1)
    precision, recall = ((shared / np.maximum(n, 1)).sum(axis=1) / orders for n in (own, theirs))
    weighed = np.maximum(_BETA**2 * precision + recall, 1e-300)
    return np.asarray(100 * (1 + _BETA**2) * precision * recall / weighed)
