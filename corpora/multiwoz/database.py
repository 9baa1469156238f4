"""The venue and timetable database, and how many of its rows fit a belief state."""

import re
from collections.abc import Mapping
from functools import cache, reduce
from operator import and_
from typing import Any

from rapidfuzz import fuzz, process

from corpora.grounding import Belief

Row = dict[str, str]

_SHORT_SLOTS = {"leaveat": "leave", "arriveby": "arrive"}
_FUZZY_SLOTS = {"name", "food", "departure", "destination"}
_ANY = {"dontcare", "dontknow", "donotcare", "notmentioned", "doesnotcare", "any"}
_SPELLINGS = {
    "center": "centre",
    "moderately": "moderate",
    "free": "yes",
    # The database's own spelling.
    "multiplesports": "mutliplesports",
}
# The only other spellings that the standard scoring accepts. "concert hall" is not among them.
_STANDARD_SPELLINGS = {
    ("type", "guest house"): "guesthouse",
    ("type", "multiple sports"): "mutliple sports",
    ("type", "night club"): "nightclub",
    ("type", "swimming pool"): "swimmingpool",
    ("internet", "free"): "yes",
    ("parking", "free"): "yes",
}
_DIGITS = "zero one two three four five six seven eight nine".split()
_TIME = re.compile(r"(\d{1,2})[:.]?(\d\d)?\s*([ap])?")


def slot_name(name: str) -> str:
    name = name.lower().replace(" ", "")
    return _SHORT_SLOTS.get(name, name)


class Database:
    def __init__(self, tables: Mapping[str, list[dict[str, Any]]]) -> None:
        self.tables: dict[str, list[Row]] = {
            domain: [
                {slot_name(k): v.lower() for k, v in row.items() if isinstance(v, str)}
                for row in rows
            ]
            for domain, rows in tables.items()
        }
        self._fitting = cache(self._rows_with)

    def counts(self, belief: Belief) -> dict[str, int]:
        """The thesis's database state: a count for each domain that the user has asked about."""
        return {d: len(self.query(d, slots)) for d, slots in belief.items() if d in self.tables}

    def query(self, domain: str, constraints: Mapping[str, str]) -> list[Row]:
        return [self.tables[domain][index] for index in sorted(self.matching(domain, constraints))]

    def matching(self, domain: str, constraints: Mapping[str, str]) -> frozenset[int]:
        """The numbers of the rows that fit."""
        found = sorted((self._fitting(domain, *pair) for pair in constraints.items()), key=len)
        return reduce(and_, found) if found else frozenset(range(len(self.tables[domain])))

    def _rows_with(self, domain: str, slot: str, value: str) -> frozenset[int]:
        rows = self.tables[domain]
        column = {index: row[slot] for index, row in enumerate(rows) if slot in row}
        # Booking details such as the number of people do not narrow the search.
        if not column or _key(value) in _ANY:
            return frozenset(range(len(rows)))
        if slot in ("leave", "arrive"):
            limit = _minutes(value)
            if limit is None:
                return frozenset(column)
            sign = 1 if slot == "leave" else -1
            return frozenset(
                i for i, time in column.items() if sign * ((_minutes(time) or 0) - limit) >= 0
            )
        known = {_key(text) for text in column.values()}
        wanted = {_closest(slot, _key(option), known) for option in re.split(r"[|>]", value)}
        return frozenset(index for index, text in column.items() if _key(text) in wanted)


class StandardDatabase(Database):
    """Matches as the standard scoring does, so that Inform and Success equal published figures.

    There, part of a name or food matches every row that holds it, an unknown `?` in the database
    matches any value, and a time that cannot be read is midnight.
    """

    def _rows_with(self, domain: str, slot: str, value: str) -> frozenset[int]:
        column = {i: row[slot] for i, row in enumerate(self.tables[domain]) if slot in row}
        if not column or _key(value) in _ANY:
            return super()._rows_with(domain, slot, value)
        if slot in ("leave", "arrive"):
            time = value.replace(" : ", ":")
            readable = _minutes(time) and not re.search(r":(?!\d)", time)
            return super()._rows_with(domain, slot, time if readable else "0:00")
        wanted = {_STANDARD_SPELLINGS.get((slot, value), value), "?"}
        if slot in _FUZZY_SLOTS:
            value = re.sub(r"\b\d\b", lambda digit: _DIGITS[int(digit[0])], value)
            value = value.replace(" '", "'").replace("&", "and")
            likeness = {text: fuzz.partial_ratio(text, value) for text in set(column.values())}
            if (best := max(likeness.values())) < 90:  # A misspelling, at best.
                return super()._rows_with(domain, slot, value)
            wanted = {text for text in likeness if likeness[text] == best}
        return frozenset(i for i, text in column.items() if text in wanted)


@cache
def _key(value: str) -> str:
    key = re.sub(r"^the |[^a-z0-9]", "", value.lower())
    return _SPELLINGS.get(key, key)


def _closest(slot: str, key: str, known: set[str]) -> str:
    if key in known or slot not in _FUZZY_SLOTS:
        return key
    # People shorten names ("acorn"), but "north indian" is not a misspelling of "indian".
    scorer = fuzz.WRatio if slot == "name" else fuzz.ratio
    match = process.extractOne(key, sorted(known), scorer=scorer, score_cutoff=88)
    return match[0] if match else key


@cache
def _minutes(time: str) -> int | None:
    match = _TIME.search(time)
    if match is None:
        return None
    hours = int(match[1])
    if match[3]:
        hours = hours % 12 + (12 if match[3] == "p" else 0)
    return hours * 60 + int(match[2] or 0)
