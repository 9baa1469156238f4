"""The analysis of a comparisons table."""

from collections.abc import Iterator, Mapping

import numpy as np

from corpora.comparisons_file import Comparisons
from corpora.config import StudyConfig
from corpora.ratings_file import ReplyScores
from corpora.rubric import label_for, main_criterion
from corpora.wording import counted
from metrics.automatic.registry import metric_label
from metrics.statistics.analysis import Analysis, distinct, kept_rows, roles_of
from metrics.statistics.arrays import Bools, Floats
from metrics.statistics.pairwise import SharedVotes, pairwise_report
from metrics.statistics.picks import Sides
from metrics.statistics.report import Counts
from metrics.statistics.voters import voter_reports
from metrics.statistics.votes import CodedVotes, Votes


def analyse_comparisons(found: Comparisons, config: StudyConfig, scores: ReplyScores) -> Analysis:
    table = CodedVotes(found)
    roles = roles_of(table.systems, found.roles, config)
    whole = {key: table.votes(key) for key in found.values}
    annotators = voter_reports(table, whole, main_criterion(whole), roles, config.exclude)
    kept = ~table.asked
    kept[table.asked] = kept_rows(table.annotator[table.asked], annotators, config)
    shared = SharedVotes(
        table=table,
        roles=roles,
        kept=kept,
        common=table.common(),
        scores={metric: _sides(found, values) for metric, values in scores.items()},
        log_ratio=_log_ratios(found),
    )
    wording = {
        criterion.key: (criterion.label, criterion.question) for criterion in config.criteria
    }
    return Analysis(
        criteria={
            key: pairwise_report(shared, votes, *wording.get(key, (label_for(key), "")))
            for key, votes in whole.items()
        },
        annotators=annotators,
        roles=roles,
        counts=_counts(table, whole, kept),
        notes=list(_notes(shared)),
        live=any(found.step),
    )


def _sides(found: Comparisons, values: Mapping[tuple[str, str], float]) -> Sides:
    """A score belongs to an item and a system, so it says nothing about one step of a chat."""
    rows = zip(found.item, found.step, found.left, found.right, strict=True)
    scores = [
        np.nan if step else values.get((item, system), np.nan)
        for item, step, *systems in rows
        for system in systems
    ]
    return np.array(scores, float).reshape(-1, 2)


def _log_ratios(found: Comparisons) -> Floats | None:
    if found.texts is None:
        return None
    left, right = (np.maximum([len(text) for text in side], 1.0) for side in found.texts)
    return np.asarray(np.log2(left / right))


def _counts(table: CodedVotes, criteria: Mapping[str, Votes], kept: Bools) -> Counts:
    judged = np.zeros(len(kept), bool)
    for votes in criteria.values():
        judged[votes.row] = True
    judged &= kept
    asked = judged & table.asked
    return Counts(
        items=distinct(table.item[judged]),
        dialogues=distinct(table.dialogue[judged]),
        annotators=distinct(table.annotator[asked]) if table.annotators else None,
        pages=distinct(table.page[asked]) if table.annotators else None,
        replies=distinct(table.pair[judged]),
        ratings=sum(int(asked[votes.row].sum()) for votes in criteria.values()),
    )


def _notes(shared: SharedVotes) -> Iterator[str]:
    table = shared.table
    if identical := distinct(table.pair[~table.asked]):
        yield (
            f"In {counted(identical, 'pair')} both systems wrote the same text. Nobody was asked "
            "about those: each is a tie in the rates and strengths, and in nothing else."
        )
    for metric, scores in shared.scores.items():
        if missing := distinct(table.pair[np.isnan(scores).any(axis=1) & table.asked]):
            yield f"{metric_label(metric)} lacks a value in {missing:,} of the compared pairs."
