"""A study's settings: its protocol, rubric, design and system roles."""

from typing import Annotated, Any, Self

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from corpora.briefing import Briefing, Line, Passage
from corpora.errors import InputError, validated
from corpora.items import Role
from corpora.limits import MAX_NAME
from corpora.presets import PRESETS
from corpora.protocols import SHAPES, ProtocolName, Shape
from corpora.rubric import Criterion
from corpora.strict import Strict

SystemName = Annotated[Line, Field(max_length=MAX_NAME)]


class Design(Strict):
    overlap: int = Field(default=1, ge=1, le=1000, description="annotators for each item")
    common: int = Field(
        default=0, ge=0, le=10**6, description="the first items, which everyone rates instead"
    )
    quota: int | None = Field(
        default=None, ge=1, le=10**6, description="pages a person, common items included"
    )
    lease_minutes: int = Field(
        default=30, ge=1, le=10**6, description="how long an idle page stays reserved"
    )
    budget: int | None = Field(
        default=None, ge=1, le=10**7, description="ratings to spend on finding the best model"
    )
    page_size: int | None = Field(
        default=None, ge=2, le=1000, description="the most systems on a page, under a budget"
    )

    @model_validator(mode="after")
    def _room_for_common_items(self) -> Self:
        if self.quota is not None and self.quota < self.common:
            raise ValueError("the quota counts the common items, so it cannot be below `common`")
        if self.page_size and not self.budget:
            raise ValueError("`page_size` needs a `budget`")
        if self.budget and self.common:
            raise ValueError("a budget chooses the items itself, so `common` should be 0")
        return self


class Exclusions(Strict):
    """Rules that leave an annotator out of the analysis. None applies unless it is set."""

    min_seconds: float | None = Field(default=None, gt=0, description="their median time a page")
    min_agreement: float | None = Field(
        default=None, ge=-1, le=1, description="their correlation with the others"
    )
    max_straight_lining: float | None = Field(
        default=None, ge=0, le=1, description="share of pages with all replies rated alike"
    )
    min_control_below_reference: float | None = Field(
        default=None,
        ge=0,
        le=1,
        title="Min control below reference",
        description="share of pages",
    )


class Chat(Strict):
    turns: int = Field(default=4, ge=1, le=100, description="the fewest messages in a chat")
    most_turns: int = Field(default=10, ge=1, le=100, description="the most messages in a chat")
    seconds: float = Field(
        default=2, ge=0.1, le=120, description="the shortest wait for any system's reply"
    )
    systems: dict[SystemName, dict[str, Any]] = Field(
        default={}, description="what serves each: a checkpoint, a model or an endpoint"
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.turns > self.most_turns:
            raise ValueError("`turns` is above `most_turns`")
        return self


class StudyConfig(Strict):
    title: Annotated[Passage, Field(max_length=200, description="annotators see it")] = ""
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="of the order on the page and of the control"
    )
    protocol: ProtocolName = Field(default="single_turn", description="how annotators judge")
    live: bool = Field(
        default=False, title="Live chat", description="annotators chat with the systems"
    )
    metrics: tuple[str, ...] = ("bleu", "meteor")
    design: Design = Design()
    exclude: Exclusions = Exclusions()
    systems: dict[SystemName, Role] = Field(default={})
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=20)
    briefing: Briefing = Briefing()
    chat: Chat = Chat()

    @property
    def pairwise(self) -> bool:
        return SHAPES[self.protocol].pairwise

    @property
    def whole_dialogue(self) -> bool:
        return SHAPES[self.protocol].whole_dialogue

    @property
    def unpaired(self) -> bool:
        """Whether systems can be compared without having replied to the same items."""
        return self.live or (self.whole_dialogue and not self.pairwise)

    @property
    def rubric(self) -> tuple[Criterion, ...]:
        """Its own criteria, or else those that suit its protocol."""
        return self.criteria or PRESETS[SHAPES[self.protocol].rubric].criteria

    @model_validator(mode="before")
    @classmethod
    def _pairs_need_no_scale(cls, given: Any) -> Any:
        pairwise = (
            isinstance(given, dict) and SHAPES.get(str(given.get("protocol")), Shape()).pairwise
        )
        if not pairwise or not isinstance(given.get("criteria"), list | tuple):
            return given
        ends = {"levels": {1: "Poor.", 5: "Good."}}
        return given | {
            "criteria": [ends | c if isinstance(c, dict) else c for c in given["criteria"]]
        }

    @field_validator("systems", mode="before")
    @classmethod
    def _any_case(cls, roles: Any) -> Any:
        if not isinstance(roles, dict):
            return roles
        return {name.strip(): str(role).strip().lower() for name, role in roles.items()}

    @field_validator("criteria")
    @classmethod
    def _distinct(cls, criteria: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
        if len({criterion.key for criterion in criteria}) < len(criteria):
            raise ValueError("two criteria have the same key")
        return criteria

    @model_validator(mode="after")
    def _practice_fits_the_rubric(self) -> Self:
        rubric = {criterion.key: criterion for criterion in self.rubric}
        for number, entry in enumerate(self.briefing.practice, 1):
            if (criterion := rubric.get(entry.criterion)) is None:
                known = ", ".join(rubric)
                raise ValueError(f"practice {number} checks {entry.criterion}, not one of {known}")
            if self.pairwise:
                if entry.worse in (None, entry.reply):
                    raise ValueError(f"practice {number} needs a `worse` reply to compare with")
            elif not {entry.low, entry.high} <= set(criterion.points):
                scale = f"{criterion.low} to {criterion.high}"
                raise ValueError(f"practice {number} needs a `low` and a `high` within {scale}")
        return self

    @model_validator(mode="after")
    def _parts_suit_the_protocol(self) -> Self:
        clashes = {
            "a budget needs the protocol single_turn, on stored replies": self.design.budget
            and (self.live or self.protocol != "single_turn"),
            "no two live chats are alike, so `common` should be 0": self.live
            and self.design.common,
            "`chat.systems` needs `live = true`": self.chat.systems and not self.live,
            "fault tags are for rated replies, not for pairs": self.pairwise and self.briefing.tags,
        }
        for cause in (cause for cause, holds in clashes.items() if holds):
            raise ValueError(cause)
        return self


def with_changes(config: StudyConfig, **changes: Any) -> StudyConfig:
    return validated(StudyConfig, dict(config) | changes)


def with_preset(config: StudyConfig, name: str) -> StudyConfig:
    if (preset := PRESETS.get(name)) is None:
        raise InputError(f"no rubric is named {name}; choose from {', '.join(PRESETS)}")
    shown = {"grounding": config.briefing.grounding or preset.grounding}
    briefing = config.briefing.model_copy(update=shown)
    return with_changes(config, criteria=preset.criteria, briefing=briefing)


def with_design(config: StudyConfig, changes: dict[str, int]) -> StudyConfig:
    return with_changes(config, design=config.design.model_dump() | changes)


def without_prolific(config: StudyConfig) -> StudyConfig:
    """For a copy or a publication: whoever has a completion code can claim to have worked."""
    briefing = config.briefing.model_copy(update={"prolific": None})
    return config.model_copy(update={"briefing": briefing})
