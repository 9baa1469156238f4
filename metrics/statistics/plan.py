"""What the planner is asked and what it answers. planning.py does the arithmetic."""

from statistics import median
from typing import Self

from pydantic import BaseModel, Field, model_validator

from corpora.errors import InputError
from corpora.names import column_key
from corpora.strict import Strict
from metrics.statistics.report import Report

POWER = 0.8


class Question(Strict):
    difference: float = Field(
        0.3, gt=0, le=1000, description="smallest difference worth finding, in points"
    )
    systems: int = Field(6, ge=2, le=200, description="systems on a page")
    overlap: int = Field(1, ge=1, le=100, description="annotators for each item")
    annotators: int | None = Field(
        None, ge=3, le=10_000, description="plan only for this many annotators"
    )
    seconds: float = Field(90, gt=0, le=10**5, description="seconds for one page")
    rate: float = Field(15, ge=0, le=10**9, description="pay for an hour, in any currency")

    @model_validator(mode="after")
    def _enough_people(self) -> Self:
        if self.annotators and self.annotators < self.overlap:
            raise ValueError("the overlap cannot be above the number of annotators")
        return self


class Assumptions(Strict):
    """Standard deviations of the difference between two systems on one page.

    The defaults are rounded from Overall in USR's Topical-Chat ratings, on five points. Those
    show no variation by annotator, so that default is a margin of safety.
    """

    item_sd: float = Field(
        1.0, ge=0, le=1000, description="how much that difference varies by item"
    )
    annotator_sd: float = Field(0.1, ge=0, le=1000, description="how much it varies by annotator")
    residual_sd: float = Field(1.0, ge=0, le=1000, description="how much it varies by chance")

    @model_validator(mode="after")
    def _some_variation(self) -> Self:
        if self.item_sd + self.residual_sd < 1e-6:
            raise ValueError("the deviations by item and by chance cannot both be zero")
        return self


class Option(BaseModel):
    annotators: int
    items: int | None  # None when no number of items is enough for so few annotators
    power: float
    pages: int | None = None
    pages_each: int | None = None
    hours: float | None = None
    cost: float | None = None


class Plan(BaseModel):
    question: Question
    assumptions: Assumptions
    options: list[Option]


def from_pilot(report: Report, criterion: str | None = None) -> dict[str, float]:
    """The fields of Assumptions and of Question that a pilot can fill in."""
    if report.pairwise:
        raise InputError("the planner works in points of a scale, so a pilot needs ratings")
    key = column_key(criterion or report.main_criterion)
    if key not in report.criteria:
        raise InputError(f"the pilot has no criterion {key}, only {', '.join(report.criteria)}")
    if (variances := report.criteria[key].variances) is None:
        raise InputError(
            "a pilot needs named annotators, at least two, and ten pages on which two models' "
            "ratings can be compared"
        )
    found = {f"{name}_sd": round(value**0.5, 3) for name, value in variances}
    if seconds := typical_seconds(report):
        found["seconds"] = seconds
    return found | {"systems": len(report.systems)}


def typical_seconds(report: Report) -> float | None:
    """The median annotator's median time for a page."""
    times = [found.seconds.value for found in report.annotators.values() if found.seconds.value]
    return round(median(times), 1) if times else None
