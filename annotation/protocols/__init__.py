"""One file for each way of judging."""

from annotation.models import Study
from annotation.protocols.base import Protocol
from annotation.protocols.pairwise_dialogue import PairwiseDialogue
from annotation.protocols.pairwise_turn import PairwiseTurn
from annotation.protocols.single_dialogue import SingleDialogue
from annotation.protocols.single_turn import SingleTurn

PROTOCOLS: dict[str, Protocol] = {
    "single_turn": SingleTurn(),
    "pairwise_turn": PairwiseTurn(),
    "single_dialogue": SingleDialogue(),
    "pairwise_dialogue": PairwiseDialogue(),
}
PROTOCOL_LABELS = {key: protocol.label for key, protocol in PROTOCOLS.items()}


def protocol_of(study: Study) -> Protocol:
    return PROTOCOLS[study.protocol]
