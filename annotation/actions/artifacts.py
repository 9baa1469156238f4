"""Registers corpora and checkpoints. Only the command line may pass a path on the server."""

import hashlib
import json
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from annotation.models import Checkpoint, Corpus
from annotation.models.artifacts import Artifact
from corpora.errors import InputError
from corpora.files import folder_digest
from corpora.items import ItemSet
from corpora.items_file import read_items, write_items
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.transcripts import Transcript, read_transcripts
from corpora.names import check_label
from generation.record import read_record

_WEEK = 7 * 24 * 3600


def new_location(kind: str, suffix: str = "") -> tuple[str, Path]:
    """An unused place in the shared folder: its name there, and its path on this machine."""
    location = f"{kind}/{uuid.uuid4().hex}{suffix}"
    path = Path(settings.ARTIFACTS, location)
    path.parent.mkdir(parents=True, exist_ok=True)
    return location, path


def register_corpus(name_or_path: str, database: Path | None, split: str) -> Corpus:
    path = Path(name_or_path)
    known = None if path.exists() else Corpus.objects.filter(name=name_or_path).first()
    files = MultiWOZ(known.path if known else path, database).files
    files.dialogues(split)  # Refuse a missing or broken split before anything is stored.
    digest = files.digest()
    if corpus := Corpus.objects.filter(digest=digest).first():
        return corpus
    location, copy = new_location("corpora", ".zip")
    files.save(copy)
    stem = path.resolve().name.removesuffix(".zip")[:100]
    return Corpus.objects.get_or_create(
        name=f"{stem}-{digest[:8]}", defaults={"digest": digest, "location": location}
    )[0]


def store_items(item_set: ItemSet) -> str:
    """Under their hash, so that the same file makes the same job. Returns the location."""
    draft = new_location("items")[1]
    write_items(item_set, draft)
    stored = draft.replace(draft.with_name(f"{folder_digest(draft.parent, draft.name)}.jsonl"))
    return f"items/{stored.name}"


def stored_items(location: str) -> ItemSet:
    return read_items(Path(settings.ARTIFACTS, location))


def register_transcripts(path: Path) -> str:
    """Stores them under their hash, which it returns."""
    data = "\n\n".join(map("\n".join, read_transcripts(path))).encode()
    digest, draft = hashlib.sha256(data).hexdigest(), new_location("transcripts")[1]
    draft.write_bytes(data)
    draft.replace(draft.with_name(f"{digest}.txt"))
    return digest


def stored_transcripts(digest: str) -> list[Transcript]:
    return read_transcripts(Path(settings.ARTIFACTS, "transcripts", f"{digest}.txt"))


def run_state_file(name: str, recipe: dict[str, Any]) -> Path:
    """Where an unfinished training run is kept. Those that nobody resumed in a week are deleted."""
    folder = new_location("unfinished")[1].parent
    key = hashlib.sha256(json.dumps([name, recipe], sort_keys=True).encode()).hexdigest()
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.name != f"{key}.safetensors" and time.time() - path.stat().st_mtime > _WEEK:
                path.unlink()
    return folder / f"{key}.safetensors"


def register_checkpoint(name_or_path: str) -> Checkpoint:
    if checkpoint := Checkpoint.objects.filter(name=name_or_path).first():
        return checkpoint
    folder = Path(name_or_path).resolve()
    if not folder.is_dir():
        known = ", ".join(Checkpoint.objects.values_list("name", flat=True)) or "none yet"
        raise InputError(f"no checkpoint or folder is named {name_or_path} (checkpoints: {known})")
    read_record(folder)
    if checkpoint := Checkpoint.objects.filter(name=folder.name, digest=_digest(folder)).first():
        return checkpoint
    check_new_name(folder.name)
    location, copy = new_location("checkpoints")
    shutil.copytree(folder, copy)
    return add_checkpoint(folder.name, location)


def check_new_name(name: str, kind: type[Artifact] = Checkpoint) -> None:
    check_label(name, f"a {kind._meta.verbose_name}'s name")
    if kind._default_manager.filter(name=name).exists():
        raise InputError(
            f"a {kind._meta.verbose_name} named {name} already exists; choose another name"
        )


def add_checkpoint(name: str, location: str) -> Checkpoint:
    folder = Path(settings.ARTIFACTS, location)
    return Checkpoint.objects.create(
        name=name,
        location=location,
        digest=_digest(folder),
        record=read_record(folder).model_dump(mode="json"),
    )


def _digest(folder: Path) -> str:
    return folder_digest(folder, "*.safetensors")
