"""Turns MultiWOZ dialogues into items, one for each system turn."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.grounding import Belief
from corpora.items import Item, Message
from corpora.multiwoz.database import Database, slot_name
from corpora.multiwoz.delexicalise import Delexicaliser, Span
from corpora.multiwoz.files import DATABASE_DOMAINS, CorpusFiles
from corpora.text import detokenise, normalise

_UNSET = {"", "not mentioned", "none"}


class MultiWOZ:
    """The official archive, its unpacked folder, or a folder of train, val and test files."""

    def __init__(self, path: Path, database: Path | None = None) -> None:
        self.files = CorpusFiles(path, database)
        self.database = Database({name: self.files.table(name) for name in DATABASE_DOMAINS})

    @cached_property
    def delexicalise(self) -> Delexicaliser:
        return Delexicaliser(self.database)

    def items(self, split: str, *, use_spans: bool = True) -> list[Item]:
        source, dialogues = self.files.dialogues(split)
        items: list[Item] = []
        for name, dialogue in dialogues.items():
            try:
                items += self._turns(name, dialogue["log"], use_spans)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
                raise InputError(
                    f"dialogue {name} is not in the MultiWOZ 2.0 or 2.1 layout: {cause}",
                    str(source),
                ) from error
        if not items:
            raise InputError(f"holds no dialogues of the {split} split", str(source))
        return items

    def _turns(self, name: str, log: list[dict[str, Any]], use_spans: bool) -> Iterator[Item]:
        context: list[Message] = []
        active = ActiveDomain()
        for number, (user, system) in enumerate(zip(log[::2], log[1::2], strict=False), 1):
            belief = belief_of(system["metadata"])
            domain = active.update(belief)
            references = _booking_references(system["metadata"])
            asked, answered = (
                self.delexicalise(
                    normalise(turn["text"]), domain, spans(turn) if use_spans else (), references
                )
                for turn in (user, system)
            )
            context.append(Message("user", detokenise(user["text"]), asked))
            yield Item(
                id=f"{name}-{number}",
                context=tuple(context),
                references=(normalise(answered),),
                dialogue=name,
                grounding={
                    "domain": domain,
                    "belief": belief,
                    "database": self.database.counts(belief),
                },
            )
            context.append(Message("assistant", detokenise(system["text"]), answered))


class ActiveDomain:
    """Follows the domain whose state changed most recently (Nekvinda and Dušek 2021)."""

    def __init__(self) -> None:
        self._belief: Belief = {}
        self._current = ""
        self._waiting: list[str] = []

    def update(self, belief: Belief) -> str:
        changed = [
            domain
            for domain, slots in belief.items()
            if slots.items() - self._belief.get(domain, {}).items()
        ]
        self._belief = belief
        if changed:
            if self._current not in changed:
                self._current = max(changed, key=lambda domain: len(belief[domain]))
            self._waiting = [domain for domain in changed if domain != self._current]
        elif self._waiting:
            self._current = self._waiting.pop(0)
        return self._current


def spans(turn: dict[str, Any]) -> list[Span]:
    tokens = turn["text"].split()
    return [
        Span(
            domain=act.partition("-")[0].lower(),
            slot=slot.lower(),
            value=normalise(value),
            offset=len(normalise(" ".join(tokens[:start]))),
        )
        for act, slot, value, start, _ in turn.get("span_info", ())
    ]


def belief_of(metadata: dict[str, Any]) -> Belief:
    belief = {
        domain: {
            slot_name(slot): value.strip().lower()
            for slot, value in (state["semi"] | state["book"]).items()
            if isinstance(value, str) and value.strip().lower() not in _UNSET
        }
        for domain, state in metadata.items()
    }
    return {domain: slots for domain, slots in belief.items() if slots}


def _booking_references(metadata: dict[str, Any]) -> list[str]:
    return [
        booking["reference"].lower()
        for state in metadata.values()
        for booking in state["book"].get("booked", ())
        if "reference" in booking
    ]
