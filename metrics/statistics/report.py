"""The Report. Its JSON form is public, and every other format is rendered from it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from corpora.items import Role
from corpora.protocols import SHAPES, ProtocolName
from metrics.automatic.scoring import SystemScore
from metrics.statistics.estimate import Estimate

FEW_SYSTEMS = 10  # Below this, a correlation by system comes with a warning.
ACCURACY = "pairwise_accuracy"

# What a difference rests on: the items that the two systems share, those that each shares with
# other systems, their means over different items, or comparisons.
Basis = Literal["paired", "indirect", "unpaired", "strengths"]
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
    basis: Basis


class Record(Part):
    """Counts are of votes. In a rate, each pair of replies weighs the same."""

    wins: int
    ties: int
    losses: int
    identical: int  # of the ties: pairs with the same text, which nobody was asked about
    win: Estimate
    tie: Estimate
    loss: Estimate


class Meeting(Record):
    """The record of `first` against `second`."""

    first: str
    second: str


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
    systems: dict[str, Estimate]  # means, or strengths from comparisons; the best first
    differences: list[Difference]
    ranks: dict[str, Rank]
    agreement: dict[str, Estimate]
    # Means on equal items. Only in an adaptive study, or where plain means would rank otherwise.
    adjusted: dict[str, Estimate] = {}
    # Only from comparisons:
    records: dict[str, Record] = {}
    meetings: list[Meeting] = []
    groups: list[list[str]] = []  # systems that a chain of comparisons links
    tiers: list[list[str]] = []  # systems that a chain of wins or ties links both ways

    @property
    def standing(self) -> dict[str, Estimate]:
        """What the systems are ranked by."""
        return self.adjusted or self.systems


class Variances(Part):
    """Of the difference between two systems on one page, for planning the next study."""

    item: float
    annotator: float
    residual: float


class CriterionReport(Ranking):
    name: str
    question: str
    low: float | None = None  # Comparisons have no scale.
    high: float | None = None
    verdict: list[str]
    distributions: dict[str, Distribution] = {}
    annotator_pairs: list[AnnotatorPair]
    disputed: list[Disputed] = []
    effects: dict[str, Estimate]  # length, and position or side
    correlation: dict[str, Correlation]
    metric_means: dict[str, dict[str, float]]  # metric → system → mean over the rated replies
    metric_tests: list[MetricTest]
    annotator_correlation: dict[str, ByMethod]  # models, all
    variances: Variances | None = None
    without_exclusions: Ranking | None

    @property
    def scale(self) -> str:
        return "" if self.low is None else f"{self.low:g} to {self.high:g}"


class AnnotatorReport(Part):
    pages: int
    seconds: Estimate
    straight_lining: Estimate
    control_below_reference: Estimate
    agreement: dict[str, Estimate]  # by criterion
    severity: dict[str, Estimate]
    left: Estimate | None = None  # the share of their picks, in a pairwise study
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
    by_reply: bool = True  # or else it scores whole systems only
    lower_is_better: bool = False


class Counts(Part):
    items: int
    dialogues: int
    annotators: int | None
    pages: int | None
    replies: int  # or pairs of them, in a pairwise study
    ratings: int  # or votes


class Looks(Part):
    """What p-values are multiplied by, and what the intervals' error rate is divided by."""

    means: int = 1
    differences: int = 1


class Adaptation(Part):
    rounds: int | None  # None when the table does not say
    looks: Looks
    budget: int | None
    page_size: int | None


class Report(Part):
    title: str
    simulated: bool
    protocol: ProtocolName
    live: bool
    adaptive: Adaptation | None = None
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

    @property
    def pairwise(self) -> bool:
        return SHAPES[self.protocol].pairwise

    @property
    def whole_dialogues(self) -> bool:
        return SHAPES[self.protocol].whole_dialogue

    @property
    def shown(self) -> str:
        """What one system contributes to a page."""
        return "conversation" if self.whole_dialogues else "reply"

    @property
    def judged(self) -> str:
        """What one judgment is about."""
        return "pair" if self.pairwise else self.shown

    @property
    def bases(self) -> set[Basis]:
        return {d.basis for criterion in self.criteria.values() for d in criterion.differences}
