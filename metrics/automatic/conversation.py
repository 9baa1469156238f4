"""A reply with what it answers, as the reference-free metrics read it."""

from typing import NamedTuple

from corpora.grounding import belief_text, database_text
from corpora.items import Item
from metrics.automatic.needs import fact_of

_SPEAKERS = {"user": "User", "assistant": "Assistant", "system": "Instructions"}


class Exchange(NamedTuple):
    """A part that a metric does not read is left empty, so that equal cases are scored once."""

    reply: str
    history: str = ""
    fact: str = ""


def history_of(item: Item, between: str = "\n", *, speakers: bool = False) -> str:
    return between.join(
        (f"{_SPEAKERS[message.role]}: " if speakers else "") + message.content.strip()
        for message in item.context
    )


def knowledge_of(item: Item) -> str:
    """The grounding that annotators can be shown: the fact, the state and the database's counts."""
    belief = belief_text(item.grounding.get("belief") or {})
    database = database_text(item.grounding.get("database") or {})
    lines = (
        fact_of(item).strip(),
        belief and f"The user wants: {belief}",
        database and f"Matches in the database: {database}",
    )
    return "\n".join(filter(None, lines))


def share_room(room: int, *lengths: int) -> list[int]:
    """How much each text keeps: short ones stay whole, and long ones split the rest."""
    kept = list(lengths)
    for place, index in enumerate(sorted(range(len(kept)), key=kept.__getitem__)):
        kept[index] = min(kept[index], room // (len(kept) - place))
        room -= kept[index]
    return kept
