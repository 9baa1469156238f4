"""A stand-in for the database, to delexicalise a corpus that came without one."""

from collections import Counter
from typing import Any

from corpora.multiwoz.database import Database
from corpora.multiwoz.files import DATABASE_DOMAINS
from corpora.multiwoz.reader import belief_of

_FIXED = {
    "area": ("centre", "north", "south", "east", "west"),
    "pricerange": ("cheap", "moderate", "expensive"),
}
_OPEN_SLOTS = ("name", "food", "departure", "destination")
_NO_VALUES = {"dontcare", "yes", "no", "hotel", "guesthouse", "restaurant", "museum", "college"}
_FEWEST_DIALOGUES = 2  # Rarer values are mostly slips of annotation.


def values_database(dialogues: dict[str, Any]) -> Database:
    """A row for each value in the dialogues' states. They are no venues, so never count them."""
    seen = Counter(
        (domain, slot, value)
        for dialogue in dialogues.values()
        for turn in dialogue["log"][1::2][-1:]
        for domain, slots in belief_of(turn["metadata"]).items()
        for slot, value in slots.items()
        if domain in DATABASE_DOMAINS and slot in _OPEN_SLOTS and value not in _NO_VALUES
    )
    tables: dict[str, list[dict[str, Any]]] = {domain: [] for domain in DATABASE_DOMAINS}
    tables["restaurant"] += [{slot: value} for slot, values in _FIXED.items() for value in values]
    for (domain, slot, value), count in seen.items():
        if count >= _FEWEST_DIALOGUES:
            tables[domain].append({slot: value})
    return Database(tables)
