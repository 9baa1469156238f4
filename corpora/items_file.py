"""Reads and writes items files: the project's own JSON Lines form."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from corpora.conversations import transcript
from corpora.errors import InputError
from corpora.fields import (
    context_of,
    grounding_of,
    is_plain,
    mapping_of,
    name_of,
    optional_name,
    references_of,
    storable,
    text_of,
)
from corpora.files import Source
from corpora.items import Item, ItemSet, Role, System
from corpora.merging import Found, Gathering
from corpora.records import Row, keyed, read_records

KEYS = {"id", "context", "replies", "reference", "references", "dialogue", "grounding", "systems"}


def read_items(path: Path) -> ItemSet:
    """For files that Rejoinder wrote. Users' files go through `corpora.sources.load_items`."""
    gathering = Gathering()
    for found in items_in(Source(path), gathering.declared, need_replies=False):
        gathering.add(*found)
    return gathering.take()


def items_in(source: Source, declared: dict[str, System], *, need_replies: bool) -> Iterator[Found]:
    """What the lines say about their systems goes into `declared`."""
    name, line = str(source), 0
    for line, written in read_records(source, each_an_item=True):
        record = written if written.keys() <= KEYS else keyed(written, source, line)
        try:
            item = _item(record)
            if need_replies and not item.replies:
                raise ValueError(
                    '`replies` is missing or empty; write {"system name": "its reply"}'
                )
            for key, system in _systems(record.get("systems") or {}):
                if declared.setdefault(key, system) != system:
                    raise ValueError(f"`systems` describes {key} differently from an earlier line")
        except ValueError as error:
            raise InputError(str(error), name, line) from error
        yield item, name, line
    if not line:
        raise InputError("holds no items", name)


def write_items(item_set: ItemSet, path: Path) -> None:
    """As JSON Lines. The first line also carries each system's role and provenance."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(item_lines([item_set]))


def item_lines(parts: Iterable[ItemSet]) -> Iterator[str]:
    for number, (item, systems) in enumerate((i, p.systems) for p in parts for i in p.items):
        optional = {
            "dialogue": item.dialogue,
            "grounding": item.grounding,
            "reference": item.references[0] if len(item.references) == 1 else item.references,
            "replies": item.replies,
            "systems": not number and {name: asdict(system) for name, system in systems.items()},
        }
        record = {"id": item.id, "context": [message.as_json() for message in item.context]}
        record |= {key: value for key, value in optional.items() if value}  # type: ignore[misc]
        yield json.dumps(record, ensure_ascii=False) + "\n"


def _item(record: Row) -> Item:
    for key in ("id", "context"):
        if record.get(key) is None:
            raise ValueError(f"`{key}` is missing")
    written = mapping_of(record.get("replies") or {}, "replies")
    replies = {
        _system_name(system): text if is_plain(text) else _reply(text, f"replies.{system}")
        for system, text in written.items()
        if text is not None
    }
    if len(replies) + [*written.values()].count(None) < len(written):
        raise ValueError("two systems' names differ only in spaces")
    return Item(
        id=name_of(record["id"], "id"),
        context=context_of(record["context"]),
        replies=replies,
        references=references_of(record.get("reference", record.get("references"))),
        dialogue=optional_name(record.get("dialogue"), "dialogue"),
        grounding=grounding_of(record.get("grounding")),
    )


@lru_cache(maxsize=1024)
def _system_name(written: str) -> str:
    return name_of(written, "system")


def _reply(value: Any, field: str) -> str:
    """A list of messages is a whole conversation. Bare texts could be several samples."""
    whole = isinstance(value, list) and all(isinstance(message, dict) for message in value)
    return text_of(transcript(context_of(value, field)) if whole else value, field)


def _systems(value: Any) -> Iterator[tuple[str, System]]:
    for name, entry in mapping_of(value, "systems").items():
        role = mapping_of(entry, f"systems.{name}").get("role", "model")
        if role not in get_args(Role):
            raise ValueError(f"`systems.{name}.role` should be model, reference or control")
        provenance = storable(entry.get("provenance", {}), f"systems.{name}.provenance")
        yield name.strip(), System(role, provenance)
