"""The ways of judging. Each has its behaviour in the file of its name in annotation/protocols/."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class Shape(NamedTuple):
    """What files, settings and statistics need to know about a protocol."""

    pairwise: bool = False
    whole_dialogue: bool = False

    @property
    def rubric(self) -> str:
        """The preset that suits it."""
        return (
            "comparison" if self.pairwise else "conversation" if self.whole_dialogue else "thesis"
        )


SHAPES = {
    "single_turn": Shape(),
    "pairwise_turn": Shape(pairwise=True),
    "single_dialogue": Shape(whole_dialogue=True),
    "pairwise_dialogue": Shape(pairwise=True, whole_dialogue=True),
}
if TYPE_CHECKING:
    ProtocolName = str
else:
    ProtocolName = Literal[tuple(SHAPES)]


def protocol_for(named: str, *, pairwise: bool) -> str:
    """For a table of ratings or comparisons: the one that was named, or the nearest that fits."""
    wanted = SHAPES[named]._replace(pairwise=pairwise)
    return next(name for name in (named, *SHAPES) if SHAPES[name] == wanted)
