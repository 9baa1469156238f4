"""Fetches MultiWOZ's official archives, and checks them against pinned hashes."""

import hashlib
from pathlib import Path

import httpx

from corpora.errors import InputError
from corpora.limits import MAX_UPLOAD_BYTES, size_text
from corpora.progress import Progress

_COMMIT = "fe0c8e65cfcd8462bd33c86e35f21addc84ca82b"
OFFICIAL = f"https://raw.githubusercontent.com/budzianowski/multiwoz/{_COMMIT}/data"
# What `git hash-object` gives for each archive at that commit.
BLOB_IDS = {
    "2.0": "4457555aff779b1e8140dca79e59bfed0832877c",
    "2.1": "c30d869f77e86fe2bf19245120e771f28cb32bfa",
}

_SILENCE_SECONDS = 60


def download(version: str, folder: Path, progress: Progress, address: str) -> Path:
    """`address` is the web folder that holds the archive: `OFFICIAL`, or a mirror of it."""
    path = folder / f"MultiWOZ_{version}.zip"
    url = f"{address.rstrip('/')}/{path.name}"
    data = _fetch(url, progress)
    found = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    if found != BLOB_IDS[version]:
        cause = f"is not the official archive: its git blob id is {found}, not {BLOB_IDS[version]}"
        raise InputError(cause, url)
    path.write_bytes(data)
    return path


def _fetch(url: str, progress: Progress) -> bytearray:
    data = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_SILENCE_SECONDS) as response:
            if not response.is_success:
                raise InputError(f"the server answered {response.status_code}", url)
            total = int(response.headers.get("content-length", 0))
            for chunk in response.iter_bytes():
                data += chunk
                if max(total, len(data)) > MAX_UPLOAD_BYTES:
                    raise InputError(f"is above the limit of {size_text(MAX_UPLOAD_BYTES)}", url)
                progress(len(data), total, f"{len(data) / 1024**2:.0f} MiB")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"cannot be fetched ({error}); you can download it yourself and give its path"
        raise InputError(cause, url) from error
    return data
