"""What to simulate. Free of torch, so that the web process can validate a job."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from corpora.limits import MAX_NAME, MAX_STUDY_SYSTEMS, MAX_TEXT
from corpora.strict import Strict
from generation.settings import CommandSystemSpec, Strategy, SystemSpec

MAX_CONVERSATIONS = 10_000
UNOPENED = 20  # conversations, when there are no openings and no count
_MAX_TURNS = 50


def _has_words(text: str) -> str:
    if not any(map(str.isalnum, text)):
        raise ValueError("should hold a word")
    if "\0" in text:
        raise ValueError("holds a NUL character, which a database cannot store")
    return text.strip()


_Opening = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_has_words)]
_Target = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_has_words)]


class Agent(SystemSpec):
    """One side of a conversation. Greedy agents soon repeat each other, hence nucleus."""

    name: str = Field(
        default="", max_length=MAX_NAME, description="unless given, the model and the strategy"
    )
    strategy: Strategy = "nucleus"


class CommandAgent(Agent, CommandSystemSpec):
    """From the command line, where a chat model may also be a folder on the server."""


class SelfChat(Strict):
    openings: tuple[_Opening, ...] = Field(
        default=(), max_length=MAX_CONVERSATIONS, description="the user's first messages"
    )
    turns: int = Field(
        default=6, ge=1, le=_MAX_TURNS, description="the system's messages in a conversation"
    )
    count: int | None = Field(
        default=None,
        ge=1,
        le=MAX_CONVERSATIONS,
        description=f"sample this many openings; with none, {UNOPENED} conversations unless given",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="seed of every random choice")
    user_instructions: str = Field(
        default="You are a person chatting with an assistant. Write only your own next message, "
        "in one or two short sentences.",
        max_length=10_000,
        description="the system prompt of whoever plays the user",
    )


class TargetGuided(SelfChat):
    turns: int = Field(
        default=8, ge=1, le=_MAX_TURNS, description="the most messages that the system may send"
    )
    targets: tuple[_Target, ...] = Field(
        default=(),
        max_length=MAX_CONVERSATIONS,
        description="words or phrases; one is drawn for each opening that has none of its own",
    )
    steering: str = Field(
        default="You are chatting with someone. Step by step, lead the conversation to this "
        "topic, until they talk about it themselves: {target}. Write one or two short sentences.",
        max_length=10_000,
        description="what the system is told, with {target} where the target goes",
    )

    @model_validator(mode="after")
    def _names_the_target(self) -> Self:
        if "{target}" not in self.steering:
            raise ValueError("the steering should hold {target}, or the system never learns it")
        return self


class Cast(Strict):
    systems: list[Agent] = Field(min_length=1, max_length=MAX_STUDY_SYSTEMS)
    partner: Agent | None = Field(
        default=None, description="plays the user; without one, each system plays both sides"
    )
