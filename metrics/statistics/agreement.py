"""How far annotators agree, beyond what chance would give.

Each coefficient is a function of sums over replies, so leaving out one dialogue at a time gives
its interval cheaply. The intervals are for these annotators on other dialogues.
All are undefined when no reply was rated twice, and all but raw agreement when nothing varies.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from metrics.statistics.arrays import Floats, divide, groups, label_of, means, sums
from metrics.statistics.estimate import NO_OVERLAP, NO_VARIATION, Estimate
from metrics.statistics.intervals import Spread, t_estimate
from metrics.statistics.sample import Sample

MAX_CATEGORIES = 101


class Replies:
    """A sample's distinct judgments, gathered by reply."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample = sample.distinct
        self.reply = groups(sample.reply)
        self.size = sums(self.reply)
        self.shared = self.size > 1
        self.dialogue = groups(label_of(self.reply, sample.dialogue))
        self.points, self.category = np.unique(sample.value, return_inverse=True)
        # Points that nobody used still count among the categories of a whole-number scale.
        whole = np.array_equal(self.points, self.points.round())
        few = sample.high - sample.low <= MAX_CATEGORIES
        self.scale = np.arange(sample.low, sample.high + 1) if whole and few else self.points

    def obstacle(self, *, categorical: bool) -> str | None:
        if not self.shared.any():
            return NO_OVERLAP
        if np.ptp(self.sample.shared.value) == 0:
            return NO_VARIATION
        if (
            categorical
            and max(len(self.points), self.sample.high - self.sample.low) > MAX_CATEGORIES
        ):
            return f"the scale has more than {MAX_CATEGORIES} points, so they are not categories"
        return None

    def matching(self) -> Floats:
        """By reply: the share of its pairs of ratings that are equal."""
        same = sums(alike := groups(self.reply, self.category))
        pairs = sums(label_of(alike, self.reply), same * (same - 1))
        return np.nan_to_num(divide(pairs, self.size * (self.size - 1)))

    def variance(self, value: Floats) -> Floats:
        """By reply: half the mean squared gap between two of its ratings."""
        squares = sums(self.reply, (value - means(self.reply, value)[self.reply]) ** 2)
        return np.nan_to_num(divide(squares, self.size - 1))

    def by_dialogue(self, per_reply: Floats) -> Floats:
        return sums(self.dialogue, per_reply * self.shared)

    def categories(self, per_reply: Floats) -> Floats:
        """[dialogues, categories]: the ratings, each weighted by its reply's entry."""
        where = (self.dialogue[self.reply], self.category)
        return np.asarray(sparse.coo_array((per_reply[self.reply], where)).toarray())

    def estimate(
        self, formula: Callable[..., Floats], *parts: Floats, lowest: float = -1
    ) -> Estimate:
        """`formula` takes the total of each part, where a part has one row a dialogue."""
        totals = [part.sum(axis=0, keepdims=True) for part in parts]
        left_out = formula(*(total - part for total, part in zip(totals, parts, strict=True)))
        return self.from_left_out(float(formula(*totals)[0]), left_out, lowest)

    def from_left_out(self, value: float, left_out: Floats, lowest: float = -1) -> Estimate:
        if not np.isfinite(value):
            return Estimate.undefined("the replies do not differ enough to compute it")
        sizes = sums(self.dialogue, self.shared)
        spread = Spread.jackknife(left_out[sizes > 0], sizes[sizes > 0])
        return t_estimate(value, spread, int(self.shared.sum()), (lowest, 1))


def raw_agreement(replies: Replies) -> Estimate:
    """The chance that two ratings of one reply are equal."""
    if not replies.shared.any():
        return Estimate.undefined(NO_OVERLAP)
    parts = (replies.matching(), np.ones(len(replies.size)))
    return replies.estimate(divide, *map(replies.by_dialogue, parts), lowest=0)


def fleiss_kappa(replies: Replies) -> Estimate:
    """Fleiss (1971), or Gwet's (2014) form when replies have different numbers of ratings."""
    return _beyond_chance(replies, replies.matching(), lambda shares: (shares**2).sum(axis=1))


