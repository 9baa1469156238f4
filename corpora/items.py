"""Items and the systems that reply to them."""

from dataclasses import dataclass, field
from typing import Any, Literal

Speaker = Literal["user", "assistant", "system"]
Role = Literal["model", "reference", "control"]


@dataclass(frozen=True)
class Message:
    role: Speaker
    content: str
    # What a model trained on placeholders reads. Annotators always see `content`.
    delexicalised: str | None = None

    def as_json(self) -> dict[str, str]:
        masked = {} if self.delexicalised is None else {"delexicalised": self.delexicalised}
        return {"role": self.role, "content": self.content, **masked}


@dataclass(frozen=True)
class Item:
    """A dialogue context. docs/files.md lists the keys of `grounding`."""

    id: str
    context: tuple[Message, ...]
    replies: dict[str, str] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    dialogue: str = ""
    grounding: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class System:
    role: Role = "model"
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ItemSet:
    items: list[Item]
    systems: dict[str, System]
    # What a reader left out or assumed, for the person who brought the files.
    notes: tuple[str, ...] = field(default=(), compare=False)
