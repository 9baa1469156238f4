"""Gathers items from one file or several, joining the replies of those that share an id."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from corpora.continuing import CONTINUED, Continuations
from corpora.errors import InputError
from corpora.items import Item, ItemSet, Message, System
from corpora.limits import MAX_ITEMS, MAX_SYSTEMS, TOO_MANY_ITEMS
from corpora.names import Spellings

Found = tuple[Item, str, int | None]  # with its file and its line


def wording(text: str) -> str:
    """What two copies of a text share, however each was spaced or its accents were stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def said(context: Iterable[Message]) -> list[tuple[str, str]]:
    return [(message.role, wording(message.content)) for message in context]


def made_id(texts: Iterable[str], occurrence: int = 1) -> str:
    """An id that one context has in any file and in any order of rows."""
    joined = "\0".join(map(wording, texts))
    digest = hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:12]
    return digest if occurrence == 1 else f"{digest}-{occurrence}"


class Gathering:
    def __init__(self) -> None:
        self.paired = False  # Some item has replies from two systems.
        self.notes: list[str] = []
        self.declared: dict[str, System] = {}
        self._items: dict[str, Item] = {}
        self._places: dict[str, tuple[str, int | None]] = {}
        self._systems: dict[str, None] = {}
        self._spellings, self._continuations = Spellings("system"), Continuations()

    def add(self, item: Item, source: str, line: int | None) -> None:
        try:
            if not item.replies.keys() <= self._systems.keys():
                self._meet(item.replies)
            if item.id in self._places:
                item = self._joined(item, source)
            elif len(self._places) == MAX_ITEMS:
                raise ValueError(TOO_MANY_ITEMS)
        except ValueError as error:
            raise InputError(str(error), source, line) from error
        self._items[item.id], self._places[item.id] = item, (source, line)
        self.paired |= len(item.replies) > 1

    def __len__(self) -> int:
        """All the items so far, taken or not."""
        return len(self._places)

    def take(self) -> ItemSet:
        """The items since the last time. No other file can add to them afterwards."""
        items, self._items = list(map(self._continuations.placed, self._items.values())), {}
        if self._continuations.found:
            self.notes.append(CONTINUED)
        systems = {name: self.declared.get(name, System()) for name in self._systems}
        return ItemSet(items, systems, tuple(dict.fromkeys(self.notes)))

    def _meet(self, systems: Iterable[str]) -> None:
        for name in systems:
            self._spellings.check(name)
            self._systems[name] = None
        if len(self._systems) > MAX_SYSTEMS:
            raise ValueError(f"names more systems than the limit of {MAX_SYSTEMS}")

    def _joined(self, item: Item, source: str) -> Item:
        other, line = self._places[item.id]
        if other == source:
            raise ValueError(f"the id {item.id} is used twice")
        known, there = self._items[item.id], f"{other}, line {line}" if line else other
        if twice := sorted(known.replies.keys() & item.replies.keys()):
            raise ValueError(f"item {item.id} already has a reply from {twice[0]}, in {there}")
        for field, old, new in (
            ("context", said(known.context), said(item.context)),
            ("reference", [*map(wording, known.references)], [*map(wording, item.references)]),
            ("dialogue", known.dialogue, item.dialogue),
        ):
            if old and new and old != new:
                raise ValueError(
                    f"item {item.id} has a different `{field}` from the one in {there}"
                )
        return replace(
            known,
            context=known.context or item.context,
            replies=known.replies | item.replies,
            references=known.references or item.references,
            dialogue=known.dialogue or item.dialogue,
            grounding=item.grounding | known.grounding,
        )
