"""Each annotator's pace and care in a pairwise study."""

from collections.abc import Iterator, Mapping

import numpy as np

from corpora.config import Exclusions
from corpora.items import Role
from metrics.statistics.annotators import exact_share, median_of, ruled
from metrics.statistics.arrays import groups, label_of, members
from metrics.statistics.estimate import Estimate
from metrics.statistics.picks import mirrored, others_mean
from metrics.statistics.report import AnnotatorReport
from metrics.statistics.votes import CodedVotes, Votes

MIN_VOTES_FOR_A_LINE = 10


def voter_reports(
    table: CodedVotes,
    criteria: Mapping[str, Votes],
    main: str,
    roles: Mapping[str, Role],
    rules: Exclusions,
) -> dict[str, AnnotatorReport]:
    count = len(table.annotators)
    if not count:
        return {}
    page = groups(table.page[table.asked])
    pages = members(label_of(page, table.annotator[table.asked]), count)
    seconds = np.full(page.max() + 1, np.nan)
    if table.comparisons.seconds is not None:
        np.fmax.at(seconds, page, np.array(table.comparisons.seconds, float)[table.asked])
    asked = {key: votes.where(votes.asked) for key, votes in criteria.items()}
    agreement = {key: list(_against_others(votes, count)) for key, votes in asked.items()}
    votes = asked[main]
    height = np.array(
        [{"control": -1, "model": 0, "reference": 1}[roles[s]] for s in table.systems]
    )
    gap = height[votes.left] - height[votes.right]

    reports = {}
    for code, own in enumerate(members(votes.annotator, count)):
        value = votes.value[own]
        usual = max((1, 0, -1), key=lambda choice: np.count_nonzero(value == choice))
        report = AnnotatorReport(
            pages=len(pages[code]),
            seconds=median_of(seconds[pages[code]]),
            straight_lining=exact_share(
                value == usual,
                np.full(len(own), len(own) >= MIN_VOTES_FOR_A_LINE),
                f"fewer than {MIN_VOTES_FOR_A_LINE} comparisons",
            ),
            control_below_reference=exact_share(
                value * gap[own] > 0,
                np.abs(gap[own]) == 2,
                "no page has both a control and a reference",
            ),
            agreement={key: found[code] for key, found in agreement.items()},
            severity=dict.fromkeys(criteria, Estimate.undefined("comparisons have no scale")),
            left=exact_share(value > 0, value != 0, "no side was picked"),
            excluded_by=[],
        )
        reports[table.annotators[code]] = ruled(report, main, rules)
    return reports


def _against_others(votes: Votes, count: int) -> Iterator[Estimate]:
    value = votes.value * np.sign(votes.right - votes.left)
    others = others_mean(value, groups(votes.pair), votes.annotator)
    for own in members(votes.annotator, count):
        if len(shared := own[~np.isnan(others[own])]):
            yield mirrored("pearson", value[shared], others[shared], votes.dialogue[shared])
        else:
            yield Estimate.undefined("nobody else compared the same replies")
