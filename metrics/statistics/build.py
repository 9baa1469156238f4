"""Builds the Report from a ratings table. Nothing here is random, so there is no seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

import numpy as np

from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.presets import THESIS_RUBRIC
from corpora.ratings_file import Ratings, ReplyScores
from corpora.rubric import Criterion, label_for
from metrics.automatic.registry import metric_label
from metrics.automatic.scoring import system_means
from metrics.statistics.annotators import annotator_reports
from metrics.statistics.arrays import Bools, Floats, Ints, groups, label_of, sums
from metrics.statistics.criterion import Shared, criterion_report
from metrics.statistics.faults import fault_counts
from metrics.statistics.report import FEW_SYSTEMS, Counts, MetricInfo, Report, SystemInfo
from metrics.statistics.sample import Coded, Sample
from metrics.statistics.wording import counted, listed

SIMULATED = (
    "These ratings are simulated. No person gave them, and they say nothing about the systems."
)


@dataclass(frozen=True)
class Evidence:
    """All that a report is computed from, whether it came from a study or from files."""

    ratings: Ratings
    config: StudyConfig = field(default_factory=StudyConfig)
    scores: ReplyScores = field(default_factory=dict)
    # A study also knows these. They are shown, and no statistic depends on them.
    from_study: bool = False
    metrics: Mapping[str, MetricInfo] = field(default_factory=dict)
    provenance: Mapping[str, dict[str, object]] = field(default_factory=dict)


def build_report(evidence: Evidence) -> Report:
    ratings, config = evidence.ratings, evidence.config
    table = Coded(ratings)
    roles = {s: config.systems.get(s) or ratings.roles.get(s, "model") for s in table.systems}
    rubric = {key: _criterion(key, values, config) for key, values in table.values.items()}
    whole = {key: table.sample(key, *_scale(rubric[key], table.values[key])) for key in rubric}
    main = "overall" if "overall" in rubric else list(rubric)[-1]
    if not table.named and table.items and config.exclude.model_dump(exclude_none=True):
        raise InputError("the exclusion rules need an `annotator` column in the ratings")

    annotators = annotator_reports(table, whole, main, roles, config.exclude)
    left_out = [name for name, found in annotators.items() if found.excluded_by]
    kept = ~np.isin(table.annotator, [table.annotators.index(name) for name in left_out])
    shared = Shared(
        table=table,
        roles=roles,
        kept=kept,
        common=table.common(),
        scores=_scores_by_row(table, evidence.scores),
        position=None if ratings.position is None else np.array(ratings.position, float),
        log_length=_log_lengths(ratings),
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
    return Report(
        title=config.title or "Ratings",
        simulated=ratings.simulated,
        notes=list(_notes(shared, rubric, left_out)),
        counts=_counts(table, whole, kept),
        main_criterion=main,
        systems={
            name: SystemInfo(role=roles[name], provenance=evidence.provenance.get(name, {}))
            for name in criteria[main].systems
        },
        metrics={
            name: evidence.metrics.get(name)
            or MetricInfo(name=metric_label(name), systems=system_means(values, "scores file"))
            for name, values in evidence.scores.items()
        },
        criteria=criteria,
        annotators=annotators,
        faults=fault_counts(ratings, kept, config.briefing.tags),
        exclusion_rules=config.exclude.model_dump(exclude_none=True),
        versions={package: version(package) for package in ("rejoinder", "numpy", "scipy")},
    )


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

    def distinct(codes: Ints) -> int:
        return int(np.count_nonzero(np.bincount(codes[rated & kept])))

    return Counts(
        items=distinct(table.item),
        dialogues=distinct(table.dialogue),
        annotators=distinct(table.annotator) if table.named else None,
        pages=distinct(groups(table.item, table.annotator)) if table.named else None,
        replies=distinct(table.reply),
        ratings=sum(int(kept[sample.distinct.row].sum()) for sample in samples.values()),
    )


def _notes(
    shared: Shared, rubric: Mapping[str, Criterion | None], left_out: list[str]
) -> Iterator[str]:
    table, ratings = shared.table, shared.table.ratings
    if ratings.simulated:
        yield SIMULATED
    if table.items and not table.named:
        yield (
            "The table does not say who gave each rating. The intervals allow for dialogues only, "
            "and are too narrow if a few people gave most of the ratings."
        )
    elif len(np.unique(table.annotator[shared.kept])) == 1:
        yield "One annotator gave all the ratings, so the intervals describe that person's view."
    systems_an_item = sums(label_of(groups(table.item, table.system), table.item))
    if (complete := int((systems_an_item == len(table.systems)).sum())) < len(table.items):
        yield (
            f"Only {complete:,} of the {len(table.items):,} items were rated for every system, so "
            "the means are over different items. Each difference uses the items its pair shares."
        )
    if left_out:
        yield (
            f"The exclusion rules leave out {len(left_out)} of {len(table.annotators)} annotators. "
            "Results are also given without the rules."
        )
    for status, rows in sorted(ratings.uncounted.items()):
        yield f"{rows:,} rows of the ratings table are marked {status}, and are not analysed."
    if guessed := [key for key, known in rubric.items() if known is None]:
        yield (
            f"No scale was given for {listed(guessed)}, so it is taken to run from the lowest "
            "rating to the highest. The intervals of means and Gwet's coefficients depend on it."
        )
    if ratings.ignored_columns:
        yield f"These columns were not read as criteria: {', '.join(ratings.ignored_columns)}."
    if table.reply_column_ignored:
        yield "Rows with the same `reply` differ in their ratings, so none were merged."
    models = list(shared.roles.values()).count("model")
    if shared.scores and 0 < models < FEW_SYSTEMS:
        yield f"Correlations by system rest on only {counted(models, 'model')}, which is too few."
    for metric, scores in shared.scores.items():
        if missing := len(np.unique(table.reply[np.isnan(scores)])):
            yield f"{metric_label(metric)} has no value for {missing:,} of the rated replies."
