"""Each reply is rated on every criterion: all of an item's at once, or one system's in a chat."""

from collections.abc import Mapping
from typing import Any

from annotation.protocols.answers import reply_key
from annotation.protocols.material import Judged, Material, Shown, conversations
from annotation.protocols.rating import Rating


class SingleTurn(Rating):
    label = "Rate each reply"
    tasks = (
        "annotators read a dialogue context and rated each reply to it",
        "annotators chatted with a system and rated each of its replies",
    )

    def groups(self, texts: Mapping[int, str | None]) -> list[tuple[int, ...]]:
        return [(system,) for system in sorted(texts)] if None in texts.values() else [()]

    def judged(self, material: Material, fewest_turns: int) -> list[Judged]:
        stored = [Judged(reply_key(n), [shown]) for n, shown in enumerate(material.shown, 1)]
        return stored + [
            Judged(reply_key(turn.number), [Shown(turn.systems, turn.replies[0])], turn.number)
            for chat in material.chats
            for turn in chat.answered
        ]

    def shown(self, material: Material, judged: list[Judged]) -> dict[str, Any]:
        return {
            "context": conversations(material)[0] if material.chats else material.context,
            "replies": [{"key": key, "text": shown[0].text} for key, shown, _ in judged],
        }
