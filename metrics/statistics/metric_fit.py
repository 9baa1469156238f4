"""How well automatic metrics follow people: by reply, within an item, and by system."""

from functools import cache
from itertools import combinations

import numpy as np

from metrics.statistics.arrays import Bools, Floats, Ints, divide, groups, label_of, means
from metrics.statistics.correlation import METHODS, Fit, Variable, among_systems, obstacle, spearman
from metrics.statistics.estimate import NO_OVERLAP, Estimate
from metrics.statistics.intervals import t_estimate
from metrics.statistics.report import ACCURACY, ByMethod, Levels
from metrics.statistics.sample import Sample


class Rated:
    """The mean rating of each reply of some systems, ready to set beside any metric."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        cell = groups(sample.item, sample.system)
        self._cell_row, self._cell_system = (label_of(cell, a) for a in (sample.row, sample.system))
        self._cell_rating = means(cell, sample.value)
        once = sample.distinct
        reply = groups(once.reply)
        self._cell_reply = label_of(cell, groups(sample.reply))
        self._rating = Variable(means(reply, once.value))
        self._item, self._dialogue = label_of(reply, once.item), label_of(reply, once.dialogue)

    def levels(self, scores: Floats) -> Levels:
        """`scores` has an entry for each row of the ratings table, NaN where there is none."""
        x = self._by_reply(scores)
        known = ~np.isnan(x)
        metric, rating = Variable(x[known]), self._ratings(known)
        return Levels(
            reply=_by_method(metric, rating, self._dialogue[known]),
            within_item=_within_items(metric, rating, self._item[known], self._dialogue[known]),
            system=self._by_system(scores),
        )

    def system_means(self, scores: Floats) -> dict[int, tuple[float, float]]:
        """The metric's mean and the ratings' mean, over the replies that have both."""
        x = scores[self._cell_row]
        known = ~np.isnan(x)
        system = self._cell_system[known]
        metric, rating = means(system, x[known]), means(system, self._cell_rating[known])
        return {int(s): (float(metric[s]), float(rating[s])) for s in np.unique(system)}

    def gaps(self, scores: dict[str, Floats]) -> dict[tuple[str, str], Estimate]:
        """For each two metrics, the first one's Spearman correlation less the second one's."""
        by_reply = {name: self._by_reply(values) for name, values in scores.items()}

        @cache
        def fit(name: str, mask: bytes) -> Fit | str:
            known = np.frombuffer(mask, bool)
            x, y = Variable(by_reply[name][known]), self._ratings(known)
            return obstacle(x, y, "replies") or spearman(x, y)

        found = {}
        for pair in combinations(scores, 2):
            known = ~np.isnan(by_reply[pair[0]]) & ~np.isnan(by_reply[pair[1]])
            first, second = (fit(name, known.tobytes()) for name in pair)
            if isinstance(first, Fit) and isinstance(second, Fit):
                found[pair] = first.minus(second, self._dialogue[known])
            else:
                found[pair] = Estimate.undefined(first if isinstance(first, str) else str(second))
        return found

    def yardstick(self) -> ByMethod:
        """One annotator's ratings against the mean of the others': what a person would score."""
        shared = self.sample.shared
        if not len(shared):
            return dict.fromkeys(METHODS, Estimate.undefined(NO_OVERLAP))
        return _by_method(Variable(shared.value), Variable(self.sample.others), shared.dialogue)

    def _ratings(self, known: Bools) -> Variable:
        return self._rating if known.all() else Variable(self._rating.values[known])

    def _by_reply(self, scores: Floats) -> Floats:
        x = scores[self._cell_row]
        known = ~np.isnan(x)
        return means(self._cell_reply[known], x[known], len(self._item))

    def _by_system(self, scores: Floats) -> ByMethod:
        points = np.array(list(self.system_means(scores).values())).reshape(-1, 2)
        return by_system(*points.T)


def by_system(scores: Floats, ratings: Floats) -> ByMethod:
    x, y = Variable(scores), Variable(ratings)
    found = {method: among_systems(method, x, y) for method in METHODS}
    if len(scores) < 2 or y.constant:
        return found | {ACCURACY: Estimate.undefined("no two systems differ in their ratings")}
    both, _, ordered = _pair_signs(x.ranks[None], y.ranks[None])[:3]
    accuracy = Estimate(
        value=float(0.5 + both[0] / ordered[0] / 2),
        n=int(ordered[0]),
        reason="no interval: pairs of the same few systems are not independent",
    )
    return found | {ACCURACY: accuracy}


def _by_method(x: Variable, y: Variable, dialogue: Ints) -> ByMethod:
    if reason := obstacle(x, y, "replies"):
        return dict.fromkeys(METHODS, Estimate.undefined(reason))
    return {name: method(x, y).as_correlation(dialogue) for name, method in METHODS.items()}


def _within_items(x: Variable, y: Variable, item: Ints, dialogue: Ints) -> ByMethod:
    """The mean, over items, of the correlation among that item's replies."""
    if not len(item):
        return dict.fromkeys((*METHODS, ACCURACY), Estimate.undefined("no reply has both values"))
    item = groups(item)  # Replies are numbered item by item, so this is already in order.
    place = np.arange(len(item)) - np.searchsorted(item, item)

    def grid(values: Floats | Ints) -> Floats:
        cells = np.full((place.max() + 1, item.max() + 1), np.nan)
        cells[place, item] = values
        return cells.T

    both, x_pairs, y_pairs, x_ranks, y_ranks = _pair_signs(grid(x.level), grid(y.level))
    varies = (x_pairs > 0) & (y_pairs > 0)
    centred = [np.nan_to_num(grid(v.values - means(item, v.values)[item])) for v in (x, y)]
    by_item = {
        "pearson": _cosine(*centred),
        "spearman": _cosine(x_ranks, y_ranks),
        "kendall": divide(both, np.sqrt(x_pairs * y_pairs)),
    }
    dialogue = label_of(item, dialogue)
    found = {
        name: _mean(values[varies], np.ones(varies.sum()), dialogue[varies], -1)
        for name, values in by_item.items()
    }
    # Of the pairs that people ordered, the share that the metric orders alike; a tie earns half.
    ordered = y_pairs > 0
    right = (y_pairs + both)[ordered] / 2
    return found | {ACCURACY: _mean(right, y_pairs[ordered], dialogue[ordered], 0)}


