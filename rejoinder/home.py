"""The data folder, and the secret key kept in it."""

import os
import re
import secrets
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

_NETWORKED = re.compile(r"nfs4?|cifs|smb3|afs|ceph|lustre|gpfs|beegfs|vboxsf|fuse\.(ssh|gluster)fs")


def open_home() -> tuple[Path, str]:
    """Make the folder and its key on first use. Only their owner can read either."""
    home = Path(os.environ.get("REJOINDER_HOME") or user_data_path("rejoinder", appauthor=False))
    home = home.expanduser().resolve()
    key = home / "secret-key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "secret-key.lock"):
            if not key.exists() or not key.read_text():
                key.touch(mode=0o600)
                key.write_text(secrets.token_urlsafe(50))
            return home, key.read_text()
    except OSError as error:
        sys.exit(f"Cannot use {home} as the data folder: {error.strerror}. Set REJOINDER_HOME.")


def on_a_network(path: Path, mounts: Path = Path("/proc/self/mounts")) -> bool:
    """Whether Linux says that the path is on a network file system, as on most clusters."""
    lines = mounts.read_text(errors="replace").splitlines() if mounts.exists() else []
    kinds = {Path(line.split()[1].replace("\\040", " ")): line.split()[2] for line in lines}
    kind = next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), "")
    return bool(_NETWORKED.fullmatch(kind))
