"""Reads and writes `study.toml`."""

import re
import tomllib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from corpora.config import StudyConfig
from corpora.errors import InputError, first_fault
from corpora.files import read_text


def config_text(config: StudyConfig) -> str:
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True))


def read_config(path: Path) -> StudyConfig:
    text = read_text(path)
    try:
        return StudyConfig.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        line = int(found[0]) if (found := re.search(r"\d+", place)) else text.count("\n") + 1
        raise InputError(f"is not valid TOML: {cause}", path, line) from error
    except ValidationError as error:
        line = _line_of(error.errors()[0]["loc"], text)
        raise InputError(first_fault(error), path, line) from error
    except (ValueError, RecursionError) as error:
        raise InputError("has a number that is too long, or nests too deeply", path) from error


def _line_of(location: tuple[int | str, ...], text: str) -> int:
    """The line by which the file has first set `location`, or else the table around it."""
    lines = text.split("\n")

    def depth(count: int) -> int:
        """How much of `location` the first lines set, less any value that they cut in two."""
        for shorter in range(count, 0, -1):
            with suppress(tomllib.TOMLDecodeError):
                return _depth(tomllib.loads("\n".join(lines[:shorter]) + "\n"), location)
        return 0

    return bisect_left(range(1, len(lines)), depth(len(lines)), key=depth) + 1


def _depth(node: Any, location: tuple[int | str, ...]) -> int:
    for depth, part in enumerate(location):
        try:
            node = node[part]
        except (LookupError, TypeError):
            return depth
    return len(location)
