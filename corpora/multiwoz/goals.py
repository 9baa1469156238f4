"""What each MultiWOZ user was asked to get done, as items for live chat."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from corpora.errors import InputError
from corpora.fields import text_of
from corpora.items import Item


def goal_items(dialogues: Mapping[str, Any], source: str) -> Iterator[Item]:
    for name, dialogue in dialogues.items():
        goal = dialogue.get("goal")
        message = goal.get("message") if isinstance(goal, dict) else None
        if not message:
            raise InputError(
                f"dialogue {name} has no `goal.message`; use MultiWOZ 2.0 or 2.1", source
            )
        try:
            lines = [
                text_of(s, "goal") for s in (message if isinstance(message, list) else [message])
            ]
        except ValueError as error:
            raise InputError(f"in dialogue {name}, {error}", source) from error
        text = "\n".join(re.sub(r"</?span[^>]*>", "", line).strip() for line in lines)
        domains = [
            key for key, wanted in goal.items() if isinstance(wanted, dict) and "info" in wanted
        ]
        grounding = {"goal": text, "domain": min(domains, default="")}
        yield Item(name, (), dialogue=name, grounding=grounding)
