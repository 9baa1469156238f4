"""Each system's mean, and paired differences, allowing for dialogues and for annotators.

A mean is the mean of the system's item means. A difference uses only the items rated for both,
unless they share too few: then it is the difference of their means.
Variances come from a two-way jackknife (after Cameron, Gelbach and Miller 2011): leave out each
dialogue, leave out each annotator, and take away what both of those count. The degrees of freedom
are Satterthwaite's. benchmarks/coverage.py measures how well the intervals hold.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from metrics.statistics.arrays import (
    Floats,
    divide,
    effective_count,
    groups,
    label_of,
    sums,
)
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import Spread, t_estimate, two_way, wilson_estimate
from metrics.statistics.report import Looks
from metrics.statistics.sample import Sample

ENOUGH_SHARED_ITEMS = 10

_CONFOUNDED = "no interval: one annotator rated one system and not the other"


@dataclass(frozen=True)
class _Column:
    """One system's ratings, or the difference between two systems'."""

    item_mean: Floats  # by item
    without: Floats  # by page: its item's mean with that page left out
    weight: Floats  # by page: its share of its item's mean


@dataclass(frozen=True)
class _Shifts:
    """How far an estimate moves when each dialogue, annotator, or cell of both is left out."""

    value: float
    by_dialogue: Floats
    sizes: Floats  # by dialogue: its items
    dialogues: float  # their effective number
    by_annotator: Floats
    by_cell: Floats
    weights: Floats  # by annotator: their share of the items
    annotators: float

    def minus(self, other: "_Shifts") -> "_Shifts":
        return _Shifts(
            self.value - other.value,
            self.by_dialogue - other.by_dialogue,
            self.sizes + other.sizes,
            min(self.dialogues, other.dialogues),
            self.by_annotator - other.by_annotator,
            self.by_cell - other.by_cell,
            self.weights + other.weights,
            min(self.annotators, other.annotators),
        )


class Comparison:
    def __init__(self, sample: Sample, looks: Looks | None = None) -> None:
        """`looks` is for an adaptive design."""
        self._sample, self.looks, self.adaptive = sample, looks or Looks(), looks is not None
        self._item = groups(sample.item)
        self._dialogue_of_item = groups(label_of(self._item, sample.dialogue))
        self._item_of_page = label_of(sample.page, self._item)
        self._annotator_of_page = groups(label_of(sample.page, sample.annotator))
        self._cell_of_page = groups(
            self._dialogue_of_item[self._item_of_page], self._annotator_of_page
        )
        self._columns: dict[int, _Column] = {}
        self._own: dict[int, _Shifts] = {}
        points = np.unique(sample.value)
        whole = np.array_equal(points, points.round()) or len(points) < 2
        self._step = 1.0 if whole else float(np.diff(points).min())

    def item_means(self, system: int) -> Floats:
        means = self._column(system).item_mean
        return means[~np.isnan(means)]

    def mean(self, system: int) -> Estimate:
        n = len(self.item_means(system))
        if not n:
            return Estimate.undefined("no ratings")
        shifts, scale = self._own_shifts(system), (self._sample.low, self._sample.high)
        spread = self._spread(shifts, self.looks.means)
        return wilson_estimate(shifts.value, spread, n, scale, self._step)

    def paired(self, first: int, second: int) -> bool:
        """Whether two systems share enough items to be compared on those alone."""
        a, b = (~np.isnan(self._column(system).item_mean) for system in (first, second))
        shared = np.count_nonzero(a & b)
        enough = 2 if self.adaptive else min(ENOUGH_SHARED_ITEMS, a.sum() / 2, b.sum() / 2)
        return bool(shared >= enough)

    def difference(self, first: int, second: int) -> Estimate:
        """`first` minus `second`, with a p-value that is not yet adjusted."""
        a, b = self._column(first), self._column(second)
        if self.paired(first, second):
            gap = _Column(
                a.item_mean - b.item_mean, a.without - b.without, (a.weight + b.weight) / 2
            )
            n = fewest = int(np.count_nonzero(~np.isnan(gap.item_mean)))
            shifts = self._shifts(gap)
        elif self.adaptive:  # It keeps a system for doing well, so only shared items are fair.
            return Estimate.undefined("under two items were rated for both systems")
        else:
            n = int(np.count_nonzero(~np.isnan(a.item_mean) | ~np.isnan(b.item_mean)))
            fewest = min(len(self.item_means(first)), len(self.item_means(second)))
            shifts = self._own_shifts(first).minus(self._own_shifts(second))
        if self._sample.named:
            ours, theirs = (self._own_shifts(system).weights > 0 for system in (first, second))
            if min(ours.sum(), theirs.sum()) == 1 and not (ours & theirs).any():
                return Estimate(value=shifts.value, n=n, reason=_CONFOUNDED)
        ratings = min(np.count_nonzero(a.weight), np.count_nonzero(b.weight))
        # As for a mean: ratings that never differed are not proof that they never would.
        floor = (self._step / fewest) * (self._step / ratings) * 0.5
        width = self._sample.high - self._sample.low or self._step
        spread = self._spread(shifts, self.looks.differences).plus(floor)
        return t_estimate(shifts.value, spread, n, (-width, width), test=True)

    def _column(self, system: int) -> _Column:
        if system not in self._columns:
            rated = self._sample.system == system
            page, value = self._sample.page[rated], self._sample.value[rated]
            item, items = self._item[rated], len(self._dialogue_of_item)
            total, count = sums(item, value, items), sums(item, size=items)
            item_mean = divide(total, count)
            without, weight = item_mean[self._item_of_page], np.zeros(len(self._item_of_page))
            without[page] = divide(total[item] - value, count[item] - 1)
            weight[page] = 1 / count[item]
            self._columns[system] = _Column(item_mean, without, weight)
        return self._columns[system]

    def _own_shifts(self, system: int) -> _Shifts:
        if system not in self._own:
            self._own[system] = self._shifts(self._column(system))
        return self._own[system]

    def _shifts(self, column: _Column) -> _Shifts:
        known = ~np.isnan(column.item_mean)
        value, n = float(column.item_mean[known].mean()), int(known.sum())
        centred = np.where(known, column.item_mean - value, 0)
        sizes = sums(self._dialogue_of_item, known)
        by_dialogue = divide(sums(self._dialogue_of_item, centred), n - sizes)
        if not self._sample.named:
            none = np.zeros(0)
            return _Shifts(value, by_dialogue, sizes, effective_count(sizes), none, none, none, 0)

        counted = known[self._item_of_page]
        lost = counted & np.isnan(column.without)  # pages that take their item with them
        change = np.where(counted & ~lost, column.without - value, 0) - centred[self._item_of_page]
        by_annotator, by_cell = (
            np.nan_to_num(divide(sums(group, change), n - sums(group, lost)))
            for group in (self._annotator_of_page, self._cell_of_page)
        )
        weights = sums(self._annotator_of_page, column.weight * counted)
        dialogues, annotators = effective_count(sizes), effective_count(weights)
        return _Shifts(
            value, by_dialogue, sizes, dialogues, by_annotator, by_cell, weights, annotators
        )

    def _spread(self, shifts: _Shifts, looks: int) -> Spread:
        if shifts.dialogues < 1 + 1e-9:
            return Spread(math.nan, 0)
        present = shifts.sizes > 0
        variance = Spread.jackknife(shifts.by_dialogue[present], shifts.sizes[present]).variance
        spread = Spread(variance, max(shifts.dialogues - 1, 1))
        if annotators := np.count_nonzero(shifts.weights):
            scale = (annotators - 1) / annotators
            own, twice = (scale * float(x @ x) for x in (shifts.by_annotator, shifts.by_cell))
            spread = two_way(spread, Spread(own, max(shifts.annotators - 1, 1)), twice)
        return replace(spread, looks=looks)
