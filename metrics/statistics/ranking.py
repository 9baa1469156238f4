"""One criterion's means, differences, rank ranges and agreement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from metrics.statistics.agreement import COEFFICIENTS, Replies, fleiss_kappa
from metrics.statistics.arrays import Bools
from metrics.statistics.comparison import Comparison
from metrics.statistics.equal_items import EqualItems
from metrics.statistics.estimate import LEVEL, Estimate
from metrics.statistics.icc import intraclass
from metrics.statistics.intervals import holm
from metrics.statistics.report import Difference, Rank, Ranking
from metrics.statistics.sample import Sample


def rank(sample: Sample, comparison: Comparison, systems: Sequence[str], common: Bools) -> Ranking:
    found = {name: comparison.mean(code) for code, name in enumerate(systems)}
    order = best_first(found)
    code = {name: systems.index(name) for name in order if found[name].value is not None}
    unpaired = {
        frozenset((a, b))
        for a, b in combinations(code, 2)
        if not comparison.paired(code[a], code[b])
    }
    adjusted = {}
    if not unpaired and (levels := EqualItems.of(sample, len(systems))):
        fair = sorted(
            order, key=lambda n: -round(levels.value(code[n]), 9) if n in code else np.inf
        )
        if fair != order or comparison.adaptive:
            order = fair
            adjusted = {
                name: levels.mean(code[name], comparison.looks.means)
                if name in code
                else found[name]
                for name in order
            }
    rated = [name for name in order if name in code]
    return ranked(
        {name: found[name] for name in order},
        {(a, b): comparison.difference(code[a], code[b]) for a, b in combinations(rated, 2)},
        unpaired,
        agreement=coefficients(sample, common) | intraclass(sample),
        adjusted=adjusted,
    )


def ranked(
    systems: dict[str, Estimate],
    gaps: Mapping[tuple[str, str], Estimate],
    unpaired: Collection[frozenset[str]] = (),
    **more: Any,
) -> Ranking:
    """Tests the gaps, and finds the places that each system could hold."""
    differences = [
        Difference(**fields, paired=frozenset((fields["better"], fields["worse"])) not in unpaired)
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
