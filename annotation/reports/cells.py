"""Tables in no particular format, so that HTML, LaTeX and the workbook show the same figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from string import ascii_letters

from corpora.wording import decimal
from metrics.statistics.estimate import Estimate


@dataclass(frozen=True)
class Cell:
    content: str | float | Estimate
    digits: int = 2
    percent: bool = False
    strong: bool = False
    p: float | None = None

    @property
    def estimate(self) -> Estimate | None:
        return self.content if isinstance(self.content, Estimate) else None

    @property
    def is_text(self) -> bool:
        return isinstance(self.content, str)

    @property
    def text(self) -> str:
        value = self.content.value if isinstance(self.content, Estimate) else self.content
        if isinstance(value, str):
            return value
        return "\N{EN DASH}" if value is None else self._number(value)

    @property
    def interval(self) -> str:
        estimate = self.estimate
        if estimate is None or (estimate.low is None and estimate.high is None):
            return ""
        low = "\N{MINUS SIGN}∞" if estimate.low is None else self._number(estimate.low)
        return f"[{low}, {'∞' if estimate.high is None else self._number(estimate.high)}]"

    @property
    def p_text(self) -> str:
        if self.p is None:
            return ""
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"

    @property
    def reason(self) -> str | None:
        return self.estimate.reason if self.estimate else None

    def _number(self, value: float) -> str:
        return f"{value:.0%}" if self.percent else decimal(value, self.digits)


@dataclass(frozen=True)
class Column:
    name: str
    group: str = ""
    scale: str = ""

    @property
    def heading(self) -> str:
        return f"{self.name} ({self.scale})" if self.scale else self.name


@dataclass(frozen=True)
class ReportTable:
    key: str
    title: str
    caption: str
    columns: list[Column]
    rows: list[list[Cell]]
    labels: int = 1  # leading columns that name the row
    for_paper: bool = True

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading over several columns, with its width. Empty when there are none."""
        runs = [(name, len(list(run))) for name, run in groupby(c.group for c in self.columns)]
        return runs if any(name for name, _ in runs) else []

    @cached_property
    def footnotes(self) -> dict[str, str]:
        """The reasons for missing values and intervals, each with a letter."""
        reasons = dict.fromkeys(cell.reason for row in self.rows for cell in row if cell.reason)
        return dict(zip(reasons, ascii_letters, strict=False))

    def repeats_label(self, index: int) -> bool:
        """Whether a row carries on the block of rows that its first cell names."""
        return self.labels > 1 and index > 0 and self.rows[index][0] == self.rows[index - 1][0]


def columns(names: Iterable[str], group: str = "") -> list[Column]:
    return [Column(name, group) for name in names]
