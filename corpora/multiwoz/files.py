"""Finds MultiWOZ's files in an archive or a folder. Archives are read in place, never unpacked."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from corpora.errors import InputError
from corpora.files import Source, sources_in
from corpora.records import read_json

SPLITS = ("train", "val", "test")
DATABASE_DOMAINS = ("attraction", "hotel", "restaurant", "train")

_LISTS = {"val": "vallistfile", "test": "testlistfile"}
_WANTED = {"data", *SPLITS, *_LISTS.values(), *(f"{domain}_db" for domain in DATABASE_DOMAINS)}


class CorpusFiles:
    """The parts of one corpus, by their standard names such as `data` or `hotel_db`."""

    def __init__(self, path: Path, database: Path | None = None) -> None:
        self.path = path
        self.sources = _index(path)
        if database is None and "hotel_db" not in self.sources:
            folder = path if path.is_dir() else path.parent
            beside = (folder / "db", folder.resolve().parent / "db")
            database = next((place for place in beside if place.is_dir()), None)
        if database is not None:
            found = _index(database)
            self.sources |= {name: found[name] for name in found if name.endswith("_db")}
        if not self.sources.keys() & {"data", *SPLITS}:
            raise InputError("holds no data.json, train.json, val.json or test.json", path)

    @property
    def splits(self) -> list[str]:
        if "data" in self.sources:
            return list(SPLITS)
        return [split for split in SPLITS if split in self.sources]

    def dialogues(self, split: str) -> tuple[Source, dict[str, Any]]:
        """The raw dialogues of one split, keyed by id without `.json`."""
        if split not in self.splits:
            raise InputError(f"has no {split} split, only {', '.join(self.splits)}", self.path)
        source = self.sources.get(split) or self.sources["data"]
        raw = read_json(source)
        if not isinstance(raw, dict):
            raise InputError("should map dialogue ids to dialogues", str(source))
        dialogues = {dialogue_id(key): value for key, value in raw.items()}
        if split in self.sources:
            return source, dialogues
        listed = {key: name for name in _LISTS for key in self._listed(name)}
        return source, {k: v for k, v in dialogues.items() if listed.get(k, "train") == split}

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
            for source in self.sources.values():
                archive.writestr(source.name, source.read())

    def _listed(self, split: str) -> list[str]:
        source = self.sources.get(_LISTS[split])
        if source is None:
            raise InputError(f"has data.json but no {split}ListFile to split it by", self.path)
        # Plain text with one id a line, even where the name ends in .json.
        return [dialogue_id(line) for line in source.text().split()]


def dialogue_id(name: str) -> str:
    return name.upper().removesuffix(".JSON")


def _index(path: Path) -> dict[str, Source]:
    found: dict[str, Source] = {}
    for source in sources_in(path):
        stem, _, suffix = source.name.rpartition(".")
        if stem not in _WANTED or suffix not in ("json", "txt"):
            continue
        if stem in found and found[stem].read() != source.read():
            raise InputError(
                f"holds two different files for {stem} ({found[stem]} and {source}); "
                "name the folder or archive of one version",
                path,
            )
        found[stem] = source
    return found
