"""The one spelling of delexicalised text that MultiWOZ's standard scoring compares.

It follows Nekvinda and Dušek (2021). Each kind of placeholder becomes one word in capitals, so
that it counts as one token whichever way a system spells it.
"""

import re
from functools import lru_cache

from corpora.text import normalise

DOMAINS = ("attraction", "hospital", "hotel", "police", "restaurant", "taxi", "train")

_KINDS = {
    slot: kind
    for kind, slots in {
        "ADDRESS": "address addr",
        "COUNT": "count choice people stars stay bookpeople bookstay",
        "DAY": "bookday",
        "PLACE": "departure destination depart dest",
        "POST": "postcode",
        "PRICE": "pricerange entrancefee fee ticket",
        "REFERENCE": "ref",
        "TIME": "arrive arriveby leave leaveat duration booktime",
        "TRAINID": "id train",
        "TYPE": "car cartype",
    }.items()
    for slot in slots.split()
}
_PLACEHOLDER = re.compile(r"\[((?:[a-z]+_)*)([a-z]+(?: [a-z]+)?)\](?: ?-(?:e?s|ly)\b|e?s\b)?")
_ENDING = re.compile(r" -(s|es|ly|er)\b")
_DOMAIN = re.compile(rf"\[({'|'.join(DOMAINS)})_")


def standardise(text: str) -> str:
    return with_kinds(normalise(text))


def with_kinds(text: str) -> str:
    """For text that is already normalised."""
    text = _PLACEHOLDER.sub(lambda match: kind_of(match[2], match[1][:-1]), text)
    return _ENDING.sub(r"\1", text) if " -" in text else text


@lru_cache(maxsize=1024)
def kind_of(slot: str, domain: str = "") -> str:
    slot = slot.replace(" ", "").lower()
    if slot == "id" and domain in DOMAINS and domain != "train":
        return "ID"
    return _KINDS.get(slot, slot.upper())


def named_domains(text: str) -> tuple[str, ...]:
    """The domains in placeholders such as `[hotel_name]`, before `standardise` drops them."""
    return tuple(dict.fromkeys(_DOMAIN.findall(text.lower())))
