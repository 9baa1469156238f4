"""The three kinds of scorer. One scorer may serve several metrics, each a column of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from corpora.errors import InputError
from corpora.items import Item
from corpora.rubric import Criterion
from metrics.automatic.options import MetricOptions

if TYPE_CHECKING:
    from corpora.multiwoz.predictions import Predictions

Key = tuple[str, str]  # an item's id and a system
ReplyValues = dict[Key, float]
Row = dict[str, float | None]  # by column; None where the metric is undefined

TRUNCATED = "truncated"  # the column that says whether a text was too long for the model
MEAN = "|system:mean"

Case = TypeVar("Case", bound=Hashable)
T = TypeVar("T")


class Pair(NamedTuple):
    reply: str
    references: tuple[str, ...]


@dataclass
class Inputs:
    """All that a scorer may draw on."""

    items: Sequence[Item]
    options: MetricOptions = field(default_factory=MetricOptions)
    rubric: Sequence[Criterion] = ()
    # Each rated reply's mean overall rating. A function, because few metrics need it.
    ratings: Callable[[], ReplyValues] = dict
    predictions: "Predictions | None" = None  # if the items were made from them
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """One value for all scorers, such as a loaded model."""
        if key not in self._shared:
            self._shared[key] = make()
        value: T = self._shared[key]
        return value

    def criterion(self, key: str) -> Criterion:
        for criterion in self.rubric:
            if criterion.key == key:
                return criterion
        known = ", ".join(criterion.key for criterion in self.rubric)
        raise InputError(f"the rubric has no criterion {key}, only {known}")


class Scorer:
    """Making one is quick: a model's weights are loaded only when something must be computed."""

    signature: str  # everything needed to get the same values again
    undefined = "the metric is undefined for all of its replies"

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs


class ReplyScorer(Scorer, ABC, Generic[Case]):
    @abstractmethod
    def case(self, item: Item, system: str) -> Case:
        """All that a reply's row depends on. Its `repr` is the key that the row is cached under."""

    @abstractmethod
    def rows(self, cases: Sequence[Case]) -> Iterator[dict[Case, Row]]:
        """For distinct cases, in any order, a few at a time."""

    def pooled(
        self, column: str, cases: Sequence[Case], values: Sequence[float]
    ) -> tuple[float | None, str]:
        """A system's score and its signature, from its cases and the values that are defined."""
        return fmean(values) if values else None, self.signature + MEAN


class PairScorer(ReplyScorer[Pair], ABC):
    def case(self, item: Item, system: str) -> Pair:
        return Pair(item.replies[system], item.references)


class CombiningScorer(Scorer, ABC):
    """Makes a reply's value from other metrics' values."""

    @abstractmethod
    def combine(self, parts: Mapping[str, ReplyValues]) -> ReplyValues: ...


class SystemRow(NamedTuple):
    row: Row
    n: int  # replies or dialogues behind it
    signature: str = ""  # what this system adds to the scorer's
    missing: int = 0  # dialogues that could not be scored


class SystemScorer(Scorer, ABC):
    @abstractmethod
    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        """`items` are those that the system replied to."""


def in_chunks(cases: Sequence[T], size: int = 512) -> Iterator[Sequence[T]]:
    return (cases[first : first + size] for first in range(0, len(cases), size))


def share(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None
