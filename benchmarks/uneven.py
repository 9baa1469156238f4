"""Whether the report's error rates hold when systems were rated on different items.

python -m benchmarks.uneven [--studies 2000] [--seed 0]

In brackets: for an adaptive design, the report with no allowance for adapting; for the others, the
report with the annotators' names taken away.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from benchmarks.coverage import Figures, holds, percentages, run
from metrics.statistics.adaptive import Contest, Deal, next_round
from metrics.statistics.arrays import groups
from metrics.statistics.comparison import Comparison
from metrics.statistics.equal_items import EqualItems
from metrics.statistics.estimate import LEVEL
from metrics.statistics.from_ratings import looks_for
from metrics.statistics.intervals import holm
from metrics.statistics.report import Looks
from metrics.statistics.sample import Sample
from metrics.statistics.simulation import Effects, Layout, Model


@dataclass(frozen=True)
class Uneven:
    models: int
    layout: Layout
    budget: int | None = None  # With none, each page shows one system.
    page_size: int | None = None


DESIGNS = {
    "adaptive, 3 models": Uneven(3, Layout(300, 300, 2), budget=600),
    "adaptive, 6 models": Uneven(6, Layout(500, 40, 2), budget=1200),
    "adaptive, 12 models, 4 to a page": Uneven(12, Layout(800, 20, 2), budget=2400, page_size=4),
    "live: one system an item": Uneven(4, Layout(120, 12, 1)),
    "one system a page, shared items": Uneven(4, Layout(60, 12, 4)),
}


def adapted(full: Sample, design: Uneven, seed: int) -> tuple[Sample, int]:
    """The ratings that the product's allocation asks for, and its number of rounds."""
    layout, systems = design.layout, range(design.models)
    contest = Contest(
        design.budget or 0, systems, range(layout.items), design.page_size, seed, (), 2
    )
    rows = np.arange(len(full)).reshape(layout.items, layout.overlap, design.models)
    dealt: list[Deal] = []
    asked, seen = np.zeros(len(full), bool), np.zeros(layout.items, int)
    table = np.stack([full.item, full.system, full.value], axis=1)
    while not (found := next_round(contest, dealt, table[asked])).spent:
        dealt += found.deals
        for _, item, shown, people in found.deals:
            asked[rows[item, seen[item] : seen[item] + people][:, shown]] = True
            seen[item] += people
    return full.where(asked), dealt[-1].round


def one_a_page(full: Sample, design: Uneven, rng: np.random.Generator) -> Sample:
    layout = design.layout
    turns = np.tile(np.arange(design.models), layout.items * layout.overlap // design.models)
    shown = rng.permuted(turns.reshape(-1, design.models), axis=1).ravel()
    return full.where(full.system == np.repeat(shown, design.models))


def measure(design: Uneven, effects: Effects, studies: int, seed: int) -> Figures:
    """Every model is equally good, which is when a winner flatters itself most."""
    rng, seen = np.random.default_rng(seed), defaultdict(list)
    model = Model((0.2,) * design.models, effects)
    pairs, truth = list(combinations(range(design.models), 2)), model.true_means[0]
    for study in range(studies):
        full = model.rate(design.layout, rng)
        if design.budget:
            sample, rounds = adapted(full, design, study)
            ways = [
                Comparison(sample, looks) for looks in (looks_for(rounds, design.models), Looks())
            ]
        else:
            sample = one_a_page(full, design, rng)
            unnamed = replace(sample, named=False, annotator=groups(sample.item * 0))
            ways = [Comparison(sample), Comparison(unnamed)]
        equal = EqualItems.of(sample, design.models) if design.budget else None
        means = [
            [equal.mean(s, way.looks.means) if equal else way.mean(s) for way in ways]
            for s in range(design.models)
        ]
        winner = max(range(design.models), key=lambda s: means[s][0].value or 0)
        gaps = [[way.difference(*pair) for way in ways] for pair in pairs]
        claims = [min(holm([e.p or 1 for e in way])) < LEVEL for way in zip(*gaps, strict=True)]
        seen["false claim"].append(claims)
        seen["means"] += [[holds(e, truth) for e in both] for both in means]
        seen["winner's mean"].append([holds(e, truth) for e in means[winner]])
        for pair, both in zip(pairs, gaps, strict=True):
            for name in ("differences", "winner's leads")[: 1 + (winner in pair)]:
                seen[name].append([holds(e, 0) for e in both])
    return percentages(seen)


if __name__ == "__main__":
    run(__doc__, DESIGNS, measure, ("small", "large"))
