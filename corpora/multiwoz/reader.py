"""Turns MultiWOZ dialogues into items, one for each system turn."""

import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.grounding import Belief
from corpora.items import Item, Message
from corpora.multiwoz.database import Database, slot_name
from corpora.multiwoz.delexicalise import Delexicaliser, Span
from corpora.multiwoz.files import DATABASE_DOMAINS, CorpusFiles
from corpora.multiwoz.layouts import SPAN_SLOTS
from corpora.multiwoz.standard import DOMAINS
from corpora.text import detokenise, normalise

_UNSET = {"", "not mentioned", "none"}
_span_value = lru_cache(maxsize=8192)(normalise)
_LONG_SLOTS = {short: long for long, short in SPAN_SLOTS.items()}


class MultiWOZ:
    """The official archive, its unpacked folder, or a folder of train, val and test files."""

    def __init__(self, path: Path, database: Path | None = None) -> None:
        self.files = CorpusFiles(path, database)
        self.database = Database({name: self.files.table(name) for name in DATABASE_DOMAINS})

    @cached_property
    def delexicalise(self) -> Delexicaliser:
        return Delexicaliser(self.database)

    def items(self, split: str, *, use_spans: bool = True) -> list[Item]:
        source, dialogues = self.files.dialogues(split)
        items = [
            item
            for name, dialogue in dialogues.items()
            for item in dialogue_items(
                name, dialogue, self.delexicalise, self.database, use_spans=use_spans
            )
        ]
        if not items:
            raise InputError(f"holds no dialogues of the {split} split", str(source))
        return items


def dialogue_items(
    name: str,
    dialogue: dict[str, Any],
    delexicalise: Delexicaliser,
    database: Database | None,
    *,
    use_spans: bool = True,
) -> Iterator[Item]:
    """`dialogue` is as `CorpusFiles.dialogues` gives it."""
    context: list[Message] = []
    active, log = ActiveDomain(), dialogue["log"]
    goal = dialogue.get("goal") or {}
    services = dialogue.get("services") or [domain for domain in DOMAINS if goal.get(domain)]
    for number, (user, system) in enumerate(zip(log[::2], log[1::2], strict=False), 1):
        belief = belief_of(system["metadata"])
        domain = active.update(belief)
        references = _booking_references(system["metadata"])
        asked, answered = (
            delexicalise(
                normalise(turn["text"]), domain, spans(turn) if use_spans else (), references
            )
            for turn in (user, system)
        )
        context.append(Message("user", detokenise(user["text"]), asked))
        grounding = {"domain": domain, "belief": belief, "services": services}
        grounding |= system.get("frame") or _requests(user)
        if database:
            grounding["database"] = database.counts(belief)
        yield Item(f"{name}-{number}", tuple(context), {}, (normalise(answered),), name, grounding)
        context.append(Message("assistant", detokenise(system["text"]), answered))


class ActiveDomain:
    """Follows the domain whose state changed most recently (Nekvinda and Dušek 2021)."""

    def __init__(self) -> None:
        self._belief: Belief = {}
        self._current = ""
        self._waiting: list[str] = []

    def update(self, belief: Belief) -> str:
        changed = [
            domain
            for domain, slots in belief.items()
            if slots.items() - self._belief.get(domain, {}).items()
        ]
        self._belief = belief
        if changed:
            if self._current not in changed:
                self._current = max(changed, key=lambda domain: len(belief[domain]))
            self._waiting = [domain for domain in changed if domain != self._current]
        elif self._waiting:
            self._current = self._waiting.pop(0)
        return self._current


def spans(turn: dict[str, Any]) -> list[Span]:
    tokens = turn["text"].split()
    return [
        Span(
            domain=act.partition("-")[0].lower(),
            slot=slot.lower(),
            value=_span_value(value),
            offset=len(" ".join(tokens[:start])),
        )
        for act, slot, value, start, _ in turn.get("span_info") or turn.get("some_spans") or ()
    ]


def belief_of(metadata: dict[str, Any]) -> Belief:
    belief = {
        _value(domain): {
            slot_name(_value(slot)): text
            for slot, value in (state["semi"] | state["book"]).items()
            if value and isinstance(value, str) and (text := _value(value)) not in _UNSET
        }
        for domain, state in metadata.items()
    }
    return {domain: slots for domain, slots in belief.items() if slots}


@lru_cache(maxsize=4096)
def _value(text: str) -> str:
    """As the database spells it: no full-width letters, split accents or control characters."""
    printable = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFKC", text))
    return " ".join(printable.lower().split())


def _requests(turn: dict[str, Any]) -> dict[str, list[str]]:
    """What the user asks for, where the release has dialogue acts."""
    if not isinstance(acts := turn.get("dialog_act"), dict):
        return {}
    pairs = (acts[act] for act in acts if act.endswith("-Request") and isinstance(acts[act], list))
    slots = (
        _value(str(pair[0])) for found in pairs for pair in found if isinstance(pair, list) and pair
    )
    return {"requested": [_LONG_SLOTS.get(slot, slot) for slot in slots]}


def _booking_references(metadata: dict[str, Any]) -> list[str]:
    return [
        booking["reference"].lower()
        for state in metadata.values()
        for booking in state["book"].get("booked") or ()
        if booking.get("reference")
    ]
