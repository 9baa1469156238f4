"""Follows the state through turns with frames, as Schema-Guided Dialogue and MultiWOZ 2.2 have."""

from typing import Any

from corpora.dialogues import part, texts
from corpora.records import Row

_NO_INTENT = "NONE"


class FrameState:
    def __init__(self) -> None:
        self.values: dict[str, dict[str, list[str]]] = {}  # each with its accepted spellings
        self._service = ""
        self._intent = _NO_INTENT
        self._intents: dict[str, str] = {}
        self._requested: list[str] = []

    def hear(self, turn: Any) -> None:
        """Take in a user's turn. A service that it does not mention keeps its state."""
        best = (-1, -1, -1)
        before = self._service
        for frame in part(turn, "frames", list):
            service, state = part(frame, "service", str), part(frame, "state", dict, optional=True)
            slots = part(state, "slot_values", dict, optional=True)
            values = {slot: found for slot in slots if (found := texts(slots, slot))}
            intent = part(state, "active_intent", str, optional=True) or _NO_INTENT
            requested = texts(state, "requested_slots")
            news = bool(requested) or values != self.values.get(service, {})
            news |= intent not in (_NO_INTENT, self._intents.get(service))
            self._intents[service] = intent
            # When the user closes one task and opens another, the new one is the active one.
            rank = (intent != _NO_INTENT, news, news != (service == before))
            if rank > best and (any(rank[:2]) or service == before or not before):
                best, self._intent, self._requested = rank, intent, requested
                self._service = service
            self.values = self.values | {service: values}

    def grounding(self) -> Row:
        state = {service: slots for service, slots in self.values.items() if slots}
        return {
            "domain": self._service,
            "belief": {s: {slot: v[0] for slot, v in slots.items()} for s, slots in state.items()},
            "state": state,
            "intent": self._intent,
            "requested": self._requested,
        }
