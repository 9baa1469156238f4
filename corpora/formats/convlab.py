"""ConvLab-3's unified format (Zhu et al. 2022)."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from corpora.dialogues import Turn, dialogue_name, items_of, part, spoken, texts, turns_of, within
from corpora.files import Source
from corpora.formats.base import Format, Load, chosen_split, in_order
from corpora.grounding import Belief
from corpora.merging import Found
from corpora.names import folded
from corpora.reading import Description
from corpora.records import Row, parse_json, read_records
from corpora.sheets import cell_text

_SPLIT = re.compile(r'"data_split"\s*:\s*("(?:[^"\\]|\\.)*")')
_NO_DOMAIN = ("", "general", "booking")


class ConvLabFormat(Format):
    key = "convlab"
    label = "ConvLab unified format"
    is_corpus = True

    def claims(self, source: Source) -> bool:
        keys = ('"data_split"', '"turns"', '"utterance"')
        return source.suffix in (".json", ".jsonl") and all(key in source.head for key in keys)

    def accompanies(self, source: Source) -> bool:
        return source.name == "ontology.json"

    def describe(self, sources: Sequence[Source], split: str | None) -> Description:
        return Description(self.key, self.label, splits=self._splits(sources))

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        split = chosen_split(self._splits(sources), load.reading.split, sources[0].path)
        for source in filter(self.claims, sources):
            for line, record in read_records(source):
                with within(record.get("dialogue_id"), self.label, str(source), line):
                    wanted = folded(part(record, "data_split", str)) == split
                    items = items_of(dialogue_name(record), _turns(record)) if wanted else []
                for item in items:
                    yield item, str(source), line

    def _splits(self, sources: Sequence[Source]) -> list[str]:
        found = [
            folded(parse_json(written, str(source)))
            for source in filter(self.claims, sources)
            for written in dict.fromkeys(_SPLIT.findall(source.text()))
        ]
        return in_order(found or ["all"])


def _turns(dialogue: Row) -> Iterator[Turn]:
    services = [domain for domain in texts(dialogue, "domains") if domain not in _NO_DOMAIN]
    belief: Belief = {}
    known: Row = {"domain": services[0] if len(services) == 1 else "", "services": services}
    for turn in turns_of(dialogue):
        speaker, text = spoken(turn)
        if speaker == "assistant":
            results = part(turn, "db_results", dict, optional=True)
            counts = {domain: len(part(results, domain, list)) for domain in results}
            found = {"database": counts} if counts else {}
            yield Turn(speaker, text, known | {"belief": belief} | found)
            continue
        before = belief
        if "state" in turn:
            belief = _belief(part(turn, "state", dict, optional=True))
        acts = _acts(turn)
        named = [domain for domain in belief if belief[domain] != before.get(domain)]
        named += [domain for domain, _, _ in acts if domain not in _NO_DOMAIN]
        if named and known["domain"] not in named:
            known = known | {"domain": named[0]}
        known = known | {"requested": [slot for _, act, slot in acts if act == "request" and slot]}
        if intents := part(turn, "active_intent", dict, optional=True):
            known["intent"] = cell_text(intents.get(known["domain"]))
        yield Turn(speaker, text)


def _belief(state: Row) -> Belief:
    filled = {
        domain: {s: text for s, v in part(state, domain, dict).items() if (text := cell_text(v))}
        for domain in state
    }
    return {domain: slots for domain, slots in filled.items() if slots}


def _acts(turn: Any) -> list[tuple[str, ...]]:
    groups = part(turn, "dialogue_acts", dict, optional=True)
    return [
        tuple(part(act, key, str, optional=True) for key in ("domain", "intent", "slot"))
        for kind in groups
        for act in part(groups, kind, list)
    ]
