"""What a system predicted for an item besides its reply.

It is kept in the item's grounding: `{"predictions": {"system name": {"state": …}}}`.
"""

from collections.abc import Mapping
from typing import Any

from corpora.errors import InputError
from corpora.items import Item

PREDICTIONS = "predictions"


def predicted(item: Item, system: str) -> dict[str, Any]:
    given = item.grounding.get(PREDICTIONS) or {}
    try:
        if not isinstance(given, dict) or not isinstance(own := given.get(system, {}), dict):
            raise ValueError(f"`grounding.{PREDICTIONS}` should map each system to a JSON object")
        return read_prediction(own)
    except ValueError as error:
        raise InputError(f"in item {item.id}, {error}") from error


def read_prediction(record: Mapping[str, Any]) -> dict[str, Any]:
    """The known keys that are set, checked. A slot's value becomes one text."""
    found: dict[str, Any] = {}
    if (state := record.get("state")) is not None:
        if not isinstance(state, dict) or not all(isinstance(s, dict) for s in state.values()):
            raise ValueError('`state` should look like {"hotel": {"area": "north"}}')
        found["state"] = {
            domain: {slot: text for slot, value in slots.items() if (text := _value(slot, value))}
            for domain, slots in state.items()
        }
    for key in ("active_domains", "requested"):
        if (names := record.get(key)) is not None:
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise ValueError(f"`{key}` should be a list of names")
            found[key] = names
    for key in ("intent", "span"):
        if (given := record.get(key)) is not None:
            if not isinstance(given, str):
                raise ValueError(f"`{key}` should be text")
            found[key] = given
    return found


def _value(slot: str, value: Any) -> str:
    if isinstance(value, list):  # Schema-Guided files list a value's spellings.
        value = value[0] if value else None
    if value is not None and type(value) not in (str, int, float):
        raise ValueError(f"the value of `{slot}` in `state` should be text")
    return "" if value is None else str(value).strip()
