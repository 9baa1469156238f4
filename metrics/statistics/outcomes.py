"""Wins, ties and losses, and whether a reply's side or length swayed the choice."""

import numpy as np

from metrics.statistics.arrays import Bools, Floats, groups, means, sums
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import t_estimate, wilson_estimate
from metrics.statistics.report import Record
from metrics.statistics.votes import Votes


def record(votes: Votes, system: int) -> Record:
    """Of `system` in these votes. In a rate, each pair of replies weighs the same."""
    result = np.where(votes.left == system, votes.value, -votes.value)
    won, tied, lost = result > 0, result == 0, result < 0
    return Record(
        wins=int(won.sum()),
        ties=int(tied.sum()),
        losses=int(lost.sum()),
        identical=int((~votes.asked).sum()),
        win=share(votes, won),
        tie=share(votes, tied),
        loss=share(votes, lost),
    )


def share(votes: Votes, hits: Bools | Floats, weight: Floats | None = None) -> Estimate:
    weight = votes.weight if weight is None else weight
    value = min(float(weight @ hits / weight.sum()), 1)
    spread = votes.spread(weight * (hits - value) / weight.sum(), weight)
    return wilson_estimate(value, spread, len(np.unique(votes.pair)), (0, 1), 1)


def side_bias(votes: Votes) -> Estimate:
    """The share of choices for the left less the share for the right, with the systems held equal.

    So it needs two systems that were shown both ways round.
    """
    reason = "no two systems were shown both ways round"
    return _slope(votes.where(votes.asked), np.ones(int(votes.asked.sum())), reason)


def length_bias(votes: Votes, log_ratio: Floats | None) -> Estimate:
    """The same for the longer side, for each doubling of its length over the other's."""
    if log_ratio is None:
        return Estimate.undefined("the table has no left_text and right_text columns")
    votes = votes.where(votes.asked)
    return _slope(votes, log_ratio[votes.row], "the length does not vary apart from the system")


def _slope(votes: Votes, x: Floats, reason: str) -> Estimate:
    """Least squares of the vote on `x`, with an effect for each two systems."""
    systems = groups(*np.sort([votes.left, votes.right], axis=0))
    way = np.sign(votes.right - votes.left)
    x, y = (way * v - means(systems, way * v)[systems] for v in (x, votes.value))
    leverage = x**2
    if leverage.sum() < 1e-9:
        return Estimate.undefined(reason)
    value = float(x @ y / leverage.sum())
    size = sums(systems)[systems]  # Each two systems' own effect has taken some of the noise.
    residual = (y - value * x) * np.sqrt(size / np.maximum(size - 1, 1))
    spread = votes.spread(x * residual / leverage.sum(), leverage)
    # As for a difference: votes that all went one way are not proof that all would.
    return t_estimate(value, spread.plus(0.5 / leverage.sum() ** 2), len(votes), test=True)
