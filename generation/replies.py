"""What a source of replies gives for an item, and what a chat model is told."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Protocol

from corpora.grounding import SHARED_FORM, belief_text, database_text
from corpora.items import Item
from corpora.predicted import PREDICTIONS
from generation.settings import Decoding

# The annotator's secret, the answers that metrics check, and other systems' output.
_UNTOLD = (
    "goal",
    "services",
    "target",
    "span",
    "state",
    "intent",
    "requested",
    PREDICTIONS,
    SHARED_FORM,
)


class Written(NamedTuple):
    item: str
    text: str | None  # None when the request failed
    cut_short: bool = False  # by the limit on tokens
    failure: str = ""


class Writer(Protocol):
    def provenance(self, decoding: Decoding) -> dict[str, Any]: ...

    def write(self, items: Sequence[Item], decoding: Decoding, seed: str) -> Generator[Written]:
        """In the order that they finish. A reply's draws depend only on `seed` and its item."""


def chat_messages(item: Item, instructions: str) -> list[dict[str, str]]:
    """The context in its original words, after one system message with any grounding."""
    grounding = {key: value for key, value in item.grounding.items() if key not in _UNTOLD} | {
        "belief": belief_text(item.grounding.get("belief", {})),
        "database": database_text(item.grounding.get("database", {})),
    }
    names = {"belief": "The user wants", "database": "Matches in the database", "domain": "Topic"}
    notes = [instructions, *(m.content for m in item.context if m.role == "system")]
    notes += [
        f"{names.get(key, key)}: {value}" for key, value in sorted(grounding.items()) if value
    ]
    turns = [{"role": m.role, "content": m.content} for m in item.context if m.role != "system"]
    preface = "\n".join(filter(None, notes))
    return [{"role": "system", "content": preface}, *turns] if preface else turns
