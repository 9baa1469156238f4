"""Grouped sums over integer codes, which every statistic here is built from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Variances below this are rounding error.
TINY = 1e-18


def encode(names: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct names in sorted order, and each name's index among them."""
    distinct = sorted(set(names))
    index = {name: code for code, name in enumerate(distinct)}
    return distinct, np.fromiter(map(index.__getitem__, names), np.int64, len(names))


def groups(*codes: Ints) -> Ints:
    """One code, from 0 and with no gaps, for each distinct combination of `codes`."""
    joined = codes[0]
    for more in codes[1:]:
        joined = joined * (more.max(initial=0) + 1) + more
    if joined.max(initial=0) > 8 * len(joined):
        return np.unique(joined, return_inverse=True)[1]
    return (np.cumsum(np.bincount(joined) > 0) - 1)[joined]


def sums(group: Ints, values: Floats | Ints | Bools | None = None, size: int = 0) -> Floats:
    """The sum of `values` in each group, or its size."""
    return np.bincount(group, values, size).astype(np.float64, copy=False)


def means(group: Ints, values: Floats, size: int = 0) -> Floats:
    return divide(sums(group, values, size), sums(group, size=size))


def label_of(group: Ints, labels: Ints) -> Ints:
    """For each group, the label that all its members share."""
    result = np.zeros(group.max(initial=-1) + 1, np.int64)
    result[group] = labels
    return result


def divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where `bottom` is zero, with no warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(bottom) > 1e-12, top / bottom, np.nan)


def effective_count(weights: Floats) -> float:
    """Kish's number of equal groups that would carry as much information as these."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def members(group: Ints, count: int) -> list[Ints]:
    """For each group, where its members are."""
    ends = np.cumsum(np.bincount(group, minlength=count))
    return np.split(np.argsort(group, kind="stable"), ends[:-1]) if count else []
