"""Spends a budget of ratings, round by round, on the models that may still be the best.

Everything here is a pure function of its arguments, and needs no SciPy. Items and systems are any
non-negative integers, such as their rows' ids. A rating is one system's reply judged once. A study
runs like this, keeping only the deals:

    contest = Contest(budget=6000, models=[1, 2, 3, 4], items=range(900), page_size=6, seed=0)
    dealt = list(next_round(contest, [], []).deals)
    # Later, when an annotator finds no free slot and `is_due` agrees:
    found = next_round(contest, dealt, [(item, system, value), ...])
    dealt += found.deals  # There are none once the budget is spent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from metrics.statistics.additive import Additive
from metrics.statistics.arrays import Floats, Ints, sums

MOST_ROUNDS = 8
FEWEST_PAGES_A_ROUND = 10
OVERLAP = 0.03  # the share of pages that a second annotator rates, for agreement
ANSWERED = 2 / 3
# In standard errors behind the leader. Between these, the places left in the round decide.
LEVEL_WITH, HOPELESS = 0.5, 2.2


@dataclass(frozen=True)
class Contest:
    budget: int  # ratings, overlap and anchors included; never exceeded
    models: Sequence[int]
    items: Sequence[int] | Ints  # each has a reply from every system
    page_size: int | None = None  # the most systems on a page, at least 2; None for no limit
    seed: int = 0
    anchors: Sequence[int] = ()  # references and controls: in the first round, never contenders
    # The most annotators that one item may be dealt to, over all rounds. Nobody sees an item
    # twice, so once the items run out, a slot beyond the number of people could not be filled.
    most_annotators: int | None = None


class Deal(NamedTuple):
    """`annotators` slots, each a page of these systems' replies to this item."""

    round: int  # from 1
    item: int
    systems: tuple[int, ...]
    annotators: int


@dataclass(frozen=True)
class Round:
    deals: list[Deal]  # an item may come again, in this round or a later one, for other people
    contenders: list[int]  # the models still in contention, the leader first
    left: int  # of the budget, after these deals

    @property
    def spent(self) -> bool:
        """Nothing more can be dealt: the budget is used, or every item has all its annotators."""
        return not self.deals


def is_due(slots: int, filled: int) -> bool:
    """Whether enough of the latest round's slots are filled to deal the next one."""
    return filled >= round(ANSWERED * slots)


def least_budget(systems: int) -> int:
    """Below this, some of so many systems, anchors included, would get under five ratings."""
    return 5 * systems


def next_round(
    contest: Contest, dealt: Sequence[Deal], ratings: Sequence[tuple[int, int, float]] | Floats
) -> Round:
    """The round after those `dealt`, from the main criterion's counted (item, system, value)s.

    Every deal is charged to the budget, answered or not: leave unfilled slots open, and their
    ratings count when they come. A model that has dropped out returns if later ratings favour it.
    """
    number = 1 + max(map(attrgetter("round"), dealt), default=0)
    left = contest.budget - sum(len(systems) * people for _, _, systems, people in dealt)
    rounds = _rounds(contest)
    contenders = _contenders(contest, ratings, min((number - 1) / max(rounds - 1, 1), 1))
    shown = [*contenders, *contest.anchors] if number == 1 else contenders
    width = min(len(shown), contest.page_size or len(shown))
    pages = left // max(rounds - number + 1, 1) // width
    if number > rounds and left < len(contest.models) + len(contest.anchors):
        pages = 0  # What rounding left over is not worth a round.
    rng = np.random.default_rng([contest.seed, number])
    items, people = _visits(contest, dealt, pages)
    deals = list(map(Deal, repeat(number), items, _pages(shown, width, len(items), rng), people))
    return Round(deals, contenders, left - width * sum(people))


def _rounds(contest: Contest) -> int:
    systems = len(contest.models) + len(contest.anchors)
    if len(contest.models) < 3:
        most = 2 if contest.anchors else 1
    else:
        most = min(len(contest.models) + 1, MOST_ROUNDS)
    return max(min(contest.budget // (systems * FEWEST_PAGES_A_ROUND), most), 1)


def _contenders(
    contest: Contest, ratings: Sequence[tuple[int, int, float]] | Floats, progress: float
) -> list[int]:
    models = np.array(sorted(contest.models))
    item, system, value = np.asarray(ratings, float).reshape(-1, 3).T
    keep = np.isin(system, models) & ~np.isnan(value)
    if not keep.any():
        return [int(model) for model in models]
    code = np.searchsorted(models, system[keep])
    fit = Additive.fit(item[keep].astype(np.int64), code, value[keep], len(models))
    leader = int(np.nanargmax(fit.level))
    variance = np.diag(fit.covariance) + fit.covariance[leader, leader] - 2 * fit.covariance[leader]
    behind = (fit.level[leader] - fit.level) / np.sqrt(np.maximum(variance, 1e-12))
    # Nothing is known against a model that has not met the leader, even through others.
    behind[(fit.linked != fit.linked[leader]) | np.isnan(behind)] = 0
    order = np.lexsort((-np.nan_to_num(fit.level, nan=-np.inf), behind))
    # Harmonic, as in successive rejects (Audibert, Bubeck and Munos 2010), and slow to start.
    places = round(1 / (1 / len(models) + (1 / 2 - 1 / len(models)) * progress**1.5))
    kept = max(min(places, int((behind < HOPELESS).sum())), int((behind < LEVEL_WITH).sum()), 2)
    return [int(model) for model in models[order[:kept]]]


def _pages(
    systems: list[int], width: int, count: int, rng: np.random.Generator
) -> list[tuple[int, ...]]:
    """Pages that show each system equally often, to within one, in ever new company."""
    if width == len(systems):
        return [tuple(sorted(systems))] * count
    pages: list[tuple[int, ...]] = []
    queue: list[int] = []
    while len(pages) < count:
        if len(queue) < width:
            fresh = rng.permutation(systems).tolist()
            first = [system for system in fresh if system not in queue][: width - len(queue)]
            queue += first + [system for system in fresh if system not in first]
        pages.append(tuple(sorted(queue[:width])))
        del queue[:width]
    return pages


def _visits(contest: Contest, dealt: Sequence[Deal], pages: int) -> tuple[list[int], list[int]]:
    """The items for so many pages, and how many annotators each gets.

    Unseen items come first, in an order drawn from the seed; then those seen by fewest people.
    """
    items = np.sort(np.asarray(contest.items, np.int64))
    past = np.array([deal.item for deal in dealt], np.int64)
    known, people = np.isin(past, items), np.array([deal.annotators for deal in dealt], np.int64)
    seen = sums(np.searchsorted(items, past[known]), people[known], len(items))
    order = np.random.default_rng(contest.seed).permutation(len(items))
    most = contest.most_annotators or math.inf
    chosen, annotators = [], []
    while pages and len(items) and (fewest := seen.min()) < most:
        free = order[seen[order] == fewest]
        # Only unseen items are doubled: those that come again overlap anyway.
        wanted = math.ceil(OVERLAP * pages) if pages > 2 and most > 1 and not fewest else 0
        free = free[: pages - wanted]
        people = 1 + (np.arange(len(free)) < wanted)
        seen[free] += people
        pages -= int(people.sum())
        chosen += items[free].tolist()
        annotators += people.tolist()
    return chosen, annotators