def gwet_ac1(replies: Replies) -> Estimate:
    """Gwet (2008). Unlike κ and α, it stays high when nearly all ratings are in one category."""
    return _gwet(replies, replies.matching(), len(replies.scale))


def gwet_ac2(replies: Replies) -> Estimate:
    """AC1 with quadratic weights, so that a near miss counts as partial agreement."""
    scale, width = replies.scale, np.ptp(replies.scale) if len(replies.scale) > 1 else 1
    observed = 1 - 2 * replies.variance(replies.sample.value) / width**2
    weights = len(scale) ** 2 * (1 - 2 * scale.var() / width**2) if len(scale) else 0
    return _gwet(replies, observed, float(weights))


def alpha_nominal(replies: Replies) -> Estimate:
    """Krippendorff (2011), with every disagreement equally bad."""
    if reason := replies.obstacle(categorical=True):
        return Estimate.undefined(reason)

    def alpha(observed: Floats, counts: Floats) -> Floats:
        n = counts.sum(axis=1)
        return 1 - divide((n - 1) * observed, n**2 - (counts**2).sum(axis=1))

    observed = replies.by_dialogue(replies.size * (1 - replies.matching()))
    return replies.estimate(alpha, observed, replies.categories(replies.shared.astype(float)))


def alpha_interval(replies: Replies) -> Estimate:
    return _alpha_of(replies, replies.sample.value)


def alpha_ordinal(replies: Replies) -> Estimate:
    """Krippendorff's ordinal distance is the interval distance between mid-ranks."""
    counts = sums(replies.category, replies.shared[replies.reply])
    return _alpha_of(replies, (np.cumsum(counts) - counts / 2)[replies.category])


def _alpha_of(replies: Replies, value: Floats) -> Estimate:
    if reason := replies.obstacle(categorical=False):
        return Estimate.undefined(reason)
    value = (value - value.mean()) / value.std()

    def alpha(observed: Floats, n: Floats, total: Floats, squares: Floats) -> Floats:
        return 1 - divide((n - 1) * observed, n * (squares - divide(total**2, n)))

    parts = (
        replies.size * replies.variance(value),
        replies.size,
        sums(replies.reply, value),
        sums(replies.reply, value**2),
    )
    return replies.estimate(alpha, *map(replies.by_dialogue, parts))


def _gwet(replies: Replies, observed: Floats, total_weight: float) -> Estimate:
    def chance(shares: Floats) -> Floats:
        q = len(replies.scale)
        return np.asarray(total_weight / (q * (q - 1)) * (shares * (1 - shares)).sum(axis=1))

    return _beyond_chance(replies, observed, chance)


def _beyond_chance(
    replies: Replies, observed: Floats, chance: Callable[[Floats], Floats]
) -> Estimate:
    if reason := replies.obstacle(categorical=True):
        return Estimate.undefined(reason)
    # Fleiss' own formula reads only the shared replies. Gwet's form, which is needed when their
    # sizes differ, also takes the categories' shares from replies that were rated once.
    even = np.ptp(replies.size[replies.shared]) == 0
    weight = (replies.shared if even else 1) / replies.size

    def coefficient(agreeing: Floats, count: Floats, mass: Floats) -> Floats:
        expected = chance(divide(mass, mass.sum(axis=1, keepdims=True)))
        return divide(divide(agreeing, count) - expected, 1 - expected)

    parts = map(replies.by_dialogue, (observed, np.ones(len(observed))))
    return replies.estimate(coefficient, *parts, replies.categories(weight))


COEFFICIENTS: dict[str, Callable[[Replies], Estimate]] = {
    "fleiss_kappa": fleiss_kappa,
    "alpha_nominal": alpha_nominal,
    "alpha_ordinal": alpha_ordinal,
    "alpha_interval": alpha_interval,
    "gwet_ac1": gwet_ac1,
    "gwet_ac2": gwet_ac2,
    "raw_agreement": raw_agreement,
}
