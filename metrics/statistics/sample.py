"""A ratings table as arrays of codes, and one criterion's part of it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from corpora.ratings_file import Ratings
from metrics.statistics.arrays import Bools, Floats, Ints, encode, groups, label_of, sums


@dataclass(frozen=True)
class Sample:
    """One entry for each rating."""

    value: Floats
    item: Ints
    system: Ints
    dialogue: Ints
    # Without annotator ids this only numbers a reply's ratings, and `named` is False.
    annotator: Ints
    reply: Ints  # shared by systems that wrote the same text, which was rated once
    row: Ints  # in the ratings table
    named: bool
    low: float
    high: float

    def __len__(self) -> int:
        return len(self.value)

    def where(self, keep: Bools | Ints) -> Self:
        if keep.dtype == bool and keep.all():
            return self
        arrays: dict[str, Any] = {f.name: getattr(self, f.name) for f in fields(self)}
        arrays = {name: a[keep] for name, a in arrays.items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)

    @cached_property
    def page(self) -> Ints:
        return groups(self.item, self.annotator)

    @cached_property
    def judgment(self) -> Ints:
        return groups(self.reply, self.annotator)

    @cached_property
    def distinct(self) -> Self:
        """Each judgment once, however many systems shared the reply."""
        return self.where(label_of(self.judgment, np.arange(len(self))))

    @cached_property
    def shared(self) -> Self:
        """The distinct judgments of replies that were rated at least twice."""
        once = self.distinct
        return once.where(sums(once.reply)[once.reply] > 1)

    @cached_property
    def others(self) -> Floats:
        """For each rating in `shared`, the mean of the other ratings of its reply."""
        reply, value = self.shared.reply, self.shared.value
        return (sums(reply, value)[reply] - value) / (sums(reply)[reply] - 1)


class Coded:
    """The columns of a table that all its criteria share."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings = ratings
        self.items, self.item = encode(ratings.item)
        self.systems, self.system = encode(ratings.system)
        self.values = {key: np.array(column, float) for key, column in ratings.values.items()}
        self.named = ratings.annotator is not None
        cell = groups(self.item, self.system)
        self.annotators, self.annotator = (
            ([], self._numbered(cell)) if ratings.annotator is None else encode(ratings.annotator)
        )
        self.dialogue = self._dialogues()
        merged = self._merged(cell)
        self.reply_column_ignored = not self._rated_once(merged)
        self.reply = cell if self.reply_column_ignored else merged

    def sample(self, criterion: str, low: float, high: float) -> Sample:
        value = self.values[criterion]
        columns = (self.item, self.system, self.dialogue, self.annotator, self.reply)
        whole = Sample(value, *columns, np.arange(len(value)), self.named, low, high)
        return whole.where(~np.isnan(value))

    def common(self) -> Bools:
        """The rows of the common items: as marked, or else the items that everyone rated."""
        if self.ratings.common is not None:
            return np.array(self.ratings.common, bool)
        if not self.named:
            return np.zeros(len(self.item), bool)
        raters = sums(label_of(groups(self.item, self.annotator), self.item))
        everyone: Bools = raters[self.item] == len(self.annotators)
        return everyone

    def _numbered(self, cell: Ints) -> Ints:
        order = np.lexsort((*self.values.values(), cell))
        number = np.empty(len(cell), np.int64)
        number[order] = np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])
        return number

    def _dialogues(self) -> Ints:
        pairs = zip(self.ratings.item, self.ratings.dialogue or (), strict=False)
        known = {item: dialogue for item, dialogue in pairs if dialogue}
        # An item with no dialogue starts one under its own id, which later turns may name.
        return encode([known.get(item, item) for item in self.items])[1][self.item]

    def _merged(self, cell: Ints) -> Ints:
        if self.ratings.reply is None:
            return cell
        names, reply = encode(self.ratings.reply)
        blank = reply == 0 if "" in names else np.zeros(len(reply), bool)
        merged = groups(self.item, np.where(blank, len(names) + self.system, reply))
        return label_of(cell, merged)[cell]

    def _rated_once(self, reply: Ints) -> bool:
        """A `reply` column may hold text that was rated apart for each system that wrote it."""
        judgment = groups(reply, self.annotator)
        twin = label_of(judgment, np.arange(len(reply)))[judgment]
        return all(np.array_equal(v, v[twin], equal_nan=True) for v in self.values.values())
