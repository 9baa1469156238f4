"""Each annotator's pace and care, and the declared rules that leave some of them out."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import special

from corpora.config import Exclusions
from corpora.items import Role
from metrics.statistics.arrays import Bools, Floats, Ints, groups, label_of, means, members, sums
from metrics.statistics.correlation import Fit, Variable, obstacle, pearson
from metrics.statistics.estimate import LEVEL, Estimate
from metrics.statistics.intervals import t_estimate
from metrics.statistics.report import AnnotatorReport
from metrics.statistics.sample import Coded, Sample

MIN_REPLIES_FOR_A_LINE = 3
_ALONE = "nobody else rated the same replies"


def annotator_reports(
    table: Coded,
    samples: Mapping[str, Sample],
    main: str,
    roles: Mapping[str, Role],
    rules: Exclusions,
) -> dict[str, AnnotatorReport]:
    if not table.named:
        return {}
    count = len(table.annotators)
    page = groups(table.item, table.annotator)
    owner = label_of(page, table.annotator)
    seconds = np.full(len(owner), np.nan)
    if table.ratings.seconds is not None:
        np.fmax.at(seconds, page, np.array(table.ratings.seconds, float))
    straight, long_enough = _straight_lines(samples, page)
    role = np.array([roles[name] for name in table.systems], str)
    below, compared = _control_below_reference(samples[main], page, role)
    against = {key: list(_against_others(sample, count)) for key, sample in samples.items()}

    reports = {}
    for code, own in enumerate(members(owner, count)):
        report = AnnotatorReport(
            pages=len(own),
            seconds=median_of(seconds[own]),
            straight_lining=exact_share(
                straight[own], long_enough[own], "no page has three replies"
            ),
            control_below_reference=exact_share(
                below[own], compared[own], "no page has both a control and a reference"
            ),
            agreement={key: found[code][0] for key, found in against.items()},
            severity={key: found[code][1] for key, found in against.items()},
            excluded_by=[],
        )
        reports[table.annotators[code]] = ruled(report, main, rules)
    return reports


def ruled(report: AnnotatorReport, main: str, rules: Exclusions) -> AnnotatorReport:
    return report.model_copy(update={"excluded_by": list(_broken_rules(report, main, rules))})


def _broken_rules(report: AnnotatorReport, main: str, rules: Exclusions) -> Iterator[str]:
    """A measure that is undefined for someone never excludes them."""
    measures = {
        "min_seconds": report.seconds,
        "min_agreement": report.agreement[main],
        "max_straight_lining": report.straight_lining,
        "min_control_below_reference": report.control_below_reference,
    }
    for rule, limit in rules.model_dump(exclude_none=True).items():
        value = measures[rule].value
        if value is not None and (value < limit if rule.startswith("min") else value > limit):
            yield rule


def _against_others(sample: Sample, count: int) -> Iterator[tuple[Estimate, Estimate]]:
    """Pearson's r with the others' mean, and how far below that mean the annotator rates."""
    shared = sample.shared
    for own in members(shared.annotator, count):
        if not len(own):
            yield Estimate.undefined(_ALONE), Estimate.undefined(_ALONE)
            continue
        x, y, dialogue = (
            Variable(shared.value[own]),
            Variable(sample.others[own]),
            shared.dialogue[own],
        )
        reason = obstacle(x, y, "shared replies")
        gap = y.values - x.values
        severity = Fit(float(gap.mean()), (gap - gap.mean()) / len(gap))
        yield (
            Estimate.undefined(reason) if reason else pearson(x, y).as_correlation(dialogue),
            t_estimate(severity.value, severity.spread(dialogue), len(gap)),
        )


def _straight_lines(samples: Mapping[str, Sample], page: Ints) -> tuple[Bools, Bools]:
    """By page: no criterion told any two replies apart; and there were enough replies to judge."""
    pages = page.max(initial=-1) + 1
    varied, replies = np.zeros(pages, bool), np.zeros(pages)
    for sample in samples.values():
        at, value = page[sample.distinct.row], sample.distinct.value
        varied |= sums(at, np.abs(value - means(at, value, pages)[at]), pages) > 1e-9
        replies = np.maximum(replies, sums(at, size=pages))
    return ~varied, replies >= MIN_REPLIES_FOR_A_LINE


def _control_below_reference(
    sample: Sample, page: Ints, role: NDArray[np.str_]
) -> tuple[Bools, Bools]:
    def mean_of(wanted: Role) -> Floats:
        rows = (role == wanted)[sample.system]
        return means(page[sample.row[rows]], sample.value[rows], page.max(initial=-1) + 1)

    gap = mean_of("reference") - mean_of("control")
    return gap > 0, ~np.isnan(gap)


def exact_share(hits: Bools, counted: Bools, reason: str) -> Estimate:
    """With Clopper and Pearson's exact interval."""
    n, k = int(counted.sum()), int((hits & counted).sum())
    if not n:
        return Estimate.undefined(reason)
    low = float(special.betaincinv(k, n - k + 1, LEVEL / 2)) if k else 0.0
    high = float(special.betaincinv(k + 1, n - k, 1 - LEVEL / 2)) if k < n else 1.0
    return Estimate(value=k / n, low=low, high=high, n=n)


def median_of(values: Floats) -> Estimate:
    """With the interval between two order statistics, which needs six values."""
    values = np.sort(values[~np.isnan(values)])
    n = len(values)
    if not n:
        return Estimate.undefined("no times were recorded")
    value = float(np.median(values))
    outside = int(np.count_nonzero(special.bdtr(np.arange(n), n, 0.5) <= LEVEL / 2))
    if not outside:
        return Estimate(value=value, n=n, reason="no interval: fewer than six pages")
    return Estimate(value=value, low=values[outside - 1], high=values[n - outside], n=n)
