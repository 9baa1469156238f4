"""Bytes and text from files, gzip files and zip archives. Nothing is unpacked to disk."""

import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from corpora.errors import InputError
from corpora.limits import MAX_ARCHIVE_FILES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, size_text

_HEAD_BYTES = 256 * 1024
_TOO_LARGE = f"unpacks to more than the limit of {size_text(MAX_UNPACKED_BYTES)}"


@dataclass(frozen=True)
class Source:
    """A file on disk, or one member of an archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @cached_property
    def place(self) -> PurePosixPath:
        """Its folders and name, without a final `.gz`."""
        place = PurePosixPath(self.member or self.path.as_posix())
        return place.with_suffix("") if place.suffix.lower() == ".gz" else place

    @property
    def name(self) -> str:
        return self.place.name.lower()

    @property
    def suffix(self) -> str:
        return self.place.suffix.lower()

    @cached_property
    def head(self) -> str:
        """How the text starts, which is enough to tell its format."""
        with self._open() as file:
            return file.read(_HEAD_BYTES).decode("utf-8-sig", "replace").lstrip()

    def read(self) -> bytes:
        with self._open() as file:
            data = file.read(MAX_UNPACKED_BYTES + 1)  # A gzip file may understate its size.
        if len(data) > MAX_UNPACKED_BYTES:
            raise InputError(_TOO_LARGE, str(self))
        return data

    def text(self) -> str:
        data = self.read()
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                "is not UTF-8 text; save the file as UTF-8", str(self), line
            ) from error

    def lines(self) -> Iterator[str]:
        """One at a time, each with its ending."""
        room = MAX_UNPACKED_BYTES
        with self._open() as file:
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            try:
                while line := text.readline(room + 1):
                    if (room := room - len(line)) < 0:
                        raise InputError(_TOO_LARGE, str(self))
                    yield line
            except UnicodeDecodeError:
                self.text()  # It fails too, and names the line.
                raise

    @contextmanager
    def _open(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        with _plain_errors(str(self)), ExitStack() as stack:
            if self.member is None:
                _check_size(self.path)
                file: IO[bytes] = stack.enter_context(self.path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                if archive.getinfo(self.member).flag_bits & 1:
                    raise InputError("is locked with a password", str(self))
                file = stack.enter_context(archive.open(self.member))
            packed = (self.member or self.path.name).lower().endswith(".gz")
            yield gzip.GzipFile(fileobj=file) if packed else file


def read_text(path: Path) -> str:
    return Source(path).text()


def sources_in(path: Path) -> list[Source]:
    """The file itself, or the visible files of an archive or of a folder and its subfolders."""
    if not path.exists():
        raise InputError("cannot be read: no such file or folder", path)
    if path.is_dir():
        files = sorted(file for file in (*path.glob("*"), *path.glob("*/*")) if file.is_file())
        visible = (file for file in files if not _hidden(file.relative_to(path).as_posix()))
        return [source for file in visible for source in sources_in(file)]
    if path.suffix.lower() != ".zip":
        return [Source(path)]
    with _plain_errors(str(path)):
        _check_size(path)
        try:
            with zipfile.ZipFile(path) as archive:
                check_archive(archive, str(path))
                names = sorted(archive.namelist())
        except zipfile.BadZipFile as error:
            raise InputError("is not a zip archive, or is cut short", path) from error
    return [Source(path, name) for name in names if not name.endswith("/") and not _hidden(name)]


def check_archive(archive: zipfile.ZipFile, source: str) -> None:
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_FILES:
        raise InputError(f"holds more files than the limit of {MAX_ARCHIVE_FILES:,}", source)
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(_TOO_LARGE, source)


def _hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(name).parts)


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {size_text(MAX_FILE_BYTES)}", path)
    # A gzip file ends with its unpacked size. Deflate packs at most 1,032 bytes into one, so a
    # higher figure is no size: that file is damaged, and reading it will say so.
    if path.suffix.lower() == ".gz" and size > 4:
        with path.open("rb") as file:
            file.seek(-4, 2)
            if MAX_UNPACKED_BYTES < int.from_bytes(file.read(), "little") <= 1032 * size:
                raise InputError(f"{_TOO_LARGE}, or is cut short", path)


@contextmanager
def _plain_errors(source: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"the archive is damaged or cut short ({error})", source) from error
    except NotImplementedError as error:
        raise InputError("is packed in a way that cannot be read; zip it again", source) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", source) from error


def folder_digest(folder: Path, *patterns: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
