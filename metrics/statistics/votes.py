"""A comparisons table as arrays of codes, and one criterion's part of it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from corpora.comparisons_file import Comparisons
from metrics.statistics.arrays import Bools, Floats, Ints, encode, groups, label_of, sums
from metrics.statistics.intervals import Spread, clustered
from metrics.statistics.sample import Sample

NOBODY = -1


@dataclass(frozen=True)
class Votes:
    """One entry for each comparison."""

    value: Floats  # 1 for left, 0 for a tie, −1 for right
    left: Ints
    right: Ints
    item: Ints
    dialogue: Ints
    annotator: Ints  # NOBODY for an identical pair, and when the table names no one
    pair: Ints  # the same two replies, whichever side each was on
    asked: Bools  # not an identical pair
    row: Ints  # in the comparisons table

    def __len__(self) -> int:
        return len(self.value)

    def where(self, keep: Bools | Ints) -> Self:
        arrays: dict[str, Any] = {f.name: getattr(self, f.name)[keep] for f in fields(self)}
        return replace(self, **arrays)

    @cached_property
    def weight(self) -> Floats:
        """Each pair of replies weighs 1, however many people judged it."""
        pair = groups(self.pair)
        return 1 / sums(pair)[pair]

    def spread(self, influence: Floats, weight: Floats) -> Spread:
        return clustered(influence, weight, self.dialogue, self.annotator)

    def as_ratings(self, order: Ints) -> Sample:
        """The asked votes, each as a rating of its pair: 1 if the system first in `order` won.

        Someone who saw a pair both ways round counts once, with the way that has that system left.
        """
        votes = self.where(self.asked)
        turned = order[votes.left] > order[votes.right]
        value = np.where(turned, -votes.value, votes.value) + 0.0
        named = bool((votes.annotator != NOBODY).any())
        person = votes.annotator if named else np.arange(len(votes))
        by_way = np.argsort(turned, kind="stable")
        once = by_way[np.unique(groups(votes.pair, person)[by_way], return_index=True)[1]]
        low = -1
        if value.all():  # Where nobody tied, a tie was probably not offered.
            value, low = (value + 1) / 2, 0
        columns = (votes.pair, np.zeros_like(person), votes.dialogue, person, votes.pair, votes.row)
        return Sample(value, *columns, named, low, 1).where(once)


class CodedVotes:
    """The columns of a table that all its criteria share."""

    def __init__(self, table: Comparisons) -> None:
        self.comparisons = table
        self.items, self.item = encode(table.item)
        self.systems, sides = encode(table.left + table.right)
        self.left, self.right = np.split(sides, 2)
        self.asked = ~np.array(table.identical, bool)
        names, annotator = encode(["", *table.annotator])
        self.annotators, self.annotator = names[1:], annotator[1:] + NOBODY
        rows = list(zip(table.item, table.dialogue, table.step, strict=True))
        known = {item: dialogue for item, dialogue, step in rows if dialogue and not step}
        # An item with no dialogue starts one under its own id, which later turns may name.
        self.dialogue = encode([own or known.get(item, item) for item, own, _ in rows])[1]
        systems = np.sort([self.left, self.right], axis=0)
        self.pair = groups(groups(self.item, self.dialogue), encode(table.step)[1], *systems)
        if table.texts:  # In live chats, two people with one opening judge different replies.
            texts = np.sort(np.split(encode(table.texts[0] + table.texts[1])[1], 2), axis=0)
            self.pair = groups(groups(self.pair, texts[0]), texts[1])
        self.page = self._pages()

    def votes(self, criterion: str) -> Votes:
        value = np.array(self.comparisons.values[criterion], float)
        columns = (self.left, self.right, self.item, self.dialogue, self.annotator, self.pair)
        return Votes(value, *columns, self.asked, np.arange(len(value))).where(~np.isnan(value))

    def common(self) -> Bools:
        """The rows of the common items: as marked, or else the pairs that everyone judged."""
        if self.comparisons.common is not None:
            return np.array(self.comparisons.common, bool)
        people = sums(label_of(groups(self.pair, self.annotator - NOBODY), self.pair))
        everyone: Bools = (people[self.pair] == len(self.annotators)) & self.asked
        return everyone

    def _pages(self) -> Ints:
        """As numbered; or else a page for each chat, and for each comparison outside a chat."""
        table = self.comparisons
        cells = zip(table.page, table.step, table.item, table.dialogue, strict=True)
        names = [
            f"p{page}" if page else f"c{item}\0{dialogue}" if step else f"r{row}"
            for row, (page, step, item, dialogue) in enumerate(cells)
        ]
        return groups(self.annotator - NOBODY, encode(names)[1])
