"""Criteria and their scales."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from corpora.briefing import Line, Passage
from corpora.names import column_key
from corpora.strict import Strict

# The columns of a ratings table that are not criteria.
RATING_COLUMNS = (
    "item",
    "system",
    "annotator",
    "dialogue",
    "page",
    "reply",
    "position",
    "seconds",
    "status",
    "role",
    "common",
    "revision",
    "simulated",
    "text",
    "comment",
    "tags",
    "flagged",
    "attention",
    "round",
    "step",
)
# And those that a comparisons table adds.
COMPARISON_COLUMNS = (
    "left",
    "right",
    "left_role",
    "right_role",
    "left_text",
    "right_text",
    "identical",
)
SIDES = ("left", "right")
MAX_POINTS = 101


class Criterion(Strict):
    key: str = Field(max_length=50, description="its column in exports")
    name: Annotated[Passage, Field(max_length=100)] = ""
    question: Annotated[Passage, Field(max_length=500)] = ""
    levels: dict[Annotated[int, Field(ge=-1000, le=1000)], Line]

    @field_validator("key")
    @classmethod
    def _usable_as_a_column(cls, key: str) -> str:
        key = column_key(key)
        if not re.fullmatch(r"[^\W_]\w{0,49}", key):
            raise ValueError("should be up to 50 letters, digits and underscores")
        if key in (*RATING_COLUMNS, *COMPARISON_COLUMNS):
            raise ValueError(f"{key} is already a column of the ratings table")
        return key

    @field_validator("levels")
    @classmethod
    def _in_order(cls, levels: dict[int, str]) -> dict[int, str]:
        return dict(sorted(levels.items()))

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if len(self.levels) < 2 or len(self.points) > MAX_POINTS:
            raise ValueError(f"{self.key} needs 2 to {MAX_POINTS} points, with both ends described")
        return self

    @property
    def label(self) -> str:
        return self.name or label_for(self.key)

    @property
    def low(self) -> int:
        return min(self.levels)

    @property
    def high(self) -> int:
        return max(self.levels)

    @property
    def points(self) -> range:
        """Every whole number between the ends, described or not."""
        return range(self.low, self.high + 1)


def label_for(key: str) -> str:
    return key.replace("_", " ").capitalize()


def main_criterion(keys: Iterable[str]) -> str:
    keys = list(keys)
    return "overall" if "overall" in keys else keys[-1]
