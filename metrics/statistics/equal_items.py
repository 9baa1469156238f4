"""The mean that each system would have had on all the rated items, with its interval."""

from dataclasses import replace
from typing import Self

import numpy as np

from metrics.statistics.additive import Additive
from metrics.statistics.arrays import Floats, groups, label_of, sums
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import Spread, clustered, t_estimate
from metrics.statistics.sample import Sample


class EqualItems:
    def __init__(self, sample: Sample, fit: Additive) -> None:
        self._sample, self._fit, self._item = sample, fit, groups(sample.item)
        cell = groups(self._item, sample.system)
        self._of_cell = 1 / sums(cell)[cell]  # each rating's share of its reply's mean
        self._of_item = self._of_cell / sums(self._item, self._of_cell)[self._item]
        self._items = len(sums(self._item))
        self._residual = sample.value - fit.level[sample.system]

    @classmethod
    def of(cls, sample: Sample, systems: int) -> Self | None:
        """None when all systems were rated on the same items, or shared items do not link them."""
        rated = np.unique(sample.system)
        item = groups(sample.item)
        if (sums(label_of(groups(item, sample.system), item)) == len(rated)).all():
            return None
        fit = Additive.fit(item, sample.system, sample.value, systems)
        return cls(sample, fit) if np.ptp(fit.linked[rated]) == 0 else None

    def value(self, system: int) -> float:
        return float(self._fit.level[system])

    def mean(self, system: int, looks: int) -> Estimate:
        sample, systems = self._sample, len(self._fit.level)
        usual = sums(sample.system, self._of_item, systems) / self._items
        influence = self._influence(np.eye(systems)[system] - usual)
        influence += self._of_item / self._items * self._residual
        spread, n = self._spread(influence, looks, system)
        return t_estimate(self.value(system), spread, n, (sample.low, sample.high))

    def difference(self, first: int, second: int, looks: int) -> Estimate:
        """For two systems that share items with others, though not with each other."""
        sides, width = np.eye(len(self._fit.level)), self._sample.high - self._sample.low
        spread, n = self._spread(
            self._influence(sides[first] - sides[second]), looks, first, second
        )
        gap = self.value(first) - self.value(second)
        return t_estimate(gap, spread.plus(0.5 / n**2), n, (-width, width), test=True)

    def _influence(self, contrast: Floats) -> Floats:
        """The fit is linear in the ratings, so each one's influence is known exactly."""
        pull = (self._fit.inverse @ contrast)[self._sample.system]
        return self._of_cell * self._within_item(pull) * self._within_item(self._residual)

    def _spread(self, influence: Floats, looks: int, *systems: int) -> tuple[Spread, int]:
        sample = self._sample
        annotator = sample.annotator if sample.named else np.full(len(sample), -1)
        spread = clustered(influence, self._of_item, sample.dialogue, annotator)
        n = min(round(self._of_cell[sample.system == system].sum()) for system in systems)
        # Most of the doubt about a system that was seldom shown comes from its own few items.
        return replace(spread, freedom=min(spread.freedom, n - 1), looks=looks), n

    def _within_item(self, values: Floats) -> Floats:
        return values - sums(self._item, self._of_item * values)[self._item]
