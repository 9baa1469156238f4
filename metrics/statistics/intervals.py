"""From variances to intervals and p-values."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from metrics.statistics.arrays import TINY, Bools, Floats, Ints, effective_count, groups, sums
from metrics.statistics.estimate import LEVEL, Estimate

ONE_DIALOGUE = "no interval: the ratings come from a single dialogue"
NO_SPREAD = "no interval: every dialogue gives the same value"


@dataclass(frozen=True)
class Spread:
    """The variance of an estimate, and the degrees of freedom that it is known with."""

    variance: float
    freedom: float
    # The chances that an adaptive design had to favour the estimate, for Bonferroni's bound.
    looks: int = 1

    @classmethod
    def of(cls, deviations: Floats, sizes: Floats) -> Self:
        """From each group's influence on the estimate, and each group's size."""
        count = np.count_nonzero(sizes)
        if count < 2:
            return cls(math.nan, 0)
        variance = float((deviations**2).sum() * count / (count - 1))
        return cls(variance, max(effective_count(sizes) - 1, 1))

    @classmethod
    def jackknife(cls, left_out: Floats, sizes: Floats) -> Self:
        """From the estimate with each group left out in turn."""
        count = len(left_out)
        return cls.of((left_out - left_out.mean()) * (count - 1) / count, sizes)

    def plus(self, variance: float) -> Self:
        return replace(self, variance=self.variance + variance)

    @property
    def critical(self) -> float:
        return float(special.stdtrit(self.freedom, 1 - LEVEL / 2 / self.looks))

    @property
    def margin(self) -> float:
        return self.critical * math.sqrt(self.variance)

    def p_value(self, value: float) -> float:
        p = 2 * special.stdtr(self.freedom, -abs(value) / math.sqrt(self.variance))
        return min(max(float(p) * self.looks, 1e-300), 1)

    def obstacle(self) -> str | None:
        """Why this gives no interval, if it does not."""
        if not self.freedom:
            return ONE_DIALOGUE
        if math.isnan(self.variance):
            return "no interval: the value rests on a single dialogue"
        return NO_SPREAD if self.variance < TINY else None


def two_way(by_dialogue: Spread, by_annotator: Spread, counted_twice: float) -> Spread:
    """Join two one-way variances. Annotators can add to the variance, but never reduce it."""
    if not by_annotator.freedom or not by_annotator.variance:
        return by_dialogue
    variance = by_dialogue.variance + max(by_annotator.variance - counted_twice, 0)
    # A few annotators who happen to agree understate their variance, and Satterthwaite's formula
    # would then overstate the freedom as well. So it is given that variance one error higher.
    doubt = by_annotator.variance * math.sqrt(2 / by_annotator.freedom)
    noise = (
        by_dialogue.variance**2 / by_dialogue.freedom
        + (by_annotator.variance + doubt) ** 2 / by_annotator.freedom
    )
    fewest = min(by_dialogue.freedom, by_annotator.freedom)
    return Spread(variance, max((variance + doubt) ** 2 / noise, fewest))


def clustered(influence: Floats, weight: Floats, dialogue: Ints, annotator: Ints) -> Spread:
    """From each row's influence on an estimate. A row that nobody is named for has annotator −1."""

    def by(group: Ints, rows: Bools | slice) -> Spread:
        return Spread.of(sums(group, influence[rows]), sums(group, weight[rows]))

    spread, named = by(groups(dialogue), slice(None)), annotator >= 0
    if not named.any() or not spread.freedom:
        return spread
    cells = by(groups(dialogue[named], annotator[named]), named)
    return two_way(spread, by(annotator[named], named), cells.variance)


def wilson_estimate(
    value: float, spread: Spread, n: int, scale: tuple[float, float], step: float
) -> Estimate:
    """For a mean: the interval stays inside the scale, and is lopsided near its ends."""
    low, width = scale[0], scale[1] - scale[0]
    if not spread.freedom or not width:
        reason = ONE_DIALOGUE if width else "no interval: the scale is unknown"
        return Estimate(value=value, n=n, reason=reason)
    share = (value - low) / width
    # The number of yes-or-no answers that would be as precise. Half an unseen rating, one
    # step away, keeps it finite where everyone gave the top of the scale.
    unseen = 0.5 / n * step / width
    size = (share * (1 - share) + unseen) / (spread.variance / width**2 + unseen**2 * 2)
    pull = spread.critical**2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(
        value=value,
        low=min(low + width * max(centre - margin, 0), value),
        high=max(low + width * min(centre + margin, 1), value),
        n=n,
    )


def t_estimate(
    value: float,
    spread: Spread,
    n: int,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    *,
    test: bool = False,
) -> Estimate:
    if reason := spread.obstacle():
        return Estimate(value=value, n=n, reason=reason)
    return Estimate(
        value=value,
        low=max(value - spread.margin, min(bounds[0], value)),
        high=min(value + spread.margin, max(bounds[1], value)),
        n=n,
        p=spread.p_value(value) if test else None,
    )


def z_estimate(value: float, spread: Spread, n: int) -> Estimate:
    """For a correlation: symmetric on Fisher's z scale, and so inside −1 to 1."""
    value = min(max(value, -1.0), 1.0)
    if abs(value) > 1 - 1e-9:
        return Estimate(value=round(value), n=n, reason="no interval: the correlation is perfect")
    if reason := spread.obstacle():
        return Estimate(value=value, n=n, reason=reason)
    z, margin = math.atanh(value), spread.margin / (1 - value**2)
    return Estimate(value=value, low=math.tanh(z - margin), high=math.tanh(z + margin), n=n)


def holm(p_values: list[float]) -> list[float]:
    """Holm's (1979) adjustment: the chance of any false claim among them stays at the level."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(p) for p in adjusted]
