"""Counts the n-grams of many texts at once, as arrays."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Text = Sequence[str]  # words or characters

_CASES_AT_ONCE = 512  # Sorting is quickest while the arrays fit the processor's cache.


class Grams(NamedTuple):
    """Every occurrence of an n-gram."""

    text: Ints  # the number of the text that it is in
    gram: Ints  # equal n-grams have equal numbers, counted from 0
    prefix: Ints  # the number of its first n − 1 words, among the grams of the order before


def grams(texts: Sequence[Text], order: int, group: Ints | None = None) -> Iterator[Grams]:
    """For n from 1 to `order`. Texts of different groups share no numbers."""
    lengths = lengths_of(texts)
    numbers: dict[str, int] = defaultdict(count().__next__)
    symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int64)
    text = np.repeat(np.arange(len(texts)), lengths)
    start, end = np.arange(len(symbols)), np.cumsum(lengths)[text]
    gram = np.zeros_like(text) if group is None else group[text]
    for n in range(order):
        fits = start + n < end
        start, end, text, prefix = start[fits], end[fits], text[fits], gram[fits]
        gram = np.unique(prefix * len(numbers) + symbols[start + n], return_inverse=True)[1]
        yield Grams(text, gram, prefix)


def lengths_of(texts: Sequence[Text]) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def totals(lengths: Ints, order: int) -> Ints:
    """[texts, order]: how many n-grams each text has."""
    return np.asarray(np.maximum(lengths[:, None] - np.arange(order), 0))


def matches(replies: Sequence[Text], references: Sequence[Sequence[Text]], order: int) -> Ints:
    """[replies, order]: n-grams shared with the reply's references.

    An n-gram counts at most as often as any one reference has it.
    """
    found = np.zeros((len(replies), order), np.int64)
    for first in range(0, len(replies), _CASES_AT_ONCE):
        part = slice(first, first + _CASES_AT_ONCE)
        cases = [(reply, *own) for reply, own in zip(replies[part], references[part], strict=True)]
        case = np.repeat(np.arange(len(cases)), [len(texts) for texts in cases])
        place = np.arange(len(case)) - np.searchsorted(case, case)  # 0 for the reply
        for n, (text, gram, _) in enumerate(grams(list(chain.from_iterable(cases)), order, case)):
            size, places = gram.max(initial=-1) + 1, place[text]
            own, *others = (
                np.bincount(gram[places == p], minlength=size) for p in range(place.max() + 1)
            )
            owner = np.zeros(size, np.int64)
            owner[gram] = case[text]
            shared = np.minimum(own, np.max(others, axis=0))
            found[part, n] = np.bincount(owner, shared, len(cases))
    return found
