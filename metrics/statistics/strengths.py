"""Bradley and Terry's (1952) strengths, allowing for dialogues and for annotators.

A system beats another with probability 1 / (1 + exp(−the gap between their strengths)), where a tie
is half a win for each. The variance is a two-way sandwich, so it does not assume that the model is
true. Intervals are Wilson's for that probability, which on this scale are Newcombe's (2001) inverse
sinh intervals. benchmarks/pairwise.py measures how well they hold.
"""

import math

import numpy as np
from scipy import sparse, special

from metrics.statistics.additive import components, reachable
from metrics.statistics.arrays import Bools, Floats, Ints, divide, groups, sums
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import ONE_DIALOGUE, Spread, two_way
from metrics.statistics.votes import NOBODY, Votes

UNLINKED = "no chain of comparisons links the two systems"
UNBOUNDED = "one side won every vote, so the size rests on an added tie and has no limit"


class Strengths:
    def __init__(self, votes: Votes, systems: int) -> None:
        self._votes, self._systems = votes, systems
        won = (votes.value + 1) / 2
        wins = self._table(votes.weight * won) + self._table(votes.weight * (1 - won)).T
        self.met = wins + wins.T  # [system, system]: pairs of replies
        self.group = components(self.met)
        # Where one tier of systems never lost to another, the likeliest gap is infinite (Ford
        # 1957). One added tie between each two that met across tiers keeps it finite.
        self.tier, self._beats = components(wins), reachable(wins)
        added = (self.met > 0) & (self.tier[:, None] != self.tier)
        strength, self._inverse = fit(wins + added / 2)
        self._base = self._bases(strength)
        self.value = strength - self._base @ strength / self._base.sum(axis=1)
        score = votes.weight * (
            won - special.expit(self.value[votes.left] - self.value[votes.right])
        )
        person = votes.annotator != NOBODY
        self._by_dialogue = self._sandwich(votes.dialogue, score, votes.weight)
        self._by_annotator, self._by_cell = (
            self._sandwich(cluster, score * person, votes.weight * person)
            for cluster in (votes.annotator + 1, groups(votes.dialogue, votes.annotator + 1))
        )
        # Half an unseen upset for each system: votes that all agreed do not prove that all would.
        share = np.nan_to_num(divide(self.met, self.met.sum(axis=1, keepdims=True)))
        self._floor = self._inverse @ _laplacian((share + share.T) / 4) @ self._inverse

    def strength(self, system: int) -> Estimate:
        base = self._base[system]
        if base.sum() < 2:
            return Estimate.undefined("no comparisons")
        # The interval is made for the gap to the mean of the others, which is a log of odds.
        others = base & (np.arange(self._systems) != system)
        gap, shrink = self._gap(system, others, [system]), others.sum() / base.sum()
        low, high = (None if end is None else end * shrink for end in (gap.low, gap.high))
        return Estimate(value=self.value[system], low=low, high=high, n=gap.n, reason=gap.reason)

    def difference(self, first: int, second: int) -> Estimate:
        """`first` minus `second`, with a p-value that is not yet adjusted."""
        if self.group[first] != self.group[second]:
            return Estimate.undefined(UNLINKED)
        return self._gap(first, np.arange(self._systems) == second, [first, second])

    def _gap(self, system: int, others: Bools, among: list[int]) -> Estimate:
        """Over the mean of `others`. The systems `among` decide the degrees of freedom."""
        contrast = np.eye(self._systems)[system] - others / others.sum()
        value = float(contrast @ self.value)
        n = round(self.met[among].sum() - self.met[among[0], among[-1]])

        def spread(sandwich: tuple[Floats, Floats]) -> Spread:
            covariance, count = sandwich[0], float(sandwich[1][among].min())
            if count < 1 + 1e-9:
                return Spread(0, 0)
            return Spread(max(float(contrast @ covariance @ contrast), 0), max(count - 1, 1))

        by_dialogue, by_annotator = spread(self._by_dialogue), spread(self._by_annotator)
        if not by_dialogue.freedom:
            return Estimate(value=value, n=n, reason=ONE_DIALOGUE)
        floor = float(contrast @ self._floor @ contrast)
        by_dialogue = Spread(by_dialogue.variance + floor, by_dialogue.freedom)
        found = two_way(by_dialogue, by_annotator, spread(self._by_cell).variance)
        margin = 2 * math.asinh(found.margin / 2)
        low = value - margin if self._beats[system, others].all() else None
        high = value + margin if self._beats[others, system].all() else None
        if low is None and high is None:
            return Estimate(value=value, n=n, reason=UNBOUNDED)
        p = found.p_value(2 * math.sinh(min(abs(value), 100) / 2))
        if (low if value > 0 else high) is None:  # The added ties alone have turned the gap round.
            p = 1
        reason = UNBOUNDED if low is None or high is None else None
        return Estimate(value=value, low=low, high=high, n=n, p=p, reason=reason)

    def _bases(self, strength: Floats) -> Bools:
        """[system, system]: those whose strengths average 0 in each one's group.

        They are the group's largest tier, so that a system that never lost, or never won, does not
        take everyone's interval with it. If no tier holds two systems, they are the whole group.
        """
        bases = self.group[:, None] == self.group
        size = sums(self.tier)[self.tier]
        for system in np.lexsort((strength.round(9), size)):
            if size[system] > 1:
                bases[self.group == self.group[system]] = self.tier == self.tier[system]
        return np.asarray(bases)

    def _table(self, values: Floats) -> Floats:
        cell, size = self._votes.left * self._systems + self._votes.right, self._systems
        return sums(cell, values, size**2).reshape(size, size)

    def _sandwich(self, cluster: Ints, score: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """The strengths' covariance, and by system the effective number of its clusters."""
        votes = self._votes
        where = (np.tile(cluster, 2), np.concatenate([votes.left, votes.right]))
        shape = (cluster.max(initial=0) + 1, self._systems)
        scores = sparse.csr_array((np.concatenate([score, -score]), where), shape)
        weights = sparse.csr_array((np.tile(weight, 2), where), shape)
        count = np.nan_to_num(divide(weights.sum(axis=0) ** 2, (weights**2).sum(axis=0)))
        # A cluster pulls the fit towards itself by its share of each system's votes.
        share = weights.data / np.maximum(weights.sum(axis=0), 1e-12)[weights.indices]
        scores.data /= np.sqrt(np.maximum(1 - share, 1e-3))
        return self._inverse @ (scores.T @ scores).toarray() @ self._inverse, count


def fit(wins: Floats) -> tuple[Floats, Floats]:
    """Newton's method on [winner, loser] counts: the strengths, and their inverse information."""
    met, strength = wins + wins.T, np.zeros(len(wins))

    def likelihood(at: Floats) -> float:
        return float((wins * special.log_expit(at[:, None] - at)).sum())

    while True:
        chance = special.expit(strength[:, None] - strength)
        inverse = np.linalg.pinv(_laplacian(met * chance * chance.T), rcond=1e-12, hermitian=True)
        step, before = inverse @ (wins - met * chance).sum(axis=1), likelihood(strength)
        while likelihood(strength + step) < before:
            step /= 2
        strength = strength + step
        if np.abs(step).max(initial=0) < 1e-7:
            return strength, np.asarray(inverse, float)


def _laplacian(edges: Floats) -> Floats:
    return np.asarray(np.diag(edges.sum(axis=1)) - edges)
