"""How often automatic metrics pick the side that people picked."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from metrics.statistics.arrays import Floats, Ints, groups, label_of, means, sums
from metrics.statistics.correlation import METHODS, Variable, obstacle
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import t_estimate
from metrics.statistics.metric_fit import by_system
from metrics.statistics.outcomes import share
from metrics.statistics.report import ACCURACY, ByMethod, Levels
from metrics.statistics.votes import Votes

Sides = Floats  # [row of the table, left or right]: a metric's scores, NaN where there is none

_NO_PICK = "no pair that people told apart has both scores"


class Picks:
    """Some systems' votes, ready to set beside any metric."""

    def __init__(self, votes: Votes, strengths: Floats | None) -> None:
        """`strengths` is None when they are not on one scale."""
        self._all, self._strengths = votes, strengths
        self._asked = votes.where(votes.asked)
        self._decided = self._asked.where(self._asked.value != 0)

    def levels(self, scores: Sides) -> Levels:
        credit = self._credit(scores)
        return Levels(
            reply=self._by_pair(scores),
            within_item={ACCURACY: _accuracy(self._decided, credit, _NO_PICK)},
            system=self._by_system(scores),
        )

    def system_means(self, scores: Sides) -> dict[int, float]:
        """Over the replies that were compared, each once."""
        system = np.stack([self._all.left, self._all.right], axis=1).ravel()
        x = scores[self._all.row].ravel()
        known = ~np.isnan(x)
        reply = groups(np.repeat(self._all.item, 2)[known], system[known])
        found = means(label_of(reply, system[known]), means(reply, x[known]))
        return {int(code): float(found[code]) for code in np.unique(system[known])}

    def gaps(self, scores: Mapping[str, Sides]) -> dict[tuple[str, str], Estimate]:
        """For each two metrics, the first one's accuracy less the second one's."""
        credit = {name: self._credit(sides) for name, sides in scores.items()}
        found = dict.fromkeys(combinations(scores, 2), Estimate.undefined(_NO_PICK))
        for first, second in found:
            gap = credit[first] - credit[second]
            votes, gap = self._decided.where(~np.isnan(gap)), gap[~np.isnan(gap)]
            if len(votes):
                spread = votes.spread((gap - gap.mean()) / len(gap), np.ones(len(gap)))
                found[first, second] = t_estimate(gap.mean(), spread, len(gap), (-1, 1), test=True)
        return found

    def yardstick(self) -> ByMethod:
        """How often another annotator picks the same side, with half for a tie."""
        votes, pair = self._asked, groups(self._asked.pair)
        value = votes.value * np.sign(votes.right - votes.left)
        others = others_mean(value, pair, votes.annotator)
        credit = np.where(value != 0, (1 + value * others) / 2, np.nan)
        return {ACCURACY: _accuracy(votes, credit, "no pair that one told apart has a second vote")}

    def _credit(self, scores: Sides) -> Floats:
        left, right = scores[self._decided.row].T
        return np.asarray((1 + np.sign(left - right) * self._decided.value) / 2)

    def _by_pair(self, scores: Sides) -> ByMethod:
        """The gap in scores against the mean vote."""
        left, right = scores[self._asked.row].T
        known = ~np.isnan(left - right)
        votes = self._asked.where(known)
        pair, way = groups(votes.pair), np.sign(votes.right - votes.left)
        x, y = (means(pair, way * v) for v in ((left - right)[known], votes.value))
        return {m: mirrored(m, x, y, label_of(pair, votes.dialogue)) for m in METHODS}

    def _by_system(self, scores: Sides) -> ByMethod:
        if self._strengths is None:
            reason = Estimate.undefined("the comparisons do not link all the systems")
            return dict.fromkeys((*METHODS, ACCURACY), reason)
        found = self.system_means(scores)
        return by_system(np.array(list(found.values())), self._strengths[list(found)])


def others_mean(value: Floats, pair: Ints, annotator: Ints) -> Floats:
    """For each vote, the mean of other people's on its pair; NaN if there are none."""
    own = groups(pair, annotator) if (annotator >= 0).all() else np.arange(len(pair))
    total, count = (sums(pair, v)[pair] - sums(own, v)[own] for v in (value, None))
    return np.asarray(total / np.where(count > 0, count, np.nan))


def mirrored(method: str, x: Floats, y: Floats, dialogue: Ints) -> Estimate:
    """A correlation that takes each pair both ways round, since which comes first means nothing."""
    if len(x) < 3:
        return Estimate.undefined("fewer than 3 pairs have both values")
    both = [Variable(np.concatenate([v, -v]) + 0.0) for v in (x, y)]
    if obstacle(both[0], both[1], "pairs"):
        return Estimate.undefined("no variation: one side of the comparison has only ties")
    found = METHODS[method](*both).as_correlation(np.tile(dialogue, 2))
    return found.model_copy(update={"n": len(x)})


def _accuracy(votes: Votes, credit: Floats, reason: str) -> Estimate:
    known = ~np.isnan(credit)
    if not known.any():
        return Estimate.undefined(reason)
    found = share(votes.where(known), credit[known], np.ones(known.sum()))
    return found.model_copy(update={"n": int(known.sum())})
