"""Ratings needed to pick a best system 95% of the time: adaptive, even, and sequential halving.

python -m benchmarks.adaptive replay DATA [--studies 2000] [--seed 0] [--only TEXT]
python -m benchmarks.adaptive simulated [--studies 2000] [--seed 0] [--only TEXT]
"""

import argparse
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import optimize, special

from benchmarks.datasets import USR_HUMANS
from metrics.statistics.adaptive import Contest, Deal, next_round
from metrics.statistics.arrays import Floats, Ints
from metrics.statistics.simulation import EFFECTS, Layout, Model

AIM = 0.95
POSITIONS = 3


@dataclass(frozen=True)
class Pool:
    ratings: Floats  # [item, rating position, system]
    tolerance: float  # a system this close to the top mean counts as a best one
    replace: bool
    page_size: int | None = None

    @property
    def systems(self) -> int:
        return int(self.ratings.shape[2])

    def is_best(self, system: int) -> bool:
        means = self.ratings.mean(axis=(0, 1))
        return bool(means[system] >= means.max() - self.tolerance)

    def draw(self, items: int, rng: Generator) -> Floats:
        """Items in random order, each with its rating positions in random order."""
        count = len(self.ratings)
        item = rng.integers(count, size=items) if self.replace else rng.permutation(count)
        position = (rng.integers(POSITIONS, size=(len(item), 1)) + np.arange(POSITIONS)) % POSITIONS
        return self.ratings.reshape(-1, self.systems).take(item[:, None] * POSITIONS + position, 0)

    def pages(self, count: int, rng: Generator) -> Floats:
        """[page, system]: one page an item, and further ones only once the items run out."""
        return self.draw(count, rng).swapaxes(0, 1).reshape(-1, self.systems)[:count]