def _pair_signs(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """By row: concordant less discordant pairs, pairs untied in x and in y, and centred ranks."""
    both, x_pairs, y_pairs = np.zeros((3, len(x)))
    x_ranks, y_ranks = np.zeros_like(x), np.zeros_like(y)
    for first in range(x.shape[1] - 1):
        signs = []
        for values, ranks, pairs in ((x, x_ranks, x_pairs), (y, y_ranks, y_pairs)):
            own, later = values[:, first, None], values[:, first + 1 :]
            sign = (own > later).astype(np.int8) - (own < later)
            ranks[:, first] += sign.sum(axis=1)
            ranks[:, first + 1 :] -= sign
            pairs += np.abs(sign).sum(axis=1)
            signs.append(sign)
        both += (signs[0] * signs[1]).sum(axis=1)
    return both, x_pairs, y_pairs, x_ranks, y_ranks


def _cosine(x: Floats, y: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y = (v / np.abs(v).max(axis=1, keepdims=True) for v in (x, y))
    return divide((x * y).sum(axis=1), np.sqrt((x**2).sum(axis=1) * (y**2).sum(axis=1)))


def _mean(totals: Floats, weights: Floats, dialogue: Ints, lowest: float) -> Estimate:
    if not len(totals):
        return Estimate.undefined("no item has replies that differ in both score and rating")
    value = float(totals.sum() / weights.sum())
    spread = Fit(value, (totals - value * weights) / weights.sum()).spread(dialogue)
    return t_estimate(value, spread, int(weights.sum()), (lowest, 1))
