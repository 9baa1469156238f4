"""The backup file: a zip of a SQLite database, the secret key, and the folders worth keeping."""

import shutil
import struct
import zlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from corpora.errors import InputError

DATABASE, KEY = "db.sqlite3", "secret-key"
FOLDERS = ("artifacts", "locale")

_DENSE = (".safetensors", ".zip")  # Compressing these is slow and gains little.
_BLOCK = 4096  # what even an empty file takes
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, ValueError, struct.error, zlib.error)


def pack(path: Path, database: Path, key: str, home: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.write(database, DATABASE)
        archive.writestr(KEY, key)
        for folder in FOLDERS:
            for file in sorted((home / folder).rglob("*")):
                method = ZIP_STORED if file.suffix in _DENSE else ZIP_DEFLATED
                with suppress(FileNotFoundError):  # A running job's scratch file.
                    if file.is_file():
                        archive.write(file, file.relative_to(home).as_posix(), method)


def unpack(path: Path, folder: Path) -> None:
    """Writes plain files only, within `folder`, and no more than its disk has room for."""
    try:
        with ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename[-1:] != "/"]
            _check(members, shutil.disk_usage(folder).free)
            for member in members:
                target = folder / member.filename
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the size that was checked, and compares the checksum.
                with archive.open(member) as source, target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
    except InputError as error:
        raise InputError(str(error), path) from error
    except _DAMAGE as error:
        raise InputError(f"is damaged, or is not a backup ({error})", path) from error
    except OSError as error:
        raise InputError(f"cannot be unpacked: {error.strerror or error}", path) from error


def _check(members: list[ZipInfo], room: int) -> None:
    if missing := {DATABASE, KEY} - {member.filename for member in members}:
        raise InputError(f"is not a backup: it has no {min(missing)}")
    for member in members:
        if not _belongs(member.filename):
            raise InputError(f"holds {member.filename[:100]!r}, which no backup does")
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError("is encrypted, or compressed in a way that no backup is")
    size = sum(member.file_size + _BLOCK * (1 + member.filename.count("/")) for member in members)
    if size > room:
        raise InputError(f"needs {size / 1e6:,.0f} MB, and the data folder has {room / 1e6:,.0f}")


def _belongs(name: str) -> bool:
    first, *rest = name.split("/")
    if not rest:
        return first in (DATABASE, KEY)
    # Windows reads more into a name than any other system does.
    plain = all(part.strip(". ") and PureWindowsPath(part).name == part for part in rest)
    return first in FOLDERS and plain
