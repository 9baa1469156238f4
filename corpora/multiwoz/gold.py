"""What a MultiWOZ split says should have happened: goals, states, bookings and references."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.grounding import Belief
from corpora.multiwoz.database import Database, StandardDatabase, slot_name
from corpora.multiwoz.delexicalise import replace
from corpora.multiwoz.reader import MultiWOZ, belief_of, spans
from corpora.multiwoz.standard import DOMAINS, kind_of, standardise, with_kinds
from corpora.text import normalise


@dataclass(frozen=True)
class Goal:
    """What the user was told to get in one domain."""

    constraints: dict[str, str]
    requested: frozenset[str]  # kinds of placeholder, such as PHONE
    books: bool


@dataclass(frozen=True)
class GoldTurn:
    reference: str  # standardised
    metadata: dict[str, Any]  # as the corpus has it; most systems bring states of their own

    @cached_property
    def belief(self) -> Belief:
        return belief_of(self.metadata)

    def has_booking(self, domain: str) -> bool:
        return domain in self.metadata and bool(self.metadata[domain]["book"].get("booked"))


@dataclass(frozen=True)
class GoldDialogue:
    goals: dict[str, Goal]
    turns: list[GoldTurn]


@dataclass(frozen=True)
class Gold:
    split: str
    references: str  # how they were delexicalised
    dialogues: dict[str, GoldDialogue]
    database: Database

    @property
    def signature(self) -> str:
        return f"multiwoz:{self.split}|references:{self.references}"

    def item_ids(self, dialogue: str) -> list[str]:
        return [f"{dialogue}-{n + 1}" for n in range(len(self.dialogues[dialogue].turns))]


def read_gold(corpus: MultiWOZ, split: str = "test") -> Gold:
    return _gold(corpus, split, *corpus.files.dialogues(split))


def gold_holding(corpus: MultiWOZ, names: Collection[str], source: Path | None = None) -> Gold:
    """The split that the named dialogues come from."""
    for split in reversed(corpus.files.splits):
        file, dialogues = corpus.files.dialogues(split)
        if not dialogues.keys().isdisjoint(names):
            return _gold(corpus, split, file, dialogues)
    raise InputError("none of its dialogues is in the corpus", source)


def _gold(corpus: MultiWOZ, split: str, source: object, dialogues: dict[str, Any]) -> Gold:
    found = {}
    name = ""
    try:
        annotated = any(turn.get("span_info") for d in dialogues.values() for turn in d["log"])
        listed = {} if annotated else {item.id: item.references[0] for item in corpus.items(split)}
        for name, dialogue in dialogues.items():
            turns = [
                GoldTurn(
                    _reference(turn) if annotated else standardise(listed[f"{name}-{number}"]),
                    turn["metadata"],
                )
                for number, turn in enumerate(dialogue["log"][1::2], 1)
            ]
            found[name] = GoldDialogue(_goals(dialogue.get("goal") or {}), turns)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        subject = f"dialogue {name}" if name else "a dialogue"
        raise InputError(
            f"{subject} is not in the MultiWOZ 2.0 or 2.1 layout: {cause}", str(source)
        ) from error
    database = StandardDatabase(corpus.database.tables)
    return Gold(split, "spans" if annotated else "values", found, database)


def _goals(goal: dict[str, Any]) -> dict[str, Goal]:
    return {
        domain: Goal(
            {slot_name(slot): value.lower() for slot, value in part.get("info", {}).items()},
            frozenset(map(kind_of, part.get("reqt", ()))),
            "book" in part,
        )
        for domain in DOMAINS
        if (part := goal.get(domain))
    }


def _reference(turn: dict[str, Any]) -> str:
    text = normalise(turn["text"])
    found = ((span.find(text), span.slot) for span in spans(turn))
    return with_kinds(replace(text, ((*match.span(), slot) for match, slot in found if match)))