def even(pool: Pool, budget: int, rng: Generator) -> int:
    return int(_best_first(pool.pages(budget // pool.systems, rng).mean(axis=0), rng)[0])


def halving(pool: Pool, budget: int, rng: Generator) -> int:
    """Karnin, Koren and Somekh (2013), keeping the ratings of earlier rounds. It has no overlap."""
    rounds, alive, used = math.ceil(math.log2(pool.systems)), np.arange(pool.systems), 0
    pages = pool.pages(budget // 2, rng)
    for _ in range(rounds):
        used += budget // rounds // len(alive)
        order = _best_first(pages[:used, alive].mean(axis=0), rng)
        alive = alive[order[: math.ceil(len(alive) / 2)]]
    return int(alive[0])


def adaptive(pool: Pool, budget: int, rng: Generator) -> int:
    """The product's own allocation, which also pays for its overlap."""
    table = pool.draw(budget // 2, rng)
    seed = int(rng.integers(2**31))
    contest = Contest(
        budget, range(pool.systems), np.arange(len(table)), pool.page_size, seed, (), 3
    )
    dealt: list[Deal] = []
    seen, ratings = [0] * len(table), np.empty((0, 3))
    while not (found := next_round(contest, dealt, ratings)).spent:
        dealt += found.deals
        slots: list[int] = []
        for _, dealt_item, systems, people in found.deals:
            for _ in range(people):
                slots += dealt_item, seen[dealt_item], *systems
                seen[dealt_item] += 1
        item, position, system = np.split(np.reshape(slots, (-1, 2 + len(systems))), [1, 2], axis=1)
        new = np.broadcast_arrays(item, system, table[item, position, system])
        ratings = np.concatenate([ratings, np.stack(new, axis=2).reshape(-1, 3)])
    return found.contenders[0]


def _best_first(means: Floats, rng: Generator) -> Ints:
    return np.lexsort((rng.random(len(means)), -means))


def needed(
    design: Callable[[Pool, int, Generator], int], pool: Pool, studies: int, seed: int
) -> float:
    """Homes in on the budget, then reads it off a probit curve fitted to the studies near it."""
    rng = np.random.default_rng(seed)
    best = [pool.is_best(system) for system in range(pool.systems)]
    most = math.inf if pool.replace else pool.ratings.size

    def successes(budget: float, count: int) -> int:
        return sum(best[design(pool, int(min(budget, most)), rng)] for _ in range(count))

    guess = 20.0 * pool.systems
    while guess < most and successes(guess, 40) < 36:
        guess *= 1.6
    budgets, hits, count = [], [], studies // 10
    for step in range(10):
        budgets.append(min(guess * (0.8, 1.25)[step % 2], most))
        hits.append(successes(budgets[-1], count))
        if step % 2:
            guess = _crossing(np.array(budgets), np.array(hits), count, guess)
    return guess


def _crossing(budgets: Floats, hits: Floats, count: int, guess: float) -> float:
    def cost(x: Floats) -> float:
        z = special.ndtri(AIM) + x[1] * (np.log(budgets) - x[0])
        return -float((hits * special.log_ndtr(z) + (count - hits) * special.log_ndtr(-z)).sum())

    centre = math.log(guess)
    bounds = [(centre - 0.7, centre + 0.7), (0.4, 2.5)]
    return math.exp(optimize.minimize(cost, np.array([centre, 0.7]), bounds=bounds).x[0])


def replayed(data: Path) -> Iterator[tuple[str, Pool]]:
    files = sorted((data / "ratings/dstc9").glob("*.human_eval.json"))
    turns = [json.loads(file.read_text(encoding="utf-8")) for file in files]
    complete = [turn for turn in zip(*turns, strict=True) if all(turn)]
    sets = {
        f"DSTC9 {key}": ([[reply[key] for reply in turn] for turn in complete], 0.025)
        for key in ("accuracy", "appropriateness")
    }
    contexts = json.loads((data / "ratings/usr/tc_usr_data.json").read_text(encoding="utf-8"))
    by_model = [sorted(c["responses"], key=lambda reply: reply["model"]) for c in contexts]
    overall = [[r["Overall"] for r in c if r["model"] not in USR_HUMANS] for c in by_model]
    for replace in (True, False):
        for name, (ratings, tolerance) in (sets | {"USR overall": (overall, 0.05)}).items():
            pool = Pool(np.array(ratings, float).swapaxes(1, 2).copy(), tolerance, replace)
            yield f"{name}, {'with' if replace else 'without'} replacement", pool


def simulated(seed: int) -> Iterator[tuple[str, Pool]]:
    rng = np.random.default_rng(seed)
    fields = {
        "6 models, evenly spaced": (np.linspace(0, 0.5, 6), "medium", None),
        "8 models, one ahead of seven equals": (np.array([0.15] + [0] * 7), "small", None),
        "10 models, two close leaders": (
            np.array([0.5, 0.42, *np.linspace(0.2, -0.4, 8)]),
            "large",
            None,
        ),
        "16 models drawn at random": (rng.normal(0, 0.2, 16), "medium", None),
        "24 models drawn at random, 6 to a page": (rng.normal(0, 0.25, 24), "medium", 6),
    }
    for name, (qualities, effects, page_size) in fields.items():
        layout = Layout(items=20_000, annotators=60, overlap=POSITIONS)
        sample = Model(qualities.tolist(), EFFECTS[effects]).rate(layout, rng)
        ratings = sample.value.reshape(-1, POSITIONS, len(qualities))
        yield name, Pool(ratings, 0.025, replace=True, page_size=page_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("replay", "simulated"))
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data")
    parser.add_argument("--studies", type=int, default=2000, help="the faster designs get more")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the rows whose name holds this text")
    options = parser.parse_args()
    pools = replayed(options.data) if options.kind == "replay" else simulated(options.seed)
    print("| ratings | even | halving | adaptive | even ÷ adaptive |\n" + "|---" * 5 + "|")
    for name, pool in (row for row in pools if options.only in row[0]):
        found = [
            needed(design, pool, options.studies * times, options.seed)
            for design, times in ((even, 10), (halving, 2), (adaptive, 1))
        ]
        cells = " | ".join(f"{float(f'{budget:.3g}'):,.0f}" for budget in found)
        print(f"| {name} | {cells} | {found[0] / found[2]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
