"""Schema-Guided Dialogue (Rastogi et al. 2020)."""

from collections.abc import Iterator, Sequence

from corpora.dialogues import Turn, dialogue_name, items_of, part, spoken, texts, turns_of, within
from corpora.files import Source
from corpora.formats.base import Format, Load, chosen_split, in_order
from corpora.frames import FrameState
from corpora.merging import Found
from corpora.reading import Description
from corpora.records import Row, read_records


class SchemaGuidedFormat(Format):
    key = "sgd"
    label = "Schema-Guided Dialogue"
    is_corpus = True

    def claims(self, source: Source) -> bool:
        keys = ('"dialogue_id"', '"turns"', '"frames"')
        return source.suffix in (".json", ".jsonl") and all(key in source.head for key in keys)

    def accompanies(self, source: Source) -> bool:
        return source.name == "schema.json"

    def describe(self, sources: Sequence[Source], split: str | None) -> Description:
        return Description(self.key, self.label, splits=in_order(list(self._splits(sources))))

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        splits = self._splits(sources)
        for source in splits[chosen_split(list(splits), load.reading.split, sources[0].path)]:
            for line, record in read_records(source):
                with within(record.get("dialogue_id"), f"{self.label} layout", str(source), line):
                    items = items_of(dialogue_name(record), _turns(record))
                for item in items:
                    yield item, str(source), line

    def _splits(self, sources: Sequence[Source]) -> dict[str, list[Source]]:
        splits: dict[str, list[Source]] = {}
        for source in filter(self.claims, sources):
            folder = source.place.parent.name.lower()
            split = folder if folder in ("train", "dev", "test") else "all"
            splits.setdefault(split, []).append(source)
        return splits


def _turns(dialogue: Row) -> Iterator[Turn]:
    state, services = FrameState(), texts(dialogue, "services")
    for turn in turns_of(dialogue):
        speaker, text = spoken(turn)
        if speaker == "user":
            state.hear(turn)
            yield Turn(speaker, text)
            continue
        database = {
            part(frame, "service", str): len(part(frame, "service_results", list, optional=True))
            for frame in part(turn, "frames", list, optional=True)
            if part(frame, "service_call", dict, optional=True)
        }
        yield Turn(speaker, text, state.grounding() | {"database": database, "services": services})
