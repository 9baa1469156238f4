"""How often the report's 95% intervals hold the truth, beside a plain t-test on the same studies.

python -m benchmarks.coverage [--studies 2000] [--seed 0]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
from scipy import special

from metrics.statistics.comparison import Comparison
from metrics.statistics.estimate import LEVEL, Estimate
from metrics.statistics.intervals import holm
from metrics.statistics.sample import Sample
from metrics.statistics.simulation import EFFECTS, Effects, Layout, Model

Design = TypeVar("Design")
Figures = dict[str, list[float]]

LAYOUTS = {
    "thesis": Layout(items=28, annotators=9, overlap=1, common=1),
    "USR": Layout(items=60, annotators=5, overlap=3),
    "crowd": Layout(items=300, annotators=100, overlap=3, items_a_dialogue=3, missing=0.05),
}
SPREAD_OUT = (-0.8, -0.2, 0.0, 0.2, 0.4, 0.8)  # means of 2.1 to 3.9 on five points
NEAR_THE_TOP = (1.2, 1.4, 1.6, 1.8, 2.0, 2.3)  # means of 2.73 to 2.97 on three points
FLAWED = "outside the scale or no width"
PAIRS = list(combinations(range(6), 2))


def plain_t(sample: Sample, first: int, second: int | None = None) -> Estimate:
    """Takes every rating, or every page's difference, as independent of the others."""
    grid = np.full((sample.page.max() + 1, 6), np.nan)
    grid[sample.page, sample.system] = sample.value
    values = grid[:, first] - (0 if second is None else grid[:, second])
    values = values[~np.isnan(values)]
    n, mean = len(values), float(values.mean())
    error = float(values.std(ddof=1)) / n**0.5 + 1e-12
    margin = float(special.stdtrit(n - 1, 1 - LEVEL / 2)) * error
    p = 2 * float(special.stdtr(n - 1, -abs(mean) / error))
    return Estimate(value=mean, low=mean - margin, high=mean + margin, n=n, p=p)


def measure(layout: Layout, effects: Effects, studies: int, seed: int) -> Figures:
    """Each figure as [ours, plain t], in percent."""
    rng = np.random.default_rng(seed)
    seen = defaultdict(list)
    for _ in range(studies):
        for name, model in (
            ("five points", Model(SPREAD_OUT, effects)),
            ("top of three", Model(NEAR_THE_TOP, effects, points=3)),
        ):
            sample, truth = model.rate(layout, rng), model.true_means
            ours, width = Comparison(sample), sample.high - sample.low
            for s in range(6):
                both = (ours.mean(s), plain_t(sample, s))
                seen[f"{name}: means"].append([holds(e, truth[s]) for e in both])
                seen[FLAWED].append([_flawed(e, sample.low, sample.high) for e in both])
            for a, b in PAIRS:
                both = (ours.difference(a, b), plain_t(sample, a, b))
                seen[f"{name}: differences"].append([holds(e, truth[a] - truth[b]) for e in both])
                seen[FLAWED].append([_flawed(e, -width, width) for e in both])
        sample = Model((0.0,) * 6, effects).rate(layout, rng)
        ours = Comparison(sample)
        tests = ([ours.difference(*p) for p in PAIRS], [plain_t(sample, *p) for p in PAIRS])
        seen["false claim"].append([min(holm([e.p or 1 for e in t])) < LEVEL for t in tests])
    return percentages(seen)


def holds(estimate: Estimate, truth: float) -> bool:
    """An interval may be open at one end."""
    low, high = estimate.low, estimate.high
    bounded = low is not None or high is not None
    return bounded and (low is None or low <= truth) and (high is None or truth <= high)


def _flawed(estimate: Estimate, lowest: float, highest: float) -> bool:
    low, high = estimate.low, estimate.high
    return low is None or high is None or low < lowest or high > highest or high - low < 1e-6


def percentages(seen: Mapping[str, list[list[bool]]]) -> Figures:
    return {name: (100 * np.mean(rows, axis=0)).tolist() for name, rows in sorted(seen.items())}


def print_row(design: str, size: str, found: Figures, *, first: bool) -> None:
    if first:
        print("| design | effects |", " | ".join(found), "|\n" + "|---" * (len(found) + 2) + "|")
    cells = " | ".join(
        f"{ours:.1f}" + "".join(f" ({x:.1f})" for x in plain) for ours, *plain in found.values()
    )
    print(f"| {design} | {size} | {cells} |", flush=True)


def run(
    description: str | None,
    designs: Mapping[str, Design],
    measure: Callable[[Design, Effects, int, int], Figures],
    sizes: Sequence[str] = tuple(EFFECTS),
) -> None:
    """Prints a table with a row for each design and size of effects."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the designs whose name holds this text")
    options = parser.parse_args()
    print("Percent of simulated studies: Rejoinder (the plain method)\n")
    cases = [(design, size) for design in designs for size in sizes]
    first = True
    for index, (design, size) in enumerate(cases):
        if options.only in design:
            found = measure(designs[design], EFFECTS[size], options.studies, options.seed + index)
            print_row(design, size, found, first=first)
            first = False


if __name__ == "__main__":
    run(__doc__, LAYOUTS, measure)
