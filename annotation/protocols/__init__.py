"""One file for each way of judging. `corpora.protocols.SHAPES` names them."""

from pkgutil import resolve_name

from annotation.models import Study
from annotation.protocols.base import Protocol
from corpora.protocols import SHAPES

# `single_turn` is the class `SingleTurn` in single_turn.py.
PROTOCOLS: dict[str, Protocol] = {
    name: resolve_name(f"{__name__}.{name}:{name.title().replace('_', '')}")(shape)
    for name, shape in SHAPES.items()
}
PROTOCOL_LABELS = {key: protocol.label for key, protocol in PROTOCOLS.items()}


def protocol_of(study: Study) -> Protocol:
    return PROTOCOLS[study.protocol]
