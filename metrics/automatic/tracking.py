"""How well a system tracks the user, turn by turn (Rastogi et al. 2020).

Names and values are compared without case, spaces or punctuation.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from corpora.errors import InputError
from corpora.items import Item
from corpora.predicted import predicted
from metrics.automatic.base import Inputs, ReplyScorer, Row, SystemRow, SystemScorer, share

_COMPARED = "case:lower|spaces-and-punctuation:dropped"
_UNSET = {"", "none", "notmentioned"}
_SAME = {"donotcare": "dontcare", "doesntcare": "dontcare", "doesnotcare": "dontcare"}
# MultiWOZ's releases, and the systems trained on them, name these slots differently.
_SLOTS = {"leaveat": "leave", "arriveby": "arrive"} | {
    f"book{slot}": slot for slot in ("day", "people", "stay", "time")
}

Verdict = tuple[float | None]


class _ByTurn(ReplyScorer[Verdict], ABC):
    """Comparing costs less than describing the case would, so the case is the value itself."""

    @abstractmethod
    def value(self, gold: Mapping[str, Any], prediction: Mapping[str, Any]) -> float | None: ...

    def case(self, item: Item, system: str) -> Verdict:
        return (self.value(item.grounding, predicted(item, system)),)

    def rows(self, cases: Sequence[Verdict]) -> Iterator[dict[Verdict, Row]]:
        yield {case: {"value": case[0]} for case in cases}


class Intents(_ByTurn):
    signature = f"active-intent|{_COMPARED}"

    def value(self, gold: Mapping[str, Any], prediction: Mapping[str, Any]) -> float:
        true, given = (_key(str(side["intent"])) or "none" for side in (gold, prediction))
        return 100.0 * (true == given)


class Requests(_ByTurn):
    """A turn in which neither side has a requested slot is not scored."""

    signature = f"requested-slots|f1|{_COMPARED}|empty-turns:skipped"
    undefined = "no slot is requested, in truth or in its predictions"

    def value(self, gold: Mapping[str, Any], prediction: Mapping[str, Any]) -> float | None:
        listed = gold["requested"] if isinstance(gold["requested"], list) else [gold["requested"]]
        true, given = (
            {_slot(str(s)) for s in slots} for slots in (listed, prediction["requested"])
        )
        return share(2 * len(true & given), len(true) + len(given))


class JointGoal(_ByTurn):
    """All slots of all domains must be right, in any of the spellings that the corpus lists."""

    signature = f"joint-goal|all-domains|exact|{_COMPARED}"

    def value(self, gold: Mapping[str, Any], prediction: Mapping[str, Any]) -> float:
        true, given = _state(gold["belief"]), _state(prediction["state"])
        spellings = _state(gold.get("state"))
        right = true.keys() == given.keys() and all(
            given[slot] & (true[slot] | spellings.get(slot, set())) for slot in true
        )
        return 100.0 * right


class ZeroShotCoverage(SystemScorer):
    """Kim et al. (2021): joint goal accuracy, as a share of a fully trained system's."""

    undefined = "the fully trained system gets none of the same turns right"

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._full, self._joint = inputs.options.full_system or "", JointGoal(inputs)
        if not any("state" in predicted(item, self._full) for item in inputs.items):
            raise InputError(f"no system with predicted states is named {self._full}")
        self.signature = f"zero-shot-coverage|of:{self._full}|{JointGoal.signature}"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        shared = [item for item in items if "state" in predicted(item, self._full)]
        own, full = (
            sum(self._joint.value(item.grounding, predicted(item, name)) for item in shared)
            for name in (system, self._full)
        )
        row: Row = {"zero_shot_coverage": share(own, full)}
        return SystemRow(row, len(shared), missing=len(items) - len(shared))


def _state(state: Any) -> dict[tuple[str, str], set[str]]:
    found = {}
    for domain, slots in state.items() if isinstance(state, dict) else ():
        for slot, given in slots.items() if isinstance(slots, dict) else ():
            values = given if isinstance(given, list) else [given]
            if keys := {_key(str(value)) for value in values} - _UNSET:
                found[_key(domain), _slot(slot)] = keys
    return found


@lru_cache(maxsize=4096)
def _slot(name: str) -> str:
    key = _key(name.partition("-")[2] or name)  # MultiWOZ 2.2 writes `hotel-area`.
    return _SLOTS.get(key, key)


@lru_cache(maxsize=2**16)
def _key(text: str) -> str:
    # A point between digits stays, or 1.5 would be 15.
    key = re.sub(r"(?!(?<=\d)\.\d)[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
    return _SAME.get(key, key)
