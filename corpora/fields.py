"""Checks the parts of an item: names, texts, contexts and grounding. Faults are ValueErrors."""

import json
import math
import re
from typing import Any

from corpora.items import Message, Speaker
from corpora.limits import MAX_MESSAGES, MAX_NAME, MAX_TEXT
from corpora.records import HALF_A_PAIR, SURROGATE, Row
from corpora.sheets import cell_text

SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("user", "human", "customer", "usr"), "user"),
    **dict.fromkeys(("assistant", "bot", "chatbot", "agent", "ai", "model", "sys"), "assistant"),
    **dict.fromkeys(("gpt", "chatgpt"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}

_LABEL = re.compile(
    r"^[ \t]*(user|human|customer|usr|assistant|bot|chatbot|agent|ai|sys|system)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_UNSPOKEN_PARTS = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_result")
_NUL = "holds a NUL character, which a database cannot store"
_NAN = "holds NaN or Infinity, which JSON does not allow"


def is_plain(value: Any) -> bool:
    """A quick test for text that `read_records` gave. `text_of` says what else is wrong."""
    return type(value) is str and len(value) <= MAX_TEXT and "\0" not in value


def text_of(value: Any, field: str, limit: int = MAX_TEXT) -> str:
    if type(value) is not str:
        if type(value) not in (int, float):
            raise ValueError(f"`{field}` should be text")
        if type(value) is float and not math.isfinite(value):
            raise ValueError(f"`{field}` {_NAN}")
        value = cell_text(value)
    if len(value) > limit:
        raise ValueError(f"`{field}` is longer than the limit of {limit:,} characters")
    if "\0" in value:
        raise ValueError(f"`{field}` {_NUL}")
    if not value.isascii() and SURROGATE.search(value):
        raise ValueError(f"`{field}` {HALF_A_PAIR}")
    return str(value)


def name_of(value: Any, field: str) -> str:
    if not (name := text_of(value, field, MAX_NAME).strip()):
        raise ValueError(f"`{field}` is empty")
    return name


def optional_name(value: Any, field: str) -> str:
    return name_of(value, field) if cell_text(value).strip() else ""


def mapping_of(value: Any, field: str) -> Row:
    if not isinstance(value, dict):
        raise ValueError(f"`{field}` should be a JSON object")
    return value


def storable(value: Any, field: str) -> Row:
    """A JSON object that is kept as it is."""
    if mapping_of(value, field):
        try:
            text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        except ValueError as error:
            raise ValueError(f"`{field}` {_NAN}") from error
        if "\\u0000" in text.replace("\\\\", ""):
            raise ValueError(f"`{field}` {_NUL}")
        if not text.isascii() and SURROGATE.search(text):
            raise ValueError(f"`{field}` {HALF_A_PAIR}")
    return dict(value)


def references_of(value: Any, field: str = "reference") -> tuple[str, ...]:
    texts = value if isinstance(value, list) else [] if value is None else [value]
    return tuple(text_of(text, field) for text in texts if cell_text(text).strip())


def grounding_of(value: Any) -> Row:
    if not value:
        return {}
    grounding = storable({"fact": value} if isinstance(value, str) else value, "grounding")
    for domain, slots in mapping_of(grounding.get("belief", {}), "grounding.belief").items():
        mapping_of(slots, f"grounding.belief.{domain}")
    for domain, count in mapping_of(grounding.get("database", {}), "grounding.database").items():
        if type(count) is not int or count < 0:
            raise ValueError(f"`grounding.database.{domain}` should be a count of rows")
    if isinstance(grounding.get("fact"), str):
        text_of(grounding["fact"], "fact")
    return grounding


def context_of(value: Any, field: str = "context", last: str = "") -> tuple[Message, ...]:
    """Messages, from a list or from a transcript. `last` is one more message from the user."""
    if isinstance(value, str):
        opening, *parts = _LABEL.split(value)
        turns = [("user", opening)] if opening.strip() else []
        turns += zip(parts[::2], parts[1::2], strict=True)
        value = [{"role": role, "content": content.strip()} for role, content in turns]
    if not isinstance(value, list):
        raise ValueError(f"`{field}` should be a list of messages")
    if last:
        value = [*value, last]
    if len(value) > MAX_MESSAGES:
        raise ValueError(f"`{field}` has more messages than the limit of {MAX_MESSAGES:,}")
    messages = []
    for index, entry in enumerate(value):
        if type(entry) is dict and len(entry) == 2:  # Nearly always, and worth the shortcut.
            role, text = entry.get("role"), entry.get("content")
            if role in ("user", "assistant") and is_plain(text):
                messages.append(Message(role, text))  # type: ignore[arg-type]
                continue
        if isinstance(entry, str):  # Bare turns alternate, and the user speaks last.
            entry = {"role": "user" if (len(value) - index) % 2 else "assistant", "content": entry}
        if message := _message(entry, f"{field}.{index}"):
            messages.append(message)
    return tuple(messages)


def _message(entry: Any, field: str) -> Message | None:
    """None for a tool's call or result, which neither side of the dialogue said."""
    message = {key.strip().lower(): value for key, value in mapping_of(entry, field).items()}
    role = str(first_of(message, "role", "from", "speaker")).strip().lower()
    content = first_of(message, "content", "value", "text", "utterance", "parts")
    calls = message.get("tool_calls") or message.get("function_call")
    if role in ("tool", "function", "function_call", "observation") or (calls and not content):
        return None
    if role not in SPEAKERS:
        raise ValueError(f"`{field}.role` should be user, assistant or system")
    if isinstance(content, list):
        texts = [text for part in content if (text := _part(part, field)) is not None]
        if content and not texts:
            return None
        content = "\n".join(texts)
    masked = message.get("delexicalised")
    return Message(
        SPEAKERS[role],
        text_of(content, f"{field}.content"),
        None if masked is None else text_of(masked, f"{field}.delexicalised"),
    )


def _part(part: Any, field: str) -> str | None:
    if not isinstance(part, dict):
        return text_of(part, f"{field}.content")
    if part.get("type") in _UNSPOKEN_PARTS:
        return None
    if (text := first_of(part, "text", "refusal")) is None:
        kind = str(part.get("type", "unknown"))[:40]
        raise ValueError(f"`{field}` has a part of type {kind!r}; annotators are shown only text")
    return text_of(text, f"{field}.content")


def first_of(record: Row, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)
