"""Builds the Report from ratings or comparisons. Nothing here is random, so there is no seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

from corpora.config import StudyConfig
from corpora.judgments import Judgments
from corpora.protocols import protocol_for
from corpora.ratings_file import Ratings, ReplyScores
from corpora.rubric import main_criterion
from corpora.wording import counted
from metrics.statistics.analysis import Analysis
from metrics.statistics.from_comparisons import analyse_comparisons
from metrics.statistics.from_ratings import analyse_ratings
from metrics.statistics.metric_kinds import as_measured, metric_info, upright
from metrics.statistics.report import FEW_SYSTEMS, MetricInfo, Report, SystemInfo

SIMULATED = (
    "These ratings are simulated. No person gave them, and they say nothing about the systems."
)


@dataclass(frozen=True)
class Evidence:
    """All that a report is computed from, whether it came from a study or from files."""

    ratings: Judgments
    config: StudyConfig = field(default_factory=StudyConfig)
    scores: ReplyScores = field(default_factory=dict)
    # A study also knows these. They are shown, and no statistic depends on them.
    from_study: bool = False
    metrics: Mapping[str, MetricInfo] = field(default_factory=dict)
    provenance: Mapping[str, dict[str, object]] = field(default_factory=dict)


def build_report(evidence: Evidence) -> Report:
    ratings, config = evidence.ratings, evidence.config
    metrics = {
        name: metric_info(name, values, evidence.metrics.get(name))
        for name, values in evidence.scores.items()
    }
    scores = upright(evidence.scores, metrics)
    if isinstance(ratings, Ratings):
        found = analyse_ratings(ratings, config, scores)
    else:
        found = analyse_comparisons(ratings, config, scores)
    main = main_criterion(found.criteria)
    return Report(
        title=config.title or "Ratings",
        simulated=ratings.simulated,
        protocol=protocol_for(config.protocol, pairwise=not isinstance(ratings, Ratings)),
        live=config.live or found.live,
        adaptive=found.adaptive,
        notes=list(_notes(evidence, found)),
        counts=found.counts,
        main_criterion=main,
        systems={
            name: SystemInfo(role=found.roles[name], provenance=evidence.provenance.get(name, {}))
            for name in found.criteria[main].systems
        },
        metrics=metrics,
        criteria={key: as_measured(own, metrics) for key, own in found.criteria.items()},
        annotators=found.annotators,
        faults=found.faults,
        exclusion_rules=config.exclude.model_dump(exclude_none=True),
        versions={package: version(package) for package in ("rejoinder", "numpy", "scipy")},
    )


def _notes(evidence: Evidence, found: Analysis) -> Iterator[str]:
    ratings = evidence.ratings
    noun = "rating" if isinstance(ratings, Ratings) else "vote"
    if ratings.simulated:
        yield SIMULATED
    if found.counts.ratings and found.counts.annotators is None:
        yield (
            f"The table does not say who gave each {noun}. The intervals allow for dialogues only, "
            f"and are too narrow if a few people gave most of the {noun}s."
        )
    elif found.counts.annotators == 1:
        yield f"One annotator gave all the {noun}s, so the intervals describe that person's view."
    yield from found.notes
    if left_out := sum(bool(one.excluded_by) for one in found.annotators.values()):
        yield (
            f"The exclusion rules leave out {left_out} of {len(found.annotators)} annotators. "
            "Results are also given without the rules."
        )
    for status, rows in sorted(ratings.uncounted.items()):
        yield f"{rows:,} rows of the table are marked {status}, and are not analysed."
    if ratings.ignored_columns:
        yield f"These columns were not read as criteria: {', '.join(ratings.ignored_columns)}."
    models = list(found.roles.values()).count("model")
    if evidence.scores and 0 < models < FEW_SYSTEMS:
        yield f"Correlations by system rest on only {counted(models, 'model')}, which is too few."
