"""One of two replies is chosen. In a chat, the conversation goes on from the chosen one."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from annotation.models import Study, Turn
from annotation.protocols.answers import reply_key
from annotation.protocols.comparing import Comparing
from annotation.protocols.material import Chat, Judged, Material, Shown, conversations
from corpora.rubric import SIDES


class PairwiseTurn(Comparing):
    label = "Choose between two replies"
    tasks = (
        "annotators read a dialogue context and chose between two replies to it",
        "annotators chatted, and at each turn chose between two systems' replies",
    )

    def judged(self, material: Material, fewest_turns: int) -> list[Judged]:
        if not material.chats:
            return [Judged(reply_key(1), material.shown)]
        return [
            Judged(
                reply_key(turn.number) if turn.replies[0] != turn.replies[1] else "",
                [Shown([pk], text) for pk, text in zip(turn.systems, turn.replies, strict=True)],
                turn.number,
            )
            for turn in material.chats[0].answered
        ]

    def shown(self, material: Material, judged: list[Judged]) -> dict[str, Any]:
        context, asked = material.context, judged
        if material.chats:
            # Only the latest pair is open, and neither reply is in the conversation yet.
            latest = len(material.chats[0].turns)
            asked = [pair for pair in judged if pair.key and pair.step == latest]
            context = conversations(material)[0][: -1 if asked else None]
        return {
            "context": context,
            "sides": [shown.text for pair in asked for shown in pair.shown],
            "replies": [{"key": pair.key, "text": None} for pair in asked],
        }

    def chats(self, order: Sequence[Sequence[int]], turns: Sequence[Turn]) -> list[Chat]:
        return [Chat([ids[0] for ids in order], turns)]

    def kept(self, study: Study, answers: Mapping[str, Any], seed: str) -> int:
        choice = answers.get(study.main_criterion.key)
        return SIDES.index(choice) if choice in SIDES else Random(seed).randrange(2)
