"""Guesses which column holds what, from the header and the first rows, and says when unsure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from corpora.headings import (
    NAMES,
    plain_name,
    says_detail,
    says_only_detail,
    says_part_of_item,
    says_remark,
    says_reply,
    says_system,
    words,
)
from corpora.reading import Columns
from corpora.tables import parse_number

Sample = Mapping[str, Sequence[str]]  # each column's first cells, in the table's order

_NOT_PROSE = re.compile(r"(?i)true|false|[\d\s.,:/%+TZ-]+|https?://\S+|\[[\d{\"'].*\]|\{.*\}")
_LABEL = re.compile(r"[\w-]+")
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Guess:
    columns: Columns
    kind: Literal["items", "ratings"]
    doubt: str = ""


def guess_columns(sample: Sample, kind: str | None = None) -> Guess:
    """`kind` is what the table is known to hold; without it, that is guessed too."""
    guesser = _Guesser(sample)
    if kind == "ratings" or (kind is None and guesser.holds_ratings()):
        return Guess(guesser.ratings(), "ratings", "; ".join(guesser.doubts))
    return Guess(guesser.items(), "items", "; ".join(guesser.doubts))


class _Guesser:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.filled = {c: [v.strip() for v in cells if v.strip()] for c, cells in sample.items()}
        self.free = {column: plain_name(column) for column in sample}
        self.doubts: list[str] = []

    def holds_ratings(self) -> bool:
        numbers = any(self._numeric(c) for c in self.free if c not in self._named("item"))
        if not (numbers and self._named("system")):
            return False
        if self._named("annotator") and not self._rated_once():
            return True
        contexts = self._named("context") + self._named("message")
        return not (any(map(self._prose, contexts)) and self._named("reply"))

    def ratings(self) -> Columns:
        annotator, system = self._only("annotator"), self._only("system")
        item = self._item(system)
        dialogue = self._take(self._dialogues())
        item = item or self._take(self._named("context") + self._named("message"))
        if not item:
            self.doubts.append("no column is named like an item's id (item, id)")
        if not system:
            self.doubts.append("no column is named like a system's name (system, model)")
        return Columns(item=item, system=system, dialogue=dialogue, annotator=annotator)

    def items(self) -> Columns:
        dialogue = self._take(self._dialogues())
        context, message = self._only("context"), self._only("message")
        if context is None:
            context, message = message, None
        if context is None:
            self.doubts.append("no column is named like a context (context, prompt, question)")
        system, reference, fact = self._only("system"), self._only("reference"), self._only("fact")
        if system and any(len(name) > _LONGEST_NAME for name in self.filled[system]):
            self.doubts.append(f"`{system}` holds long texts, not the names of systems")
        item = self._item(system, context)
        reply, systems = None, []
        if system:
            # Beside a `response`, an `answer` is the right answer.
            named = [c for c in self._named("reply") if self.free[c] not in ("answer", "text")]
            reply = self._only("reply", named or None)
            answers = [c for c in self.free if self.free[c] == "answer"]
            reference = reference or self._take(answers)
            if reply is None:
                self.doubts.append("no column is named like a reply (reply, response, output)")
        else:
            systems = self._systems(context)
            if len(systems) == 1 and systems[0] in self._named("reply"):
                reply, systems = systems[0], []
        return Columns(
            item=item,
            context=context,
            message=message,
            system=system,
            reply=reply,
            reference=reference,
            dialogue=dialogue,
            fact=fact,
            systems=tuple(systems),
        )

    def _systems(self, context: str | None) -> list[str]:
        """The columns of replies, in a table that has no column of systems' names."""
        left = [column for column in self.free if self._may_hold_replies(column)]
        doubtful = {c: why for c in left if (why := self._unlike_replies(c, left, context))}
        self.doubts += [f"`{c}` may not be a system: {why}" for c, why in doubtful.items()]
        if not left and not doubtful:
            self.doubts.append("no column looks like replies")
        return [column for column in left if column not in doubtful]

    def _may_hold_replies(self, column: str) -> bool:
        cells = self.filled[column]
        if not cells or says_remark(column) or says_only_detail(column):
            return False
        if self.free[column] in (*NAMES["item"], *NAMES["annotator"]):
            return False
        if says_detail(column) or column == "column 1":  # Data frames leave their index unnamed.
            return self._prose(column) and not all(map(_LABEL.fullmatch, cells))
        return self._prose(column) or says_reply(column) or says_system(column)

    def _unlike_replies(self, column: str, others: list[str], context: str | None) -> str:
        cells, order = self.filled[column], list(self.sample)
        if re.fullmatch(r"column \d+", column):
            return "its heading is missing"
        if sum(words(other) == words(column) for other in others) > 1:
            return "another column has nearly the same name"
        if column in self._named("reply"):
            return "it could be the reference" if len(others) > 1 else ""
        if not self._prose(column):
            return "it holds numbers or codes" if any(map(self._prose, others)) else ""
        if says_detail(column) or says_part_of_item(column):
            return "its heading could mean something else"
        if says_reply(column):
            return ""
        if sum(map(says_reply, others)) > 1:
            return "the other columns of replies are named alike, and it is not"
        length = median(map(len, cells))
        usual = max(median(map(len, self.filled[other])) for other in others)
        terse = all(map(_LABEL.fullmatch, cells)) and usual > 2 * length
        if terse or (len(cells) >= 4 and len(set(cells)) <= len(cells) / 2 and usual > 2 * length):
            return "it holds short labels"
        if says_system(column):
            return ""
        if len(cells) < 0.8 * max(len(self.filled[other]) for other in others):
            return "many of its cells are empty"
        if context and order.index(column) < order.index(context):
            return "it stands before the context"
        if len(cells) >= 4 and len(set(cells)) <= len(cells) / 2 < self._most_distinct(others):
            return "it repeats a few values"
        return "its texts are much shorter than the others" if usual > 5 * length else ""

    def _item(self, system: str | None, context: str | None = None) -> str | None:
        for column in self._named("item"):
            cells = self.filled[column]
            if self.free[column] != "item":
                if not cells or any(len(cell) > _LONGEST_NAME for cell in cells):
                    continue
                # With a row for each reply, a column that never repeats numbers the rows.
                shared = context and len(set(self.filled[context])) < len(self.sample[context])
                if system and shared and len(set(cells)) == len(self.sample[column]):
                    continue
            return self._take([column])
        return None

    def _dialogues(self) -> list[str]:
        """`dialogue` may head the text of a dialogue, or its id."""
        beside = len(self._named("context")) > 1
        return [
            column
            for column in self._named("dialogue")
            if self.free[column] not in NAMES["context"]
            or (beside and all(len(cell) <= 40 for cell in self.filled[column]))
            or (self._named("message") and not any(" " in cell for cell in self.filled[column]))
        ]

    def _rated_once(self) -> bool:
        """Whether one judge scored every reply, as in the output of an automatic evaluation."""
        return len(set(self.filled[self._named("annotator")[0]])) < 2

    def _most_distinct(self, columns: list[str]) -> int:
        return max(len(set(self.filled[column])) for column in columns)

    def _named(self, role: str) -> list[str]:
        names = NAMES[role]
        found = [column for column, name in self.free.items() if name in names]
        return sorted(found, key=lambda column: names.index(self.free[column]))

    def _only(self, role: str, found: list[str] | None = None) -> str | None:
        found = found or self._named(role)
        found = [column for column in found if self.filled[column]] or found[:1]
        # Our own name for a column settles it, unless the rival could hold a part of the context.
        own = [c for c in found if self.free[c] == role and role in ("reference", "fact", "reply")]
        if len(found) > 1 and len(own) != 1:
            self.doubts.append(f"both `{found[0]}` and `{found[1]}` could be the {role}")
        for rival in found[1:]:
            del self.free[rival]
        return self._take(found)

    def _take(self, found: list[str]) -> str | None:
        if found:
            del self.free[found[0]]
        return found[0] if found else None

    def _numeric(self, column: str) -> bool:
        cells = self.filled[column]
        return 2 * sum(parse_number(cell, True) is not None for cell in cells) > len(cells)

    def _prose(self, column: str) -> bool:
        cells = self.filled[column]
        if column in self._named("context"):
            return bool(cells) and not self._numeric(column)
        codes = (parse_number(c, True) is not None or _NOT_PROSE.fullmatch(c) for c in cells)
        return sum(map(bool, codes)) < 0.8 * len(cells)
