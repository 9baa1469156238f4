"""Systems' means on equal terms, when they were rated on different items. Needs no SciPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metrics.statistics.arrays import Bools, Floats, Ints, divide, groups, sums


@dataclass(frozen=True)
class Additive:
    """Least squares of each reply's mean rating on an effect for its item and one for its system.

    Only an item rated for several systems says how they differ, so easy items flatter nobody. Two
    systems that were rated on the same items differ by exactly the difference of their means.
    """

    level: Floats  # by system: its expected mean over all the rated items; NaN if it has none
    covariance: Floats  # of the levels, right for their differences only; NaN with too few items
    inverse: Floats  # the covariance for noise of variance 1
    linked: Ints  # by system: the same number for those that a chain of shared items joins

    @classmethod
    def fit(cls, item: Ints, system: Ints, value: Floats, systems: int) -> Self:
        item = groups(item)
        size = (item.max(initial=-1) + 1) * systems
        cell = item * systems + system
        table = divide(sums(cell, value, size), sums(cell, size=size)).reshape(-1, systems)
        rated = (~np.isnan(table)).astype(float)
        table, width = np.where(rated, table, 0), rated @ np.ones(systems)
        mean = table @ np.ones(systems) / width
        normal = np.diag(np.ones(len(table)) @ rated) - rated.T @ (rated / width[:, None])
        inverse = np.linalg.pinv(normal, rcond=1e-10, hermitian=True)
        totals = np.ones(len(table)) @ table - mean @ rated
        effect = inverse @ totals
        linked = components(rated.T @ rated)
        freedom = rated.sum() - len(table) - systems + len(set(linked.tolist()))
        squares = np.vdot(table, table) - width @ mean**2 - effect @ totals
        noise = max(squares, 0) / freedom if freedom > 0 else np.nan
        # Each group of linked systems is set at the mean of its own items.
        owner = linked[rated.argmax(axis=1)]
        ease = mean - rated @ effect / width
        base = divide(sums(owner, ease, systems), sums(owner, size=systems))
        return cls(effect + base[linked], noise * inverse, inverse, linked)


def components(edges: Floats) -> Ints:
    """For each node, the lowest node that it both reaches and is reached from."""
    reach = reachable(edges)
    return np.array([row.argmax() for row in reach & reach.T], np.int64)


def reachable(edges: Floats) -> Bools:
    """[from, to]: whether a path of positive entries leads there. A node reaches itself."""
    reach: Bools = (edges > 0) | np.eye(len(edges), dtype=bool)
    for _ in range(0 if reach.all() else len(edges).bit_length()):
        reach = reach.astype(np.float32) @ reach.astype(np.float32) > 0
    return reach
