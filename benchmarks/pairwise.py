"""How often the intervals of a pairwise report hold the truth, beside plain Bradley-Terry errors.

python -m benchmarks.pairwise [--studies 2000] [--seed 0]
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import special

from benchmarks.coverage import PAIRS, Figures, holds, percentages, run
from metrics.statistics.arrays import Floats, Ints, groups, sums
from metrics.statistics.estimate import LEVEL, Estimate
from metrics.statistics.intervals import Spread, holm, t_estimate
from metrics.statistics.outcomes import record, side_bias
from metrics.statistics.simulation import Effects, Layout
from metrics.statistics.strengths import Strengths, fit
from metrics.statistics.votes import Votes

SYSTEMS = 6
SPREAD_OUT = np.array([-0.9, -0.3, 0, 0.1, 0.4, 0.9])
ONE_FAR_AHEAD = np.array([-0.4, -0.2, 0, 0.1, 0.3, 2.6])  # often undefeated in a small study
TIE = 0.25  # a hidden gap smaller than this


@dataclass(frozen=True)
class Pairing:
    layout: Layout
    pairs_an_item: int


PAIRINGS = {
    "small": Pairing(Layout(items=30, annotators=9, overlap=1), 3),
    "lab": Pairing(Layout(items=40, annotators=5, overlap=3), 15),
    "crowd": Pairing(Layout(items=600, annotators=100, overlap=3, items_a_dialogue=3), 1),
}


def vote(qualities: Floats, design: Pairing, effects: Effects, rng: np.random.Generator) -> Votes:
    """Simulated votes. An annotator's own effect is a leaning to one side."""
    layout, each = design.layout, design.pairs_an_item
    item, annotator = (np.repeat(codes, each) for codes in layout.pages(rng))
    order = np.concatenate([rng.permutation(15) for _ in range(layout.items * each // 15 + 1)])
    slot = item * each + np.arange(len(item)) % each
    left, right = rng.permuted(np.array(PAIRS)[order[slot]], axis=1).T
    dialogue = item // layout.items_a_dialogue

    def gap(of: Ints, deviation: float) -> Floats:
        drawn = rng.normal(0, deviation, (of.max() + 1, SYSTEMS))
        return np.asarray(drawn[of, left] - drawn[of, right])

    half = effects.item_system / math.sqrt(2)
    hidden = gap(item, half) + gap(dialogue, half) + gap(annotator, effects.annotator_system)
    hidden += rng.normal(0, effects.annotator, layout.annotators)[annotator]
    hidden += rng.normal(size=len(item))
    total = math.sqrt(
        2 * effects.item_system**2 + 2 * effects.annotator_system**2 + effects.annotator**2 + 1
    )
    hidden = qualities[left] - qualities[right] + hidden / total
    value = np.sign(hidden) * (np.abs(hidden) > TIE)
    asked, row = np.ones(len(item), bool), np.arange(len(item))
    return Votes(value, left, right, item, dialogue, annotator, groups(slot), asked, row)


def truth(qualities: Floats) -> tuple[Floats, Floats]:
    """The strengths that endless votes would give, and [winner, loser] rates."""
    wins = special.ndtr(qualities[:, None] - qualities - TIE) * (1 - np.eye(SYSTEMS))
    return fit((1 + wins - wins.T) / 2 * (1 - np.eye(SYSTEMS)))[0], wins


def plain(votes: Votes) -> list[Estimate]:
    """For each of PAIRS: Wald's interval, with every vote taken as independent."""
    won, cell = (votes.value + 1) / 2, votes.left * SYSTEMS + votes.right
    left, right = (sums(cell, w, SYSTEMS**2).reshape(SYSTEMS, -1) for w in (won, 1 - won))
    strength, covariance = fit(left + right.T + 1e-3)
    variances = [covariance[a, a] + covariance[b, b] - 2 * covariance[a, b] for a, b in PAIRS]
    return [
        t_estimate(strength[a] - strength[b], Spread(variance, math.inf), len(votes), test=True)
        for (a, b), variance in zip(PAIRS, variances, strict=True)
    ]


def measure(design: Pairing, effects: Effects, studies: int, seed: int) -> Figures:
    rng, seen = np.random.default_rng(seed), defaultdict(list)
    cases = {"": (SPREAD_OUT, *truth(SPREAD_OUT))}
    cases["one far ahead: "] = (ONE_FAR_AHEAD, *truth(ONE_FAR_AHEAD))
    for _ in range(studies):
        for name, (qualities, true, wins) in cases.items():
            votes = vote(qualities, design, effects, rng)
            ours = Strengths(votes, SYSTEMS)
            for (a, b), theirs in zip(PAIRS, plain(votes), strict=True):
                if not name or b == SYSTEMS - 1:
                    both = (ours.difference(a, b), theirs)
                    seen[f"{name}differences"].append([holds(e, true[a] - true[b]) for e in both])
            if not name:
                base = ours.tier == np.bincount(ours.tier).argmax()  # They average 0.
                centred = enumerate(true - true[base].mean())
                seen["strengths"] += [[holds(ours.strength(s), x)] for s, x in centred]
                seen["side bias"].append([holds(side_bias(votes), 0)])
                a, b = PAIRS[rng.integers(len(PAIRS))]
                met = votes.where(np.isin(votes.left, (a, b)) & np.isin(votes.right, (a, b)))
                seen["win rates"].append([holds(record(met, b).win, wins[b, a])])
        votes = vote(np.zeros(SYSTEMS), design, effects, rng)
        ours = Strengths(votes, SYSTEMS)
        tests = ([ours.difference(*pair) for pair in PAIRS], plain(votes))
        seen["false claim"].append([min(holm([e.p or 1 for e in t])) < LEVEL for t in tests])
    return percentages(seen)


if __name__ == "__main__":
    run(__doc__, PAIRINGS, measure)
