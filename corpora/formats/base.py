"""What a format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from corpora.errors import InputError
from corpora.files import Source
from corpora.items import Item
from corpora.merging import Found, Gathering
from corpora.reading import Description, Reading

PREVIEW_ROWS = 5

_SAME_SPLIT = {"dev": "val", "validation": "val", "valid": "val"}


@dataclass
class Load:
    """One call of `load_items`, which all its formats share."""

    reading: Reading
    corpus: Path | None
    gathering: Gathering = field(default_factory=Gathering)
    # Work on an item that is too slow to do for those that sampling leaves out.
    finish: Callable[[Item], Item] | None = None


class Format(ABC):
    key: ClassVar[str]
    label: ClassVar[str]
    # A corpus comes with files that hold no dialogues, such as a licence or an ontology.
    is_corpus: ClassVar[bool] = False

    @abstractmethod
    def claims(self, source: Source) -> bool:
        """Whether the file is in this format. Formats are asked in turn, so this must be quick."""

    def accompanies(self, source: Source) -> bool:
        """Whether the file belongs with those that this format claims, as a schema does."""
        return False

    def describe(self, sources: Sequence[Source], split: str | None) -> Description:
        return Description(self.key, self.label)

    @abstractmethod
    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        """The files' items, as early as each is whole. Notes go to `load.gathering`."""


def in_order(splits: Sequence[str]) -> list[str]:
    """The default split first."""
    return sorted(dict.fromkeys(splits), key=lambda split: (split != "test", split == "train"))


def chosen_split(splits: Sequence[str], wanted: str | None, source: object) -> str:
    if not wanted:
        return in_order(splits)[0]
    for split in splits:
        if len({_SAME_SPLIT.get(name, name) for name in (split.lower(), wanted.lower())}) == 1:
            return split
    raise InputError(f"has no {wanted} split, only {', '.join(in_order(splits))}", str(source))
