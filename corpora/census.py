"""Counts a set of items while its parts go by."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from corpora.items import Item, ItemSet
from corpora.wording import counted

_SHOWN = 3


class Census:
    """Iterate over it in place of the parts. It then knows about those that were reached."""

    def __init__(self, parts: Iterable[ItemSet]) -> None:
        self.items = 0
        self.first: list[Item] = []
        self.complete = False
        self._parts, self._last, self._replies = parts, ItemSet([], {}), Counter[str]()

    def __iter__(self) -> Iterator[ItemSet]:
        for part in self._parts:
            self._count(part)
            yield part
        self.complete = True

    @property
    def systems(self) -> list[str]:
        return list(self._last.systems)

    @property
    def remarks(self) -> list[str]:
        """What whoever imports these items should know."""
        missing = {system: self.items - self._replies[system] for system in self.systems}
        gaps = (f"{s} has no reply for {counted(n, 'item')}." for s, n in missing.items() if n)
        return [*self._last.notes, *gaps]

    def take(self, enough: float) -> "Census":
        """Go through the parts, until one comes after `enough` items have been counted."""
        for part in self._parts:
            if self.items >= enough:
                return self
            self._count(part)
        self.complete = True
        return self

    def _count(self, part: ItemSet) -> None:
        self._last, self.items = part, self.items + len(part.items)
        self.first = self.first or part.items[:_SHOWN]
        self._replies.update(chain.from_iterable(item.replies for item in part.items))
