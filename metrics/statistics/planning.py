"""How many items and annotators a study needs to detect a difference, and what that costs.

The difference between two systems' ratings on one page varies by item, by annotator, and by
chance. Those three variances give the report's own test its variance and its degrees of freedom,
and from those follows its power. benchmarks/power.py checks the result.
"""

import math
from bisect import bisect_left
from itertools import combinations

import numpy as np
from scipy import special

from metrics.statistics.arrays import groups, label_of, sums
from metrics.statistics.components import TwoWay
from metrics.statistics.estimate import LEVEL
from metrics.statistics.intervals import Spread, two_way
from metrics.statistics.plan import POWER, Assumptions, Option, Plan, Question
from metrics.statistics.report import Variances
from metrics.statistics.sample import Sample

MIN_ITEMS, MAX_ITEMS = 10, 100_000
CROWDS = (3, 5, 10, 20, 50, 100)
MIN_PILOT_PAGES = 10

_MAX_PILOT_SYSTEMS = 8
_QUANTILES = (np.arange(40) + 0.5) / 40


def plan(question: Question, assumed: Assumptions) -> Plan:
    crowds = [question.annotators] if question.annotators else {*CROWDS, max(question.overlap, 3)}
    options = [_option(question, assumed, n) for n in sorted(crowds) if n >= question.overlap]
    return Plan(question=question, assumptions=assumed, options=options)


def power(question: Question, assumed: Assumptions, items: int, annotators: int) -> float:
    """The chance that the report tells one given pair apart, at Holm's strictest threshold."""
    pages = items * question.overlap
    annotators = min(annotators, pages)
    by_item, chance = assumed.item_sd**2 / items, assumed.residual_sd**2 / pages
    own = assumed.annotator_sd**2 / annotators
    true = by_item + own + chance
    if question.overlap == 1:  # Each annotator's mean then carries their items' variance too.
        twice = by_item + chance + assumed.annotator_sd**2 / pages
        expected = true
    else:  # Leaving an annotator out compares them with the others on their items.
        share = (1 - 1 / annotators) / ((question.overlap - 1) * items)
        twice = share * (assumed.residual_sd**2 + assumed.annotator_sd**2)
        expected = own + twice
    unshared = assumed.annotator_sd**2 / pages * (1 - question.overlap / annotators)
    by_dialogue = Spread(by_item + chance + unshared, items - 1)
    level = LEVEL / math.comb(question.systems, 2)
    chances = []
    # The variance among a few annotators is itself uncertain, and the test depends on it.
    for luck in special.chdtri(annotators - 1, _QUANTILES) / (annotators - 1):
        spread = two_way(by_dialogue, Spread(expected * luck, annotators - 1), twice)
        needed = special.stdtrit(spread.freedom, 1 - level / 2) * math.sqrt(spread.variance)
        chances.append(special.ndtr((question.difference - needed) / math.sqrt(true)))
    return float(np.mean(chances))


def pilot_variances(sample: Sample) -> Variances | None:
    """Averaged over pairs of systems. None unless two annotators compared two systems enough."""
    if not sample.named or not len(sample):
        return None
    busiest = np.argsort(-sums(sample.system), kind="stable")[:_MAX_PILOT_SYSTEMS].tolist()
    item, annotator = label_of(sample.page, sample.item), label_of(sample.page, sample.annotator)
    columns = np.full((sample.system.max() + 1, len(item)), np.nan)
    columns[sample.system, sample.page] = sample.value
    found = []
    for first, second in combinations(busiest, 2):
        gap = columns[first] - columns[second]
        known = ~np.isnan(gap)
        who = groups(annotator[known])
        if known.sum() >= MIN_PILOT_PAGES and 0 < who.max() < known.sum() - 1:
            table = TwoWay.of(gap[known], item[known], who, np.zeros(len(who), np.int64))
            parts = [part[0] for part in table.two_way()]
            if np.isnan(parts).any():
                # No item was rated twice, so items and chance cannot be told apart.
                table = TwoWay.of(gap[known], who, item[known], np.zeros(len(who), np.int64))
                own, rest = (part[0] for part in table.one_way())
                parts = [rest, own, 0]
            found.append(parts)
    if not found:
        return None
    parts = np.mean(found, axis=0)
    positive = np.maximum(parts, 0)
    if not positive.any():
        return None
    # Estimates below zero are set to zero, and the others shrink so that the total stays.
    by_item, by_annotator, residual = (positive * parts.sum() / positive.sum()).tolist()
    return Variances(item=by_item, annotator=by_annotator, residual=residual)


def _option(question: Question, assumed: Assumptions, annotators: int) -> Option:
    fewest = max(MIN_ITEMS, math.ceil(annotators / question.overlap))
    sizes = range(fewest, MAX_ITEMS + 1)
    index = bisect_left(sizes, POWER, key=lambda n: power(question, assumed, n, annotators))
    if index == len(sizes):
        most = power(question, assumed, MAX_ITEMS, annotators)
        return Option(annotators=annotators, items=None, power=most)
    pages = sizes[index] * question.overlap
    hours = pages * question.seconds / 3600
    return Option(
        annotators=annotators,
        items=sizes[index],
        power=power(question, assumed, sizes[index], annotators),
        pages=pages,
        pages_each=math.ceil(pages / annotators),
        hours=hours,
        cost=hours * question.rate,
    )
