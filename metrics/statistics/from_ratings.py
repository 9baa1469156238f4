"""The analysis of a ratings table."""

from collections.abc import Iterator, Mapping

import numpy as np

from corpora.config import StudyConfig
from corpora.presets import THESIS_RUBRIC
from corpora.ratings_file import Ratings, ReplyScores
from corpora.rubric import Criterion, label_for, main_criterion
from corpora.wording import listed
from metrics.automatic.registry import metric_label
from metrics.statistics.adaptive import MOST_ROUNDS
from metrics.statistics.analysis import Analysis, distinct, kept_rows, roles_of
from metrics.statistics.annotators import annotator_reports
from metrics.statistics.arrays import Bools, Floats, groups, label_of, sums
from metrics.statistics.criterion import Shared, criterion_report
from metrics.statistics.faults import fault_counts
from metrics.statistics.report import Adaptation, Counts, CriterionReport, Looks
from metrics.statistics.sample import Coded, Sample


def analyse_ratings(ratings: Ratings, config: StudyConfig, scores: ReplyScores) -> Analysis:
    table = Coded(ratings)
    roles = roles_of(table.systems, ratings.roles, config)
    rubric = {key: _criterion(key, values, config) for key, values in table.values.items()}
    whole = {key: table.sample(key, *_scale(rubric[key], table.values[key])) for key in rubric}
    annotators = annotator_reports(table, whole, main_criterion(rubric), roles, config.exclude)
    kept = kept_rows(table.annotator, annotators, config)
    adaptive = _adaptation(ratings, config, list(roles.values()).count("model"))
    shared = Shared(
        table=table,
        roles=roles,
        kept=kept,
        common=table.common(),
        scores=_scores_by_row(table, scores),
        position=None if ratings.position is None else np.array(ratings.position, float),
        log_length=_log_lengths(ratings),
        whole_dialogues=config.whole_dialogue,
        looks=adaptive.looks if adaptive else None,
    )
    criteria = {
        key: criterion_report(
            shared,
            whole[key],
            known.label if known else label_for(key),
            known.question if known else "",
        )
        for key, known in rubric.items()
    }
    return Analysis(
        criteria=criteria,
        annotators=annotators,
        roles=roles,
        counts=_counts(table, whole, kept),
        notes=[*_design_notes(table, criteria, adaptive), *_notes(shared, rubric)],
        adaptive=adaptive,
        faults=fault_counts(ratings, kept, config.briefing.tags),
    )


def looks_for(rounds: int, models: int) -> Looks:
    """A model's figures freeze when it looks worst, and the winner is the luckiest of many.

    A mean gets Bonferroni's bound for whichever is larger. In a difference the two effects are
    weaker: 3 is the least that kept the error rates in simulation, as in benchmarks/uneven.py.
    """
    if rounds < 2 or models < 3:  # Nothing was dropped.
        return Looks()
    return Looks(means=max(rounds, models), differences=3)


def _adaptation(ratings: Ratings, config: StudyConfig, models: int) -> Adaptation | None:
    design = config.design
    numbers = {number for number in ratings.round or () if not np.isnan(number)}
    if design.budget is None and len(numbers) < 2:
        return None
    rounds = len(numbers) or None
    looks = looks_for(rounds or MOST_ROUNDS, models)
    return Adaptation(rounds=rounds, looks=looks, budget=design.budget, page_size=design.page_size)


def _criterion(key: str, values: Floats, config: StudyConfig) -> Criterion | None:
    """The config's criterion; or the default one of that name, if the ratings fit its scale."""
    for criterion in config.criteria or THESIS_RUBRIC:
        if criterion.key == key:
            fits = not ((values < criterion.low) | (values > criterion.high)).any()
            return criterion if fits else None
    return None


def _scale(criterion: Criterion | None, values: Floats) -> tuple[float, float]:
    if criterion:
        return criterion.low, criterion.high
    values = values[~np.isnan(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0, 0)


def _scores_by_row(table: Coded, scores: ReplyScores) -> dict[str, Floats]:
    cell = groups(table.item, table.system)
    rows = label_of(cell, np.arange(len(cell))).tolist()
    keys = [(table.ratings.item[row], table.ratings.system[row]) for row in rows]
    return {
        metric: np.array([values.get(key, np.nan) for key in keys], float)[cell]
        for metric, values in scores.items()
    }


def _log_lengths(ratings: Ratings) -> Floats | None:
    if ratings.text is None:
        return None
    # Characters, not words: some scripts have no spaces.
    return np.log2(np.maximum([len(text) for text in ratings.text], 1.0))


def _counts(table: Coded, samples: Mapping[str, Sample], kept: Bools) -> Counts:
    rated = np.zeros(len(kept), bool)
    for sample in samples.values():
        rated[sample.row] = True
    rated &= kept
    return Counts(
        items=distinct(table.item[rated]),
        dialogues=distinct(table.dialogue[rated]),
        annotators=distinct(table.annotator[rated]) if table.named else None,
        pages=distinct(groups(table.item, table.annotator)[rated]) if table.named else None,
        replies=distinct(table.reply[rated]),
        ratings=sum(int(kept[sample.distinct.row].sum()) for sample in samples.values()),
    )


def _design_notes(
    table: Coded, criteria: Mapping[str, CriterionReport], adaptive: Adaptation | None
) -> Iterator[str]:
    """Whether the systems were rated on the same items, and what follows if not."""
    bases = {d.basis for criterion in criteria.values() for d in criterion.differences}
    complete = (
        sums(label_of(groups(table.item, table.system), table.item)) == len(table.systems)
    ).sum()
    if adaptive:
        yield (
            "The design was adaptive: models that fell behind were dropped, so their plain means "
            "are over fewer and different items. Systems are ranked by their means on equal items "
            "and compared on the items that they share. Intervals and p-values allow for the "
            "dropping and for picking a winner; the winner's lead still tends to be overstated."
        )
    elif bases == {"unpaired"}:
        yield (
            "The systems share few items or none, so differences are unpaired: each is between "
            "means over different items. That is fair only if chance decided which system got "
            "which item."
        )
    elif complete < len(table.items):
        yield (
            f"Only {complete:,} of the {len(table.items):,} items were rated for every system, so "
            "the means are over different items. Each difference uses the items its pair shares."
        )
        if "indirect" in bases:
            yield "Two systems with too few items in common are compared through the others."
        if "unpaired" in bases:
            yield (
                "Where two systems have too few items in common, their difference is unpaired: "
                "between means over different items."
            )
        if misled := [criterion.name for criterion in criteria.values() if criterion.adjusted]:
            yield (
                f"On {listed(misled)}, plain means would put the systems in another order than "
                "their shared items do, so they are ranked by their means on equal items."
            )


def _notes(shared: Shared, rubric: Mapping[str, Criterion | None]) -> Iterator[str]:
    table = shared.table
    if guessed := [key for key, known in rubric.items() if known is None]:
        yield (
            f"No scale was given for {listed(guessed)}, so it is taken to run from the lowest "
            "rating to the highest. The intervals of means and Gwet's coefficients depend on it."
        )
    if table.reply_column_ignored:
        yield "Rows with the same `reply` differ in their ratings, so none were merged."
    for metric, scores in shared.scores.items():
        if missing := len(np.unique(table.reply[np.isnan(scores)])):
            yield f"{metric_label(metric)} has no value for {missing:,} of the rated replies."
