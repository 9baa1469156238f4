"""One input layout for training and scoring: the history or the fact, then the reply."""

from collections.abc import Sequence
from typing import NamedTuple

from metrics.automatic.conversation import share_room
from metrics.automatic.network import Network


class Laid(NamedTuple):
    ids: list[int]
    reply: range  # the places of its tokens
    truncated: bool


def lay_out(
    network: Network, pairs: Sequence[tuple[str, str]], kind: str, limit: int
) -> list[Laid]:
    """Too long a history loses its start. A reply or a fact loses its end."""
    tokens = network.pieces([text for pair in pairs for text in pair])
    opening, marker = network.tokenizer.cls_token_id, network.tokenizer.sep_token_id
    found = []
    for pair in pairs:
        given, reply = (tokens[text] for text in pair)
        kept, own = share_room(limit - 4, len(given), len(reply))
        first = 0 if kind == "fact" else len(given) - kept
        ids = [opening, *given[first : first + kept], marker, marker, *reply[:own], marker]
        found.append(
            Laid(ids, range(kept + 3, kept + 3 + own), kept + own < len(given) + len(reply))
        )
    return found
