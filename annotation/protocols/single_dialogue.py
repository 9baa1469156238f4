"""One system's whole conversation is rated on every criterion."""

from collections.abc import Mapping
from typing import Any

from annotation.protocols.answers import reply_key
from annotation.protocols.material import Judged, Material, conversations, wholes
from annotation.protocols.rating import Rating


class SingleDialogue(Rating):
    label = "Rate a whole conversation"
    tasks = (
        "annotators read and rated whole conversations",
        "annotators chatted with a system and then rated the whole conversation",
    )

    def groups(self, texts: Mapping[int, str | None]) -> list[tuple[int, ...]]:
        return [(system,) for system in sorted(texts)]

    def judged(self, material: Material, fewest_turns: int) -> list[Judged]:
        return [Judged(reply_key(1), [shown]) for shown in wholes(material, fewest_turns)]

    def shown(self, material: Material, judged: list[Judged]) -> dict[str, Any]:
        return {
            "conversations": conversations(material),
            "replies": [{"key": one.key, "text": None} for one in judged],
        }
