"""Applies metrics to items. Each distinct case is scored once, whichever metrics share it.

Scoring(Inputs(items)).score("rouge_l").systems["greedy"].value
"""

import hashlib
import pkgutil
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from corpora.errors import InputError
from corpora.items import Item
from corpora.progress import Progress, unwatched
from metrics.automatic.base import (
    MEAN,
    TRUNCATED,
    CombiningScorer,
    Inputs,
    Key,
    ReplyScorer,
    ReplyValues,
    Row,
    Scorer,
    SystemRow,
    SystemScorer,
)
from metrics.automatic.registry import Entry, entry_of
from metrics.extras import require_models


class Value(NamedTuple):
    value: float | None
    truncated: bool = False


class SystemScore(BaseModel, frozen=True):
    value: float
    n: int  # replies behind the value, or dialogues
    signature: str
    truncated: int = 0  # replies for which the model read only part of the text
    missing: int = 0  # replies or dialogues that have the input, yet no value


class Scores(NamedTuple):
    replies: ReplyValues  # empty for a metric of systems
    systems: dict[str, SystemScore]
    undefined: dict[str, str]  # why the other systems have no score


class Cache(Protocol):
    """Keeps the rows of model-based metrics, under a digest of the signature and the case."""

    def load(self, keys: Collection[str]) -> Mapping[str, Row]: ...

    def save(self, rows: Mapping[str, Row]) -> None: ...


