"""Items and the systems that reply to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Speaker = Literal["user", "assistant", "system"]
Role = Literal["model", "reference", "control"]
ITEMS_A_PART = 1000  # as they are read, stored and deleted


# Never changed, but not frozen: that would triple the cost of making an import's million.
@dataclass(slots=True, unsafe_hash=True)
class Message:
    role: Speaker
    content: str
    # What a model trained on placeholders reads. Annotators always see `content`.
    delexicalised: str | None = None

    def as_json(self) -> dict[str, str]:
        plain = {"role": self.role, "content": self.content}
        return (
            plain if self.delexicalised is None else plain | {"delexicalised": self.delexicalised}
        )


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


def joined(parts: Iterable[ItemSet]) -> ItemSet:
    """Of a set that was read in parts. Each part has the systems and the notes so far."""
    items, last = [], ItemSet([], {})
    for last in parts:
        items += last.items
    return replace(last, items=items)
