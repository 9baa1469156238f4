"""Reads a published system's prediction file, leaving its text as the system wrote it."""

import re
from typing import Any

from corpora.errors import InputError
from corpora.fields import text_of
from corpora.files import Source
from corpora.multiwoz.files import dialogue_id
from corpora.predicted import read_prediction
from corpora.records import read_json

Response = tuple[str, dict[str, Any]]  # the text, and what else the system predicted

_OPENING = re.compile(r'\{\s*"[A-Za-z]+\d+(\.json)?"\s*:\s*\[', re.IGNORECASE)


def holds_responses(source: Source) -> bool:
    return source.suffix == ".json" and bool(_OPENING.match(source.head))


def read_responses(source: Source) -> dict[str, list[Response]]:
    """By dialogue id, with an entry for each system turn."""
    raw, path = read_json(source), str(source)
    if not isinstance(raw, dict) or not raw:
        raise InputError('should look like {"sng0073": [{"response": "…"}, …]}', path)
    found = {}
    for name, turns in raw.items():
        if not isinstance(turns, list) or not all(
            isinstance(turn, dict) and isinstance(turn.get("response"), str) for turn in turns
        ):
            raise InputError(f'dialogue {name} should be a list of {{"response": "…"}}', path)
        if dialogue_id(name) in found:
            raise InputError(f"dialogue {name} is given twice, under two spellings", path)
        try:
            found[dialogue_id(name)] = [
                (text_of(turn["response"], "response"), read_prediction(turn)) for turn in turns
            ]
        except ValueError as error:
            raise InputError(f"in dialogue {name}, {error}", path) from error
    return found
