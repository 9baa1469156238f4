"""Files wait here between their preview and their import. Nothing of them is in the database."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.http import Http404

from corpora.config import StudyConfig
from corpora.config_file import read_config
from corpora.errors import InputError
from corpora.limits import MAX_UPLOAD_BYTES, size_text

KEPT_SECONDS = 24 * 3600
_LONGEST_NAME_BYTES = 240


@dataclass(frozen=True)
class Upload:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def files(self) -> list[Path]:
        """All but a `study.toml`, which may come with them."""
        return sorted(path for path in self.folder.iterdir() if path.suffix.lower() != ".toml")

    @property
    def only_file(self) -> Path:
        if len(self.files) != 1:
            raise InputError("choose one file")
        return self.files[0]

    def gathered(self, name: str) -> Path:
        """Move the files into one folder of that name."""
        files, folder = self.files, self.folder / secrets.token_hex(4) / name
        folder.mkdir(parents=True)
        for path in files:
            path.rename(folder / path.name)
        return folder

    def config(self) -> StudyConfig | None:
        found = sorted(set(self.folder.iterdir()) - set(self.files))
        if len(found) > 1:
            raise InputError(f"{found[0].name} and {found[1].name} are both settings; give one")
        return read_config(found[0]) if found else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Errors name the user's files, and not where the server keeps them."""
        try:
            yield
        except InputError as error:
            cause = str(error)
            for folder in (self.folder, settings.ARTIFACTS):
                cause = cause.replace(f"{folder}{os.sep}", "")
            raise InputError(cause) from error

    @contextmanager
    def checking(self) -> Iterator[None]:
        """For the first look: files that cannot be read at all are not kept."""
        try:
            with self.reading():
                self.config()
                yield
        except InputError:
            self.discard()
            raise

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def stage(owner: User, files: Sequence["File[bytes]"]) -> Upload:
    names = [Path(file.name or "").name for file in files]
    if not files:
        raise InputError("choose a file")
    if sum(file.size for file in files) > MAX_UPLOAD_BYTES:
        raise InputError(too_large())
    for name in names:
        if not name.strip(".") or len(name.encode()) > _LONGEST_NAME_BYTES:
            raise InputError("a file's name is empty or too long")
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise InputError(f"two files are named {name}")
    _discard_old()
    upload = Upload(_root() / str(owner.pk) / secrets.token_hex(12))
    upload.folder.mkdir(parents=True)
    for name, file in zip(names, files, strict=True):
        with (upload.folder / name).open("wb") as copy:
            copy.writelines(file.chunks())
    return upload


@contextmanager
def staged_briefly(owner: User, files: Sequence["File[bytes]"]) -> Iterator[Upload]:
    upload = stage(owner, files)
    try:
        with upload.reading():
            yield upload
    finally:
        upload.discard()


def upload_for(owner: User, upload_id: str) -> Upload:
    folder = _root() / str(owner.pk) / upload_id
    if not (
        upload_id.isascii() and upload_id.isalnum() and len(upload_id) < 99 and folder.is_dir()
    ):
        raise Http404("There is no such upload. One is kept until it is imported, or for a day.")
    return Upload(folder)


def too_large() -> str:
    return f"an upload can be at most {size_text(MAX_UPLOAD_BYTES)}"


def _root() -> Path:
    return Path(settings.REJOINDER_HOME, "uploads")


def _discard_old() -> None:
    for folder in _root().glob("*/*"):
        with suppress(FileNotFoundError):  # Another process may be doing the same.
            if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
                Upload(folder).discard()
