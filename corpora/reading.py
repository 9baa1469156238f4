"""What a user may choose about reading files, and what they are shown beforehand."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from corpora.limits import MAX_ITEMS
from corpora.strict import Strict


class Columns(Strict):
    """Which of a table's columns holds what. Each value is an entry of `Description.columns`."""

    item: str | None = Field(default=None, description="the item's id; made up if there is none")
    context: str | None = Field(default=None, description="the prompt, or the dialogue so far")
    message: str | None = Field(
        default=None, description="the user's last message, if the context stops before it"
    )
    system: str | None = Field(default=None, description="the name of the system that replied")
    reply: str | None = Field(default=None, description="the reply, with a row for each")
    reference: str | None = Field(default=None, description="the reply that metrics compare with")
    dialogue: str | None = Field(default=None, description="an id that one dialogue's items share")
    fact: str | None = Field(default=None, description="what the replies should be based on")
    annotator: str | None = Field(default=None, description="who rated, in a table of ratings")
    systems: tuple[str, ...] = Field(
        default=(), description="columns that each hold one system's replies"
    )


class Reading(Strict):
    columns: Columns | None = Field(
        default=None, description="which column of a table holds what; guessed if not given"
    )
    split: str | None = Field(
        default=None, description="a corpus's split (test if not given), or a workbook's sheet"
    )
    count: int | None = Field(
        default=None,
        ge=1,
        le=MAX_ITEMS,
        description="sample this many items, spread over domains, turn depth and dialogues",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="decides the sample and the controls")
    original: bool = Field(
        default=False, description='also show the reference, as the system "original"'
    )
    control: bool = Field(
        default=False, description='add the system "control": a reply from another dialogue'
    )
    goals: bool = Field(
        default=False, description="for live chat: take MultiWOZ's goals, not its turns"
    )


@dataclass(frozen=True)
class Description:
    format: str
    label: str
    kind: Literal["items", "ratings"] = "items"
    columns: list[str] = field(default_factory=list)  # empty where there is nothing to map
    rows: list[list[str]] = field(default_factory=list)  # the first few, under `columns`
    guess: Columns | None = None
    splits: list[str] = field(default_factory=list)  # the default comes first
    needs_corpus: bool = False
    doubt: str = ""  # why `guess` needs a person's eye; without `columns`, loading then refuses
