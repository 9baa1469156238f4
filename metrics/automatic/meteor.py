"""METEOR (Banerjee and Lavie 2005) as NLTK computes it: exact words, stems, then synonyms.

NLTK's function stems and looks up each word of each pair again: `benchmarks.metrics` times both.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import nltk
from nltk.stem.porter import PorterStemmer

from metrics.automatic.base import Inputs, Pair, PairScorer, Row, in_chunks
from metrics.automatic.wordnet import WordNet
from metrics.automatic.words import tokens

_ALPHA, _BETA, _GAMMA = 0.9, 3, 0.5

Words = list[tuple[int, str]]  # each with its place


class Meteor(PairScorer):
    signature = (
        "meteor|variant:nltk|case:lower|tok:13a,unspaced:char|stem:porter|synonyms:wordnet-3.0,of-stems"
        f"|alpha:{_ALPHA}|beta:{_BETA}|gamma:{_GAMMA}|placeholders:whole|nltk:{nltk.__version__}"
    )

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._stem, self._synonyms = cache(PorterStemmer().stem), cache(WordNet().synonyms)

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        for chunk in in_chunks(cases):
            cut = cache(lambda text: list(enumerate(map(str.lower, tokens(text)))))
            yield {
                pair: {"value": max(self._score(cut(pair.reply), cut(t)) for t in pair.references)}
                for pair in chunk
            }

    def _score(self, reply: Words, reference: Words) -> float:
        if not (matches := sorted(self._matches(reply, reference))):
            return 0.0
        precision, recall = len(matches) / len(reply), len(matches) / len(reference)
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        chunks = 1 + sum((a + 1, b + 1) != after for (a, b), after in pairwise(matches))
        return 100 * float(mean * (1 - _GAMMA * (chunks / len(matches)) ** _BETA))

    def _matches(self, reply: Words, reference: Words) -> list[tuple[int, int]]:
        """From the reply's end, each word takes the last free word of the reference that fits."""
        matches: list[tuple[int, int]] = []
        reply, free = _match_equals(reply, reference, matches)
        stem = self._stem
        reply, free = _match_equals(
            [(at, stem(word)) for at, word in reply],
            [(at, stem(word)) for at, word in free],
            matches,
        )
        left = {word for _, word in free}
        for at, word in reversed(reply):
            if not left.isdisjoint(synonyms := self._synonyms(word)):
                for found in [other for other in free if other[1] in synonyms][-1:]:
                    matches.append((at, found[0]))
                    free.remove(found)
        return matches


def _match_equals(
    reply: Words, reference: Words, matches: list[tuple[int, int]]
) -> tuple[Words, Words]:
    """Adds to `matches`, and returns what is left of each text."""
    places, unmatched, taken = defaultdict(list), [], set()
    for at, word in reference:
        places[word].append(at)
    for entry in reversed(reply):
        if free := places.get(entry[1]):
            taken.add(at := free.pop())
            matches.append((entry[0], at))
        else:
            unmatched.append(entry)
    return unmatched[::-1], [entry for entry in reference if entry[0] not in taken]
