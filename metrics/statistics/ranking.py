"""One criterion's means, differences, rank ranges and agreement."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from metrics.statistics.additive import components
from metrics.statistics.agreement import COEFFICIENTS, Replies, fleiss_kappa
from metrics.statistics.arrays import Bools
from metrics.statistics.comparison import Comparison
from metrics.statistics.equal_items import EqualItems
from metrics.statistics.estimate import LEVEL, Estimate
from metrics.statistics.icc import intraclass
from metrics.statistics.intervals import holm
from metrics.statistics.report import Basis, Difference, Rank, Ranking
from metrics.statistics.sample import Sample


def rank(sample: Sample, comparison: Comparison, systems: Sequence[str], common: Bools) -> Ranking:
    found = {name: comparison.mean(code) for code, name in enumerate(systems)}
    order = best_first(found)
    code = {name: systems.index(name) for name in order if found[name].value is not None}
    paired = np.zeros((len(systems), len(systems)))
    for a, b in combinations(code.values(), 2):
        paired[a, b] = paired[b, a] = comparison.paired(a, b)
    linked = len(set(components(paired)[list(code.values())].tolist())) == 1
    equal = EqualItems.of(sample, len(systems)) if linked or comparison.adaptive else None
    adjusted = {}
    if equal:
        fair = sorted(code, key=lambda name: -round(equal.value(code[name]), 9))
        if fair != list(code) or comparison.adaptive:
            adjusted = {name: equal.mean(code[name], comparison.looks.means) for name in fair}
            adjusted |= {name: found[name] for name in order if name not in code}
            order = list(adjusted)

    def basis(a: str, b: str) -> Basis:
        return "paired" if paired[code[a], code[b]] else "indirect" if equal else "unpaired"

    gaps = {
        (a, b): equal.difference(code[a], code[b], comparison.looks.differences)
        if equal and basis(a, b) == "indirect"
        else comparison.difference(code[a], code[b])
        for a, b in combinations([name for name in order if name in code], 2)
    }
    agreement = coefficients(sample, common) | intraclass(sample)
    means = {name: found[name] for name in order}
    return ranked(means, gaps, basis, agreement=agreement, adjusted=adjusted)


def ranked(
    systems: dict[str, Estimate],
    gaps: Mapping[tuple[str, str], Estimate],
    basis: Callable[[str, str], Basis],
    **more: Any,
) -> Ranking:
    """Tests the gaps, and finds the places that each system could hold."""
    differences = [
        Difference(**fields, basis=basis(fields["better"], fields["worse"]))
        for fields in tested(gaps)
    ]
    clear = [d for d in differences if d.distinguishable]
    rated = [name for name, found in systems.items() if found.value is not None]
    ranks = {
        name: Rank(
            best=1 + sum(d.worse == name for d in clear),
            worst=len(rated) - sum(d.better == name for d in clear),
        )
        for name in rated
    }
    return Ranking(systems=systems, differences=differences, ranks=ranks, **more)


def tested(gaps: Mapping[tuple[str, str], Estimate]) -> Iterator[dict[str, Any]]:
    """A family of differences, each turned to be positive and tested with Holm's correction."""
    p_values = {pair: gap.p for pair, gap in gaps.items() if gap.p is not None}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    for pair, gap in gaps.items():
        turned = gap.value is not None and gap.value < -1e-12
        better, worse = reversed(pair) if turned else pair
        yield {
            "better": better,
            "worse": worse,
            "difference": gap.negated() if turned else gap,
            "p_holm": adjusted.get(pair),
            "distinguishable": adjusted.get(pair, 1) < LEVEL,
        }


def best_first(found: Mapping[str, Estimate]) -> list[str]:
    values = {name: np.inf if e.value is None else -round(e.value, 9) for name, e in found.items()}
    return sorted(found, key=values.__getitem__)


def coefficients(sample: Sample, common: Bools) -> dict[str, Estimate]:
    replies = Replies(sample)
    found = {name: coefficient(replies) for name, coefficient in COEFFICIENTS.items()}
    on_common = common[sample.row]
    if not on_common.any():
        found["fleiss_kappa_common"] = Estimate.undefined("no item was common to all annotators")
    else:
        found["fleiss_kappa_common"] = fleiss_kappa(Replies(sample.where(on_common)))
    return found
