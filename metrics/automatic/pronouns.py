"""Coreference alignment (Gao et al. 2019): whether a reply uses the reference's pronouns."""

from collections import Counter
from collections.abc import Iterator, Sequence

from metrics.automatic.base import Pair, PairScorer, Row, in_chunks, share
from metrics.automatic.words import words

_PRONOUNS = frozenset(
    "he him his himself she her hers herself it its itself "
    "they them their theirs themselves".split()
)


class Pronouns(PairScorer):
    """A reply has no precision if it has no pronoun. A system's counts are summed first."""

    signature = "pronouns|english-third-person|references:best"
    undefined = "there is no English third-person pronoun to count"

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            yield {pair: _row(*_counts(pair)) for pair in chunk}

    def pooled(
        self, column: str, cases: Sequence[Pair], values: Sequence[float]
    ) -> tuple[float | None, str]:
        summed = map(sum, zip(*map(_counts, cases), strict=True))
        return _row(*summed)[column], f"{self.signature}|system:corpus"


def _counts(pair: Pair) -> tuple[int, int, int]:
    """Shared, in the reply, and in the reference with the best F1; of equals, the fewest."""
    own, *others = (
        Counter(word for word in words(text) if word in _PRONOUNS)
        for text in (pair.reply, *pair.references)
    )
    found = (((own & other).total(), own.total(), other.total()) for other in others)
    return max(found, key=lambda counts: (counts[0] / (counts[1] + counts[2] or 1), -counts[2]))


def _row(shared: int, own: int, theirs: int) -> Row:
    return {
        "pronoun_precision": share(shared, own),
        "pronoun_recall": share(shared, theirs),
        "pronoun_f1": share(2 * shared, own + theirs),
    }
