"""Finds MultiWOZ's files in an archive or a folder. Archives are read in place, never unpacked."""

import hashlib
import json
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.files import Source, sources_in
from corpora.multiwoz.layouts import check_dialogue, from_frames
from corpora.records import parse_json, read_json, read_records, value_at

SPLITS = ("train", "val", "test")
UNSPLIT = "all"  # for dialogues that came without a word on their split
DATABASE_DOMAINS = ("attraction", "hotel", "restaurant", "train")

_LISTS = {"val": "vallistfile", "test": "testlistfile"}
_WHOLE = {"data", *SPLITS}
_BESIDE = {*_LISTS.values(), "dialog_acts", *(f"{domain}_db" for domain in DATABASE_DOMAINS)}
_FOLDERS = {"train": "train", "dev": "val", "val": "val", "test": "test"}
_LOGS = re.compile(r'\{\s*"[^"]+"\s*:\s*\{\s*"(goal|new_goal|log)"\s*:')
_FRAMES = re.compile(r'"dialogue_id"\s*:\s*"[A-Z]+\d+\.json"')
_KEY_END = re.compile(r'\.json"\s*:\s*(?=\{)')


class CorpusFiles:
    """The parts of one corpus, by standard names such as `data`, `hotel_db` or `test/part`."""

    def __init__(
        self, path: Path, database: Path | None = None, given: Sequence[Source] | None = None
    ) -> None:
        """`given` are the corpus's files, where they are not simply all that `path` holds."""
        self.path = path
        self.sources = _index(sources_in(path) if given is None else given, path)
        if database is None and not self.has_database:
            folder = (path if path.is_dir() else path.parent).resolve()
            folder = folder.parent if folder.name.lower() in _FOLDERS else folder
            beside = (place / "db" for place in (folder, *folder.parents[:2]))
            database = next((p for p in beside if (p / "hotel_db.json").is_file()), None)
        if database is not None:
            found = _index(sources_in(database), database)
            self.sources |= {name: found[name] for name in found if name.endswith("_db")}
        if not self.splits:
            raise InputError(
                "holds no data.json, train.json, val.json or test.json, "
                "and no dialogues of MultiWOZ 2.2",
                path,
            )

    @property
    def has_database(self) -> bool:
        return all(f"{domain}_db" in self.sources for domain in DATABASE_DOMAINS)

    @property
    def splits(self) -> list[str]:
        if "data" in self.sources:
            return list(SPLITS) if self.sources.keys() & _LISTS.values() else [UNSPLIT]
        return [split for split in (*SPLITS, UNSPLIT) if self._parts(split)]

    def dialogues(self, split: str) -> tuple[Source, dict[str, Any]]:
        """One split's dialogues, checked, in the layout of 2.1 and keyed by id without `.json`."""
        if split not in self.splits:
            bare = "data" in self.sources and self.splits == [UNSPLIT]
            hint = "; data.json needs valListFile and testListFile beside it" if bare else ""
            raise InputError(
                f"has no {split} split, only {', '.join(self.splits)}{hint}", self.path
            )
        parts = self._parts(split)
        acts = self.sources.get("dialog_acts")
        annotations = read_json(acts) if acts and any(map(_has_frames, parts)) else None
        found: dict[str, Any] = {}
        for source in parts or [self.sources["data"]]:
            if not parts and split != UNSPLIT:
                pairs = self._listed_in(source, split)
            elif _has_frames(source):
                pairs = [
                    from_frames(record, annotations, str(source), line)
                    for line, record in read_records(source)
                ]
            else:
                pairs = _members(read_json(source), source)
            for key, dialogue in pairs:
                if (name := dialogue_id(key)) in found:
                    raise InputError(f"dialogue {name} is given twice", str(source))
                check_dialogue(name, dialogue, str(source))
                found[name] = dialogue
        return source, found

    def table(self, domain: str) -> list[dict[str, Any]]:
        source = self.sources.get(f"{domain}_db")
        if source is None:
            raise InputError(
                f"has no {domain}_db.json; name the folder that holds it with --db", self.path
            )
        rows = read_json(source)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError("should be a list of database rows", str(source))
        return rows

    def digest(self) -> str:
        """A hash of the contents, the same for an archive and for its unpacked folder."""
        parts = {name: hashlib.sha256(s.read()).hexdigest() for name, s in self.sources.items()}
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, source in self.sources.items():
                archive.writestr(f"{name}.json", source.read())

    def _parts(self, split: str) -> list[Source]:
        return [source for name, source in self.sources.items() if name.partition("/")[0] == split]

    def _listed_in(self, source: Source, split: str) -> list[tuple[str, Any]]:
        listed = {key: name for name in _LISTS for key in self._listed(name)}
        text = source.text()
        # Nine tenths of the official file belong to other splits, so look for these ids first.
        if split != "train" and text[-100:].rstrip().endswith("}"):
            keys = (
                (text[text.rfind('"', 0, end.start()) + 1 : end.start()], end.end())
                for end in _KEY_END.finditer(text)
            )
            places = [(key, at) for key, at in keys if listed.get(key.upper()) == split]
            if len(places) == sum(name == split for name in listed.values()):
                return [(key, value_at(text, at, str(source))[0]) for key, at in places]
        pairs = _members(parse_json(text, str(source)), source)
        return [pair for pair in pairs if listed.get(dialogue_id(pair[0]), "train") == split]

    def _listed(self, split: str) -> list[str]:
        source = self.sources.get(_LISTS[split])
        if source is None:
            raise InputError(f"has data.json but no {split}ListFile to split it by", self.path)
        # Plain text with one id a line, even where the name ends in .json.
        return [dialogue_id(line) for line in source.text().split()]


def dialogue_id(name: str) -> str:
    return name.upper().removesuffix(".JSON")


def holds_dialogues(source: Source) -> bool:
    return source.suffix == ".json" and (bool(_LOGS.match(source.head)) or _has_frames(source))


def _has_frames(source: Source) -> bool:
    return '"frames"' in source.head and bool(_FRAMES.search(source.head))


def _members(raw: Any, source: Source) -> list[tuple[str, Any]]:
    if not isinstance(raw, dict):
        raise InputError("should map dialogue ids to dialogues", str(source))
    return list(raw.items())


def _index(sources: Sequence[Source], path: Path) -> dict[str, Source]:
    stems = [(s.place.stem.lower(), s) for s in sources if s.suffix in (".json", ".txt")]
    named = [(stem, source) for stem, source in stems if stem in _WHOLE | _BESIDE]
    if not any(stem in _WHOLE for stem, _ in named):
        named += [
            (f"{_FOLDERS.get(source.place.parent.name.lower(), UNSPLIT)}/{stem}", source)
            for stem, source in stems
            if holds_dialogues(source)
        ]
    found: dict[str, Source] = {}
    for name, source in named:
        if name in found and found[name].read() != source.read():
            raise InputError(
                f"holds two different files for {name} ({found[name]} and {source}); "
                "name the folder or archive of one version",
                path,
            )
        found[name] = source
    return found
