"""One of two whole conversations is chosen. Live, the annotator has both, side by side."""

from typing import Any

from annotation.protocols.answers import reply_key
from annotation.protocols.comparing import Comparing
from annotation.protocols.material import Judged, Material, conversations, wholes


class PairwiseDialogue(Comparing):
    label = "Choose between two conversations"
    tasks = (
        "annotators read two whole conversations side by side and chose between them",
        "annotators chatted with two systems and then chose between the conversations",
    )

    def judged(self, material: Material, fewest_turns: int) -> list[Judged]:
        pair = wholes(material, fewest_turns)
        return [Judged(reply_key(1), pair)] if pair else []

    def shown(self, material: Material, judged: list[Judged]) -> dict[str, Any]:
        return {
            "conversations": conversations(material),
            "replies": [{"key": pair.key, "text": None} for pair in judged],
        }
