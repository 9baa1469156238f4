"""The venue and timetable database, and how many of its rows fit a belief state."""

import re
from collections.abc import Collection, Mapping
from functools import cache, lru_cache, reduce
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


@lru_cache(maxsize=1024)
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
        self._column = cache(self._rows_by_text)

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
        column = self._column(domain, slot)
        # Booking details such as the number of people do not narrow the search.
        if not column or _key(value) in _ANY:
            return frozenset(range(len(self.tables[domain])))
        return frozenset().union(*(column[text] for text in self._accepted(column, slot, value)))

    def _rows_by_text(self, domain: str, slot: str) -> dict[str, list[int]]:
        column: dict[str, list[int]] = {}
        for index, row in enumerate(self.tables[domain]):
            if slot in row:
                column.setdefault(row[slot], []).append(index)
        return column

    def _accepted(self, texts: Collection[str], slot: str, value: str) -> Collection[str]:
        """Those of a column's texts that fit the value."""
        if slot in ("leave", "arrive"):
            if (limit := _minutes(value)) is None:
                return texts
            sign = 1 if slot == "leave" else -1
            return [time for time in texts if sign * ((_minutes(time) or 0) - limit) >= 0]
        known = {_key(text) for text in texts}
        wanted = {_closest(slot, _key(option), known) for option in re.split(r"[|>]", value)}
        return [text for text in texts if _key(text) in wanted]


class StandardDatabase(Database):
    """Matches as the standard scoring does, so that Inform and Success equal published figures.

    There, part of a name or food matches every row that holds it, an unknown `?` in the database
    matches any value, and a time that cannot be read is midnight.
    """

    def _accepted(self, texts: Collection[str], slot: str, value: str) -> Collection[str]:
        if slot in ("leave", "arrive"):
            time = value.replace(" : ", ":")
            readable = _minutes(time) and not re.search(r":(?!\d)", time)
            return super()._accepted(texts, slot, time if readable else "0:00")
        if slot not in _FUZZY_SLOTS:
            return {_STANDARD_SPELLINGS.get((slot, value), value), "?"}.intersection(texts)
        value = re.sub(r"\b\d\b", lambda digit: _DIGITS[int(digit[0])], value)
        value = value.replace(" '", "'").replace("&", "and")
        likeness = {text: fuzz.partial_ratio(text, value, score_cutoff=90) for text in texts}
        if not (best := max(likeness.values())):  # A misspelling, at best.
            return super()._accepted(texts, slot, value)
        return [text for text in texts if likeness[text] == best]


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
