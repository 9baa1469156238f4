"""Systems' replies to a MultiWOZ split, made comparable and set beside the corpus's own.

A file looks like `{"sng0073": [{"response": "…"}, …]}`, with one entry for each system turn. An
entry may also hold the system's `state` and `active_domains`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.files import Source
from corpora.grounding import Belief
from corpora.items import Item, ItemSet, System
from corpora.multiwoz.database import slot_name
from corpora.multiwoz.files import dialogue_id
from corpora.multiwoz.gold import Gold, gold_holding
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.responses import read_responses
from corpora.multiwoz.standard import named_domains, standardise
from corpora.predicted import PREDICTIONS, predicted


@dataclass(frozen=True)
class Turn:
    """What one system did in one turn."""

    response: str  # standardised
    named_domains: tuple[str, ...]
    state: Belief | None = None
    active_domains: Sequence[str] | None = None
    predicted: Mapping[str, Any] | None = None  # all of it, as the system wrote it


@dataclass(frozen=True)
class Predictions:
    gold: Gold
    turns: dict[str, dict[str, Turn]]  # by system, then by item id
    item_set: ItemSet  # with standardised replies and references
    # A prediction file gives dialogues, so one that stops early is the system's doing. Items may
    # be a sample of turns.
    by_dialogue: bool

    @property
    def missing(self) -> dict[str, list[str]]:
        """By system: the split's turns that it leaves out."""
        ids = [name for dialogue in self.gold.dialogues for name in self.gold.item_ids(dialogue)]
        return {s: [name for name in ids if name not in found] for s, found in self.turns.items()}


def turn_of(response: str, prediction: Mapping[str, Any] | None = None) -> Turn:
    """`prediction` is as `read_prediction` gives it."""
    state = (prediction or {}).get("state")
    if state is not None:
        state = {
            domain.lower(): {slot_name(slot): value.lower() for slot, value in slots.items()}
            for domain, slots in state.items()
        }
    domains = (prediction or {}).get("active_domains")
    return Turn(
        standardise(response),
        named_domains(response),
        state,
        None if domains is None else [domain.lower() for domain in domains],
        prediction,
    )


def read_predictions(paths: Sequence[Path], corpus: MultiWOZ) -> Predictions:
    files = {Source(path).place.stem: (path, _dialogues(path)) for path in paths}
    if len(files) < len(paths):
        raise InputError("two prediction files have the same name, which is also the system's")
    path, first = next(iter(files.values()))
    gold = gold_holding(corpus, first, path)
    turns: dict[str, dict[str, Turn]] = {system: {} for system in files}
    for system, (path, dialogues) in files.items():
        for name, given in dialogues.items():
            if name not in gold.dialogues:
                cause = f"is not in the corpus's {gold.split} split"
                raise InputError(f"dialogue {name} {cause}", path)
            if len(given) > (most := len(gold.dialogues[name].turns)):
                cause = f"has {len(given)} responses for its {most} system turns"
                raise InputError(f"dialogue {name} {cause}", path)
            turns[system] |= zip(gold.item_ids(name), given, strict=False)
    items = [_with_turns(item, turns) for item in _gold_items(gold).values()]
    return Predictions(
        gold, turns, ItemSet(items, dict.fromkeys(files, System())), by_dialogue=True
    )


def as_predictions(item_set: ItemSet, corpus: MultiWOZ, source: Path | None = None) -> Predictions:
    """For items whose ids are the corpus's, such as `SNG0073-2`, as `generate` writes them."""
    names = {item.id: dialogue_id(item.id) for item in item_set.items}
    if len(set(names.values())) < len(names):
        raise InputError("two items' ids differ only in case", source)
    gold = gold_holding(corpus, {name.rpartition("-")[0] for name in names.values()}, source)
    known = _gold_items(gold)
    turns: dict[str, dict[str, Turn]] = {system: {} for system in item_set.systems}
    items = []
    for item in item_set.items:
        if (match := known.get(names[item.id])) is None:
            raise InputError(
                f"item {item.id} is no turn of the corpus's {gold.split} split", source
            )
        for system, text in item.replies.items():
            turns[system][match.id] = turn_of(text, predicted(item, system))
        match = replace(match, context=item.context, grounding=dict(item.grounding))
        items.append(replace(_with_turns(match, turns), id=item.id))
    return Predictions(gold, turns, ItemSet(items, item_set.systems), by_dialogue=False)


def _gold_items(gold: Gold) -> dict[str, Item]:
    return {
        item: Item(item, (), {}, (turn.reference,), name)
        for name, dialogue in gold.dialogues.items()
        for item, turn in zip(gold.item_ids(name), dialogue.turns, strict=True)
    }


def _with_turns(item: Item, turns: Mapping[str, Mapping[str, Turn]]) -> Item:
    """Fills in an item that `_gold_items` has just made."""
    item.grounding[PREDICTIONS] = predictions = {}
    for system, found in turns.items():
        if turn := found.get(item.id):
            item.replies[system] = turn.response
            predictions[system] = turn.predicted or {}
    return item


def _dialogues(path: Path) -> dict[str, list[Turn]]:
    found = read_responses(Source(path))
    return {name: [turn_of(*response) for response in given] for name, given in found.items()}
