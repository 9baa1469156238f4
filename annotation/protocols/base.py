from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple

from annotation.models import Study, Turn
from annotation.protocols.answers import Allowed
from annotation.protocols.material import Chat, Judged, Material, Replies
from annotation.protocols.ordering import balanced_order
from corpora.briefing import Practice
from corpora.protocols import Shape

Row = dict[str, Any]
Systems = Mapping[int, tuple[str, str]]  # by id: the name and the role


class Protocol(ABC):
    """`Rating` and `Comparing` say what an answer is. Their subclasses say what is judged."""

    label: ClassVar[str]
    # What annotators did, for the report: with stored replies, and live.
    tasks: ClassVar[tuple[str, str]]

    def __init__(self, shape: Shape) -> None:
        self.pairwise, self.whole_dialogue = shape

    @abstractmethod
    def groups(self, texts: Mapping[int, str | None]) -> list[tuple[int, ...]]:
        """The systems to show together for one item; `()` is all. A live system has no text."""

    @abstractmethod
    def judged(self, material: Material, fewest_turns: int) -> list[Judged]:
        """What the page asks about, so far."""

    @abstractmethod
    def shown(self, material: Material, judged: list[Judged]) -> dict[str, Any]:
        """What the browser is told. It must not name or number any system."""

    @abstractmethod
    def allowed(self, study: Study) -> Allowed:
        """Each criterion's answers, in their order on screen."""

    @abstractmethod
    def instruction(self, end: int) -> str:
        """An attention check that asks for the first (0) or the last (−1) answer."""

    @abstractmethod
    def practice_pages(self, entries: Sequence[Practice]) -> list["PracticePage"]: ...

    @abstractmethod
    def columns(self, criteria: Sequence[str]) -> list[str]:
        """The header of the table of answers."""

    @abstractmethod
    def rows(
        self, judged: Sequence[Judged], answers: Mapping[str, Row], shared: Row, systems: Systems
    ) -> Iterator[Row]:
        """A page's rows in that table. `shared` has every column, filled where all rows agree."""

    def order(self, seed: str, replies: Replies, row: int) -> list[list[int]]:
        """Reply ids by position on screen. Successive values of `row` are balanced."""
        ids = sorted(replies, key=lambda pk: replies[pk][0])
        by_text: dict[str, list[tuple[int, int]]] = {}
        for place, index in enumerate(balanced_order(len(ids), row, seed)):
            by_text.setdefault(replies[ids[index]][1], []).append((place, ids[index]))
        if len(by_text) == len(ids):
            return [[group[0][1]] for group in by_text.values()]
        # A shared text takes any one of its places. Always the first would move it up the page.
        rng = Random(f"{seed}/shared/{row}")
        placed = [(rng.choice(g)[0], sorted(pk for _, pk in g)) for g in by_text.values()]
        return [ids for _, ids in sorted(placed)]

    def chats(self, order: Sequence[Sequence[int]], turns: Sequence[Turn]) -> list[Chat]:
        """A chat with each system on the page."""
        return [Chat(ids, [t for t in turns if t.chat == n]) for n, ids in enumerate(order)]

    def kept(self, study: Study, answers: Mapping[str, Any], seed: str) -> int:
        """Which of a turn's replies the chat goes on from."""
        return 0


class PracticePage(NamedTuple):
    material: Material
    expected: dict[
        str, list[tuple[Practice, Sequence[Any]]]
    ]  # by key: entries and what they accept


def at_step(row: Row, step: int) -> Row:
    """Each turn that is judged in a chat is an item of its own."""
    return {"item": f"{row['item']}/{step}", "step": step}