class Scoring:
    def __init__(self, inputs: Inputs, cache: Cache | None = None) -> None:
        self.inputs, self._cache = inputs, cache
        self._rows: dict[Scorer, dict[Hashable, Any]] = defaultdict(dict)
        self.systems = list(dict.fromkeys(s for item in inputs.items for s in item.replies))

    def score(self, name: str, progress: Progress = unwatched) -> Scores:
        values = {key: v for chunk in self.by_reply(name, progress) for key, v in chunk.items()}
        return self.by_system(name, values, progress)

    def lacking(self, name: str) -> str | None:
        """What the metric needs and does not have. This loads no model."""
        entry = entry_of(name)
        for count, need in enumerate(entry.needs, 1):
            if not need.given(self.inputs):
                return need.missing
            if need.held_by and not self._replies(entry, count):
                return need.missing
        return None if self.systems else "there are no replies"

    def left_out(self, name: str) -> int:
        """How many replies lack something that the metric needs."""
        having = sum(map(len, self._replies(entry_of(name)).values()))
        return sum(len(item.replies) for item in self.inputs.items) - having

    def signature(self, name: str) -> str:
        signature = self._scorer(name).signature
        parts = [self.signature(part) for part in self._parts(name)]
        column = entry_of(name).column
        own = signature if column == "value" else f"{signature}|column:{column}"
        return own + "".join(f"|({part})" for part in parts)

    def by_reply(
        self, name: str, progress: Progress, known: Collection[Key] = ()
    ) -> Iterator[dict[Key, Value]]:
        """The values that are not `known`, in chunks."""
        entry, scorer = entry_of(name), self._scorer(name)
        if isinstance(scorer, CombiningScorer):
            combined = self._combined(name, scorer, progress)
            yield {key: value for key, value in combined.items() if key not in known}
        elif isinstance(scorer, ReplyScorer):
            keys: dict[Hashable, list[Key]] = defaultdict(list)
            for system, items in self._replies(entry).items():
                for item in items:
                    if (item.id, system) not in known:
                        keys[scorer.case(item, system)].append((item.id, system))
            done = 0
            progress(done, len(keys), "")
            for rows in self._rows_for(
                scorer, list(keys), self._cache if entry.needs_model else None
            ):
                yield {
                    key: Value(row[entry.column], bool(row.get(TRUNCATED)))
                    for case, row in rows.items()
                    for key in keys[case]
                }
                progress(done := done + len(rows), len(keys), "")

    def by_system(self, name: str, values: Mapping[Key, Value], progress: Progress) -> Scores:
        """`values` are all that `by_reply` gives."""
        entry, scorer = entry_of(name), self._scorer(name)
        found, undefined = {}, {}
        having = self._replies(entry)
        for number, system in enumerate(self.systems):
            if not (items := having.get(system)):
                lacked = (
                    n
                    for n, _ in enumerate(entry.needs)
                    if system not in self._replies(entry, n + 1)
                )
                undefined[system] = f"of those it replied to, {entry.needs[next(lacked)].missing}"
                continue
            if isinstance(scorer, SystemScorer):
                progress(number, len(self.systems), system)
                score = self._of_system(name, scorer, system, items)
            else:
                score = self._pooled(name, system, items, [values[i.id, system] for i in items])
            if score is None:
                undefined[system] = scorer.undefined
            else:
                found[system] = score
        defined = {
            (item.id, system): given.value
            for item in (self.inputs.items if values else ())
            for system in item.replies
            if (given := values.get((item.id, system))) and given.value is not None
        }
        return Scores(defined, found, undefined)

    def _scorer(self, name: str) -> Scorer:
        entry = entry_of(name)

        def make() -> Scorer:
            if cause := self.lacking(name):
                raise InputError(f"{entry.label} cannot be computed: {cause}")
            by_endpoint = entry.family == "Judge" and self.inputs.options.judge_endpoint
            if entry.needs_model and not by_endpoint:
                require_models(entry.label)
            kind = pkgutil.resolve_name(f"{__package__}.{entry.scorer}")
            scorer: Scorer = kind(self.inputs, *entry.arguments)
            return scorer

        return self.inputs.shared((entry.scorer, entry.arguments), make)

    def _replies(self, entry: Entry, first: int | None = None) -> dict[str, list[Item]]:
        """By system: the items that have what the metric needs, or its `first` few needs."""
        tests = tuple(need.held_by for need in entry.needs[:first] if need.held_by)

        def find() -> dict[str, list[Item]]:
            found = defaultdict(list)
            for item in self.inputs.items:
                for system in item.replies:
                    if all(test(item, system) for test in tests):
                        found[system].append(item)
            return dict(found)

        return self.inputs.shared(tests, find)

    def _parts(self, name: str) -> list[str]:
        """A part that some replies lack the input for is left out for all of them."""
        parts = entry_of(name).parts
        return [part for part in parts if self.left_out(part) <= self.left_out(name)]

    def _combined(self, name: str, scorer: CombiningScorer, progress: Progress) -> dict[Key, Value]:
        keys = [(i.id, s) for s, items in self._replies(entry_of(name)).items() for i in items]
        parts = {
            part: {key: v for chunk in self.by_reply(part, progress) for key, v in chunk.items()}
            for part in self._parts(name)
        }
        whole = [k for k in keys if all(k in p and p[k].value is not None for p in parts.values())]
        combined = scorer.combine(
            {part: {key: found[key].value or 0.0 for key in whole} for part, found in parts.items()}
        )
        return {
            key: Value(
                combined.get(key), any(key in p and p[key].truncated for p in parts.values())
            )
            for key in keys
        }

    def _rows_for(
        self, scorer: ReplyScorer[Any], cases: Sequence[Hashable], cache: Cache | None
    ) -> Iterator[dict[Hashable, Row]]:
        rows = self._rows[scorer]
        digests = {}
        if cache:
            digests = {case: _digest(scorer.signature, case) for case in cases if case not in rows}
            stored = cache.load(digests.values())
            rows |= {case: stored[digest] for case, digest in digests.items() if digest in stored}
        yield {case: rows[case] for case in cases if case in rows}
        if new := [case for case in cases if case not in rows]:
            for chunk in scorer.rows(new):
                rows |= chunk
                if cache:
                    cache.save({digests[case]: row for case, row in chunk.items()})
                yield chunk

    def _pooled(
        self, name: str, system: str, items: list[Item], values: list[Value]
    ) -> SystemScore | None:
        scorer, signature = self._scorer(name), self.signature(name)
        defined = [value for value, _ in values if value is not None]
        value, pooling = fmean(defined) if defined else None, signature + MEAN
        if isinstance(scorer, ReplyScorer):
            column = entry_of(name).column
            value, pooling = scorer.pooled(column, [scorer.case(i, system) for i in items], defined)
            pooling += signature.removeprefix(scorer.signature)
        if value is None:
            return None
        return SystemScore(
            value=value,
            n=len(defined),
            signature=pooling,
            truncated=sum(truncated for _, truncated in values),
            missing=len(values) - len(defined),
        )

    def _of_system(
        self, name: str, scorer: SystemScorer, system: str, items: list[Item]
    ) -> SystemScore | None:
        if system not in self._rows[scorer]:
            self._rows[scorer][system] = scorer.row(system, items)
        found: SystemRow = self._rows[scorer][system]
        if (value := found.row.get(entry_of(name).column)) is None:
            return None
        return SystemScore(
            value=value,
            n=found.n,
            signature=self.signature(name) + found.signature,
            truncated=int(found.row.get(TRUNCATED) or 0),
            missing=found.missing,
        )


def _digest(signature: str, case: Hashable) -> str:
    return hashlib.sha256(ascii((signature, case)).encode()).hexdigest()


def system_means(values: ReplyValues, signature: str) -> dict[str, SystemScore]:
    """For values that were computed elsewhere."""
    by_system = defaultdict(list)
    for (_, system), value in values.items():
        by_system[system].append(value)
    return {
        system: SystemScore(value=fmean(found), n=len(found), signature=signature + MEAN)
        for system, found in sorted(by_system.items())
    }


def spread_over(keys: Iterable[Key], systems: Mapping[str, SystemScore]) -> ReplyValues:
    """A metric of whole systems, as a column of a table that has a row for each reply."""
    return {key: systems[key[1]].value for key in keys if key[1] in systems}
