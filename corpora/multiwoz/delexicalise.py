"""Replaces slot values with placeholders such as `[hotel_name]` and `[value_area]`.

Span annotations are used first where a turn has them. The database's own values and a few
patterns find the rest, so the official 2.0 release, which has no spans, reads the same way.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from corpora.multiwoz.database import Database
from corpora.text import normalise

# (start, end, placeholder); a placeholder of None protects the text from later matches.
Match = tuple[int, int, str | None]

_VENUES = ("attraction", "hotel", "restaurant")
_OWN_SLOTS = {
    "name": "name",
    "addr": "address",
    "phone": "phone",
    "post": "postcode",
    "ref": "reference",
}
_SHARED_SLOTS = {
    "area": "value_area",
    "food": "value_food",
    "price": "value_pricerange",
    "day": "value_day",
    "time": "value_time",
    "leave": "value_time",
    "arrive": "value_time",
    "depart": "value_place",
    "dest": "value_place",
    "ticket": "value_price",
    "fee": "value_price",
    "id": "train_id",
    "car": "taxi_type",
    "choice": "value_count",
    "people": "value_count",
    "stars": "value_count",
    "stay": "value_count",
}
_NUMBER = r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_PRICE = r"£\d+(?:\.\d+)?|\d+(?:\.\d+)? ?(?:pounds?|gbp)\b|\d+\.\d\d\b"
_TIME = r"\d{1,2}:\d\d(?: ?[ap]\.?m\b)?|\d{1,2} ?[ap]\.?m\b"
_DAYS = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
# Spans for these also cover words such as "several" or "free", which must stay readable.
_VALUE_IN_SPAN = {
    "value_count": re.compile(rf"\b(?:{_NUMBER})\b"),
    "value_price": re.compile(_PRICE),
    "value_time": re.compile(_TIME),
    "value_day": re.compile(_DAYS),
    "value_area": re.compile(r"\b(?:cent(?:re|er)|north|south|east|west)\b"),
    "value_pricerange": re.compile(r"\b(?:cheap|moderate(?:ly)?|expensive)\b"),
}
_PATTERNS = [
    (re.compile(rf"(?<!\w)(?:{pattern})(?!\w)"), placeholder)
    for pattern, placeholder in (
        (r"(?:cambridge )?(?:town ?info|help|information) cent(?:re|er)", None),
        (r"tr ?\d{3,4}", "train_id"),
        (r"0\d{4}[ -]?\d{3}[ -]?\d{3}|\d{10,11}", "{domain}_phone"),
        (r"c\.?b\.? ?\d{1,2},? ?\d ?[a-z]\.?[a-z]|pe\d{3}[a-z]{2}", "{domain}_postcode"),
        (r"(?=[a-z]*\d)(?!\d+(?:mins|people|nights|pounds))[a-z\d]{8}", "{domain}_reference"),
        (
            r"(?:black|white|red|yellow|blue|gr[ae]y) "
            r"(?:toyota|skoda|bmw|honda|ford|audi|lexus|volvo|volkswagen|tesla)",
            "taxi_type",
        ),
        (_TIME, "value_time"),
        (_PRICE, "value_price"),
        (_DAYS, "value_day"),
    )
]
# "One" is mostly a pronoun, so it needs a unit after it.
_COUNT = re.compile(rf"\b(?:one(?=[ -](?:person|night|star|ticket|seat))|(?!one)(?:{_NUMBER}))\b")
_WORD = re.compile(r"[\w']+|&")
_NOT_AFTER_A_WORD, _WORD_CHARACTER, _ANYTHING = map(re.compile, (r"(?<!\w)", r"\w", r".*"))
_ORDINARY_WORDS = {"ask", "the place", "?"}


@dataclass(frozen=True)
class Span:
    """An annotated value. `offset` is roughly where it starts in the normalised text."""

    domain: str
    slot: str
    value: str
    offset: int

    def find(self, text: str) -> re.Match[str] | None:
        # Compiling a pattern for each value would take longer than all the rest of the reading.
        found, start = [], text.find(self.value) if self.value else -1
        while start >= 0:
            end = start + len(self.value)
            if _NOT_AFTER_A_WORD.match(text, start) and not _WORD_CHARACTER.match(text, end):
                found.append(start)
            start = text.find(self.value, start + 1)
        if not found:
            return None
        # Token indices do not fit the untokenised releases, so they only break ties.
        start = min(found, key=lambda place: abs(place - self.offset))
        return _ANYTHING.match(text, start, start + len(self.value))


class Delexicaliser:
    def __init__(self, database: Database) -> None:
        self._phrases: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
        for phrase, placeholder in _known_values(database):
            if phrase not in _ORDINARY_WORDS and (words := _words(normalise(phrase))):
                self._phrases[words[0]].setdefault(words, placeholder)

    def __call__(
        self, text: str, domain: str, spans: Sequence[Span] = (), references: Iterable[str] = ()
    ) -> str:
        """`text` is normalised, `domain` is the active one, `references` are booking numbers."""
        booked = [Span("booking", "ref", reference, 0) for reference in references]
        matches: list[Match] = [
            *self._annotated(text, [*spans, *(s for s in booked if s.value in text)], domain),
            *((*m.span(), name) for pattern, name in _PATTERNS for m in pattern.finditer(text)),
            *self._listed(text, domain),
            *((*m.span(), "value_count") for m in _COUNT.finditer(text)),
        ]
        return replace(text, matches).replace("[{domain}_", f"[{domain or 'value'}_")

    def _annotated(self, text: str, spans: Sequence[Span], active: str) -> Iterator[Match]:
        for span in sorted(spans, key=lambda span: -len(span.value)):
            placeholder, found = self._placeholder(span, active), span.find(text)
            if placeholder and found:
                if placeholder in _VALUE_IN_SPAN:
                    found = _VALUE_IN_SPAN[placeholder].search(text, *found.span())
                if found:
                    yield *found.span(), placeholder

    def _placeholder(self, span: Span, active: str) -> str | None:
        if span.slot in _OWN_SLOTS:
            if span.domain != "booking":
                return f"{span.domain}_{_OWN_SLOTS[span.slot]}"
            words = _words(span.value)
            known = self._phrases.get(words[0], {}).get(words) if words else None
            return known or f"{active or 'value'}_{_OWN_SLOTS[span.slot]}"
        if (span.domain, span.slot) == ("train", "time"):
            return "value_count"
        return _SHARED_SLOTS.get(span.slot)

    def _listed(self, text: str, domain: str) -> Iterator[Match]:
        tokens = list(_WORD.finditer(text))
        words = _words(text)
        owners = _words(text.replace("'s ", " ")) if "'s " in text else words
        owners = owners if len(owners) == len(words) else words
        for start, word in enumerate(words):
            if not (phrases := self._phrases.get(word) or self._phrases.get(owners[start])):
                continue
            ahead = (words[start:], owners[start:])
            fitting = [p for p in phrases if p == ahead[0][: len(p)] or p == ahead[1][: len(p)]]
            if not fitting:
                continue
            phrase = max(fitting, key=len)
            placeholder = phrases[phrase]
            # Away from the timetable, Cambridge is the setting and not a slot value.
            if phrase == ("cambridge",) and domain != "train":
                continue
            if domain == "taxi" and placeholder.endswith("_name"):
                placeholder = "value_place"
            last = start + len(phrase) - 1
            possessive = len("'s") if words[last] != phrase[-1] else 0
            yield tokens[start].start(), tokens[last].end() - possessive, placeholder


def replace(text: str, matches: Iterable[Match]) -> str:
    """Apply matches in order of priority, dropping any that overlaps an earlier one."""
    kept: list[Match] = []
    for match in matches:
        if all(match[1] <= start or end <= match[0] for start, end, _ in kept):
            kept.append(match)
    for start, end, placeholder in sorted(kept, key=lambda match: -match[0]):
        if placeholder:
            text = f"{text[:start]}[{placeholder}]{text[end:]}"
    # An address is often annotated in pieces.
    return re.sub(r"(\[\S+_address\])(?:,? \1)+", r"\1", text)


def _words(text: str) -> tuple[str, ...]:
    return tuple("and" if w == "&" else w.replace("'", "") for w in _WORD.findall(text))


def _known_values(database: Database) -> Iterator[tuple[str, str]]:
    for row in database.tables["train"]:
        yield from ((row[end], "value_place") for end in ("departure", "destination") if end in row)
    yield from (("center", "value_area"), ("moderately", "value_pricerange"))
    for domain in _VENUES:
        for row in database.tables[domain]:
            for slot in ("area", "food", "pricerange"):
                if slot in row and row[slot] != "free":
                    yield row[slot], f"value_{slot}"
            name = row.get("name", "")
            for spelling in (name, name.replace("guest house", "guesthouse")):
                yield spelling, f"{domain}_name"
                if spelling.startswith("the ") and spelling.count(" ") > 1:
                    yield spelling.removeprefix("the "), f"{domain}_name"
            address = row.get("address", "")
            yield address, "{domain}_address"
            if street := re.match(r".*?\w+ (?:road|street|lane|way|avenue|parade)\b", address):
                yield street[0], "{domain}_address"
