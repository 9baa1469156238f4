"""The Report. Its JSON form is public, and every other format is rendered from it."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from corpora.items import Role
from metrics.automatic.scoring import SystemScore
from metrics.statistics.estimate import Estimate

FEW_SYSTEMS = 10  # Below this, a correlation by system comes with a warning.

ByMethod = dict[str, Estimate]  # pearson, spearman, kendall, and at times pairwise_accuracy


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Distribution(Part):
    counts: dict[str, int]  # of ratings, by scale point; empty for a scale of many points
    quartiles: list[float]  # of the item means: lowest, lower quartile, median, upper, highest


class Difference(Part):
    better: str
    worse: str
    difference: Estimate
    p_holm: float | None
    distinguishable: bool


class Rank(Part):
    best: int
    worst: int


class AnnotatorPair(Part):
    first: str
    second: str
    kappa: Estimate  # with quadratic weights
    unweighted: Estimate


class Disputed(Part):
    item: str
    systems: list[str]
    text: str | None
    ratings: list[float]
    deviation: float


class Levels(Part):
    reply: ByMethod
    within_item: ByMethod
    system: ByMethod


class Correlation(Part):
    models: Levels
    all: Levels


class MetricTest(Part):
    better: str
    worse: str
    difference: Estimate  # of Spearman's ρ by reply, on the models' replies that both scored
    p_holm: float | None
    distinguishable: bool


class Ranking(Part):
    systems: dict[str, Estimate]
    differences: list[Difference]
    ranks: dict[str, Rank]
    agreement: dict[str, Estimate]


class Variances(Part):
    """Of the difference between two systems on one page, for planning the next study."""

    item: float
    annotator: float
    residual: float


class CriterionReport(Ranking):
    name: str
    question: str
    low: float
    high: float
    verdict: list[str]
    distributions: dict[str, Distribution]
    annotator_pairs: list[AnnotatorPair]
    disputed: list[Disputed]
    effects: dict[str, Estimate]  # position, length
    correlation: dict[str, Correlation]
    metric_means: dict[str, dict[str, float]]  # metric → system → mean over the rated replies
    metric_tests: list[MetricTest]
    annotator_correlation: dict[str, ByMethod]  # models, all
    variances: Variances | None
    without_exclusions: Ranking | None


class AnnotatorReport(Part):
    pages: int
    seconds: Estimate
    straight_lining: Estimate
    control_below_reference: Estimate
    agreement: dict[str, Estimate]  # by criterion
    severity: dict[str, Estimate]
    excluded_by: list[str]


class Tally(Part):
    count: int
    n: int  # judgments of the system's replies


class SystemInfo(Part):
    role: Role
    provenance: dict[str, Any] = {}


class MetricInfo(Part):
    name: str
    signature: str | None = None
    systems: dict[str, SystemScore] = {}


class Counts(Part):
    items: int
    dialogues: int
    annotators: int | None
    pages: int | None
    replies: int
    ratings: int


class Report(Part):
    title: str
    simulated: bool
    notes: list[str]
    counts: Counts
    main_criterion: str
    systems: dict[str, SystemInfo]
    metrics: dict[str, MetricInfo]
    criteria: dict[str, CriterionReport]
    annotators: dict[str, AnnotatorReport]
    faults: dict[str, dict[str, Tally]] = {}  # tag → system
    exclusion_rules: dict[str, float]
    versions: dict[str, str]
    beside: list["Report"] = []  # other studies, to set side by side with this one
