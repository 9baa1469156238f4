"""Reads JSON and JSON Lines into records that remember their line numbers."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from corpora.errors import InputError
from corpora.files import Source
from corpora.limits import MAX_ITEMS, MAX_NESTING, TOO_MANY_ITEMS
from corpora.names import column_key

Row = dict[str, Any]

SURROGATE = re.compile("[\ud800-\udfff]")
HALF_A_PAIR = "holds half of a surrogate pair, as when an emoji is cut in two"

_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OPENING = re.compile(r'(\[\s*)?\{\s*"')
_ARRAY = re.compile(r'\s*(\{\s*"(?:data|items|records|rows|examples|results)"\s*:\s*)?\[')
_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_VISIBLE = re.compile(r"\S")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_COUNTED_AT = 10_000  # records; a smaller file is not read twice
_TOO_DEEP = f"is nested too deeply; the limit is {MAX_NESTING} levels"


def _without_repeats(pairs: list[tuple[str, Any]]) -> Row:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def is_json(source: Source) -> bool:
    return source.suffix in _SUFFIXES or bool(_OPENING.match(source.head))


def parse_json(text: str, source: str, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _refusal(error, source, line or getattr(error, "lineno", None)) from error


def value_at(text: str, start: int, source: str) -> tuple[Any, int]:
    """The value that begins at `start` within a longer text, and where it ends."""
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None) or text.count("\n", 0, start) + 1
        raise _refusal(error, source, line) from error


def read_json(source: Source) -> Any:
    return parse_json(source.text(), str(source))


def read_records(source: Source, *, each_an_item: bool = False) -> Iterator[tuple[int, Row]]:
    """The objects of a JSON Lines file or a JSON array, each with the line that it starts on."""
    name, whole = str(source), _ARRAY.match(source.head) or _INDENTED.match(source.head)
    found = _elements(source.text(), name) if whole else _lines(source)
    for count, (line, written, record) in enumerate(found):
        if not isinstance(record, dict):
            raise InputError("should be a JSON object", name, line)
        check_value(record, written, name, line)
        if each_an_item and count == _COUNTED_AT:
            _check_count(source)
        yield line, record


def first_record(source: Source) -> Row:
    """The first object with its keys in plain form; empty if the file holds no JSON objects."""
    first = next(read_records(source), None) if is_json(source) else None
    return keyed(first[1], source, first[0]) if first else {}


def keyed(record: Row, source: Source, line: int) -> Row:
    plain = {column_key(key): value for key, value in record.items()}
    if len(plain) < len(record):
        raise InputError("two keys differ only in case or spacing", str(source), line)
    return plain


def check_value(value: Any, written: str, source: str, line: int) -> None:
    """Refuse valid JSON that could not be stored. `written` is its text."""
    if written.count("{") + written.count("[") > MAX_NESTING and _too_deep(value):
        raise InputError(_TOO_DEEP, source, line)
    escaped = "\\" in written and _SURROGATE_ESCAPE.search(written)
    if escaped and SURROGATE.search(json.dumps(value, ensure_ascii=False)):
        raise InputError(HALF_A_PAIR, source, line)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _check_count(source: Source) -> None:
    """Counting lines takes a fraction of the time that it would take to read up to the limit."""
    if sum(line[0] == "{" for line in source.lines()) > MAX_ITEMS:
        raise InputError(TOO_MANY_ITEMS, str(source))


def _lines(source: Source) -> Iterator[tuple[int, str, Any]]:
    name = str(source)
    for number, written in enumerate(source.lines(), 1):
        # Files joined end to end keep their byte order marks.
        if (line := written.removeprefix("\ufeff").rstrip("\r\n")) and not line.isspace():
            yield number, line, parse_json(line, name, number)


def _elements(text: str, source: str) -> Iterator[tuple[int, str, Any]]:
    """One value at a time, from an array or from indented objects that follow each other."""
    array = _ARRAY.match(text)
    position, counted, line = array.end() if array else 0, 0, 1
    while (start := _VISIBLE.search(text, position)) and not (array and start[0] == "]"):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        value, position = value_at(text, counted, source)
        yield line, text[counted:position], value
        if (after := _VISIBLE.search(text, position)) and after[0] == ",":
            position = after.end()
    if array and (not start or text[start.end() :].strip() != ("}" if array[1] else "")):
        parse_json(text, source)  # Names the fault of a file that is cut short or runs on.


def _refusal(error: Exception, source: str, line: int | None) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        cause = f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    else:
        cause = _TOO_DEEP if isinstance(error, RecursionError) else str(error).partition(";")[0]
    return InputError(cause, source, line)
