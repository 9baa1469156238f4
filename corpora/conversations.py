"""A whole conversation as one text, which is how a system's reply holds it.

Each message starts a line with its speaker. Its further lines are indented, so that nothing in a
message can pass for a new speaker.
"""

import re
from collections.abc import Iterable

from corpora.fields import SPEAKERS
from corpora.items import Message

_INDENT = "\n  "
_START = re.compile(rf"^({'|'.join(SPEAKERS)})[ \t]*: ?", re.IGNORECASE | re.MULTILINE)


def transcript(messages: Iterable[Message]) -> str:
    return "\n".join(
        f"{m.role.capitalize()}: " + m.content.replace("\n", _INDENT) for m in messages
    )


def messages_in(text: str) -> list[Message]:
    """Text before the first speaker is the system's, so a plain reply is one turn."""
    opening, *parts = _START.split(text + "\n")
    spoken = [("assistant", opening)] if opening.strip() or not parts else []
    spoken += zip(parts[::2], parts[1::2], strict=True)
    return [
        Message(SPEAKERS[speaker.casefold()], said.removesuffix("\n").replace(_INDENT, "\n"))
        for speaker, said in spoken
    ]
