"""Names of columns and systems. One name spelled two ways would split a system's ratings."""

import re
import unicodedata
from functools import lru_cache

from corpora.errors import InputError


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    return re.sub(r"[\s\-]+", "_", name.strip().casefold())


class Spellings:
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._first: dict[str, str] = {}

    def check(self, name: str) -> None:
        """Raise ValueError if an earlier name differs only in case, spacing or Unicode form."""
        first = self._first.setdefault(folded(name), name)
        if first != name:
            # An accent typed as one character or as two looks the same unless it is escaped.
            alike = unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", first)
            show = ascii if alike else repr
            raise ValueError(
                f"the {self._kind} {show(name)} is also spelled {show(first)}; "
                "use one spelling, or names that differ more"
            )


@lru_cache(maxsize=4096)  # An items file repeats its systems' names on every line.
def folded(name: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return "".join(c for c in spaced if c.isprintable()).rstrip(". ")


def check_label(name: str, what: str, longest: int = 100) -> None:
    if not 0 < len(name) <= longest or not name.isprintable() or name != name.strip():
        raise InputError(f"{what} should be 1 to {longest} printable characters")
