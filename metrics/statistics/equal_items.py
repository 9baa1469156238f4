"""The mean that each system would have had on all the rated items, with its interval."""

from dataclasses import replace
from typing import Self

import numpy as np

from metrics.statistics.additive import Additive
from metrics.statistics.arrays import Floats, groups, label_of, sums
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import clustered, t_estimate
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
        """The estimate is linear in the ratings, so each one's influence is known exactly."""
        sample, systems = self._sample, len(self._fit.level)
        usual = sums(sample.system, self._of_item, systems) / self._items
        pull = (self._fit.inverse @ (np.eye(systems)[system] - usual))[sample.system]
        influence = self._of_item / self._items * self._residual
        influence += self._of_cell * self._within_item(pull) * self._within_item(self._residual)
        own = (sample.system == system) * self._of_cell
        annotator = sample.annotator if sample.named else np.full(len(sample), -1)
        spread = clustered(influence, self._of_item, sample.dialogue, annotator)
        n = round(own.sum())
        # Most of the doubt about a system that was seldom shown comes from its own few items.
        spread = replace(spread, freedom=min(spread.freedom, n - 1), looks=looks)
        return t_estimate(self.value(system), spread, n, (sample.low, sample.high))

    def _within_item(self, values: Floats) -> Floats:
        return values - sums(self._item, self._of_item * values)[self._item]
