"""What corpora share: checked access to a dialogue's JSON, and an item for each system turn."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from corpora.errors import InputError
from corpora.fields import grounding_of, name_of, text_of
from corpora.items import Item, Message, Speaker
from corpora.limits import MAX_MESSAGES, MAX_NAME
from corpora.records import Row

Kind = TypeVar("Kind", str, list[Any], Row)

_KINDS = {str: "text", list: "a list", dict: "a JSON object"}
_SPEAKERS: dict[str, Speaker] = {"user": "user", "system": "assistant"}


@dataclass(frozen=True)
class Turn:
    speaker: Speaker
    text: str
    grounding: Row = field(default_factory=dict)  # what is known once it has been said


def part(record: Any, key: str, kind: type[Kind], *, optional: bool = False) -> Kind:
    """`record[key]`, or a ValueError that says what is wrong with it."""
    if not isinstance(record, dict):
        raise ValueError(f"what holds `{key}` should be a JSON object")
    value = record.get(key)
    if isinstance(value, kind):
        if isinstance(value, str):
            text_of(value, key)
        return value
    if value is None and optional:
        return kind()
    raise ValueError(f"`{key}` should be {_KINDS[kind]}" if key in record else f"it has no {key!r}")


def texts(record: Any, key: str) -> list[str]:
    return [text_of(value, key) for value in part(record, key, list, optional=True)]


def turns_of(dialogue: Any, key: str = "turns") -> list[Any]:
    if len(turns := part(dialogue, key, list)) > MAX_MESSAGES:
        raise ValueError(f"it has more turns than the limit of {MAX_MESSAGES:,}")
    return turns


def spoken(turn: Any) -> tuple[Speaker, str]:
    speaker = _SPEAKERS.get(part(turn, "speaker", str).strip().lower())
    if speaker is None:
        raise ValueError("`speaker` should be user or system")
    return speaker, part(turn, "utterance", str)


def dialogue_name(record: Row) -> str:
    if record.get("dialogue_id") is None:
        raise ValueError("it has no 'dialogue_id'")
    return name_of(text_of(record["dialogue_id"], "dialogue_id", MAX_NAME - 5), "dialogue_id")


@contextmanager
def within(dialogue: object, layout: str, source: str, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        subject = f"dialogue {str(dialogue)[:MAX_NAME]}" if dialogue else "a dialogue"
        raise InputError(f"{subject} is not in the {layout}: {error}", source, line) from error


def items_of(name: str, turns: Iterable[Turn]) -> list[Item]:
    """An item for each system turn that answers something, with that turn as its reference."""
    context: list[Message] = []
    items, number = [], 0
    for turn in turns:
        number += turn.speaker == "assistant"
        if turn.speaker == "assistant" and context and turn.text.strip():
            grounding = grounding_of(turn.grounding)
            items.append(
                Item(f"{name}-{number}", tuple(context), {}, (turn.text,), name, grounding)
            )
        context.append(Message(turn.speaker, turn.text))
    return items
