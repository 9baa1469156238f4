"""Finds the items that are turns of one dialogue, where a file does not say.

Taken as independent, they would make the report's intervals too narrow.
"""

from dataclasses import replace

from corpora.items import Item

CONTINUED = "Items whose context continues another item's count as one dialogue."
_TELLING = 20  # characters; many dialogues start with the same "Hello"


class Continuations:
    """Holds hashes, not texts, and never changes an item that it has given back."""

    def __init__(self) -> None:
        self.found = False
        self._ends: dict[int, str] = {}  # the dialogue that has an item with this context
        self._passes: dict[int, str] = {}  # the one with a longer context that starts so

    def placed(self, item: Item) -> Item:
        """Its `dialogue` becomes the id of the first item seen of the same conversation."""
        if item.dialogue:
            return item
        starts, start, length = [], 0, 0
        for message in item.context:
            if message.role != "system":
                start = hash((start, message.content))
                if (length := length + len(message.content)) >= _TELLING and message.role == "user":
                    starts.append(start)
        if not starts:
            return item
        whole = starts.pop()
        dialogue = self._passes.get(whole) or next(filter(None, map(self._ends.get, starts)), "")
        self._ends.setdefault(whole, dialogue or item.id)
        for start in starts:
            self._passes.setdefault(start, dialogue or item.id)
        if not dialogue:
            return item
        self.found = True
        return replace(item, dialogue=dialogue)
