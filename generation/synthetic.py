"""A synthetic corpus as turns to train on, without those that would leak an evaluation split."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from corpora.conversations import messages_in
from corpora.errors import InputError
from corpora.items import Item, ItemSet, Message
from corpora.multiwoz.files import dialogue_id
from corpora.multiwoz.transcripts import named_domain
from corpora.text import normalise
from metrics.automatic.words import words

# In letters and digits. Shorter exchanges, such as thanks and goodbye, recur by chance.
_TELLING_LENGTH = 60

Delexicalise = Callable[[str, str], str]  # of a text, in a domain


def teachers(synthetic: ItemSet, chosen: Sequence[str] = ()) -> list[str]:
    """The systems to learn from: never a reference or a control, unless chosen."""
    if unknown := [name for name in chosen if name not in synthetic.systems]:
        known = ", ".join(synthetic.systems) or "none"
        raise InputError(f"the synthetic corpus has no system {unknown[0]} (systems: {known})")
    models = (name for name, system in synthetic.systems.items() if system.role == "model")
    return list(dict.fromkeys(chosen or models))


def synthetic_turns(
    items: Sequence[Item], systems: Sequence[str], delexicalise: Delexicalise, *, contexts: bool
) -> list[Item]:
    """An item for each of the assistant's messages in the systems' replies.

    With no `systems`, they are the references. With `contexts`, the assistant's messages in a
    context are learnt too, once each, however many items repeat them.
    """
    turns: list[Item] = []
    seen: set[tuple[str, ...]] = set()
    for item in items:
        context = [message for message in item.context if message.role != "system"]
        texts = [item.replies[name] for name in systems if name in item.replies]
        for text in (texts if systems else item.references) or [""]:
            for turn in _turns(item, context, messages_in(text), delexicalise):
                said = (turn.dialogue, *(m.content for m in turn.context), turn.references[0])
                if len(turn.context) >= len(context) or (contexts and said not in seen):
                    turns.append(turn)
                    seen.add(said)
    return turns


def overlapping(turns: Sequence[Item], split: Sequence[Item], known: Sequence[Item]) -> list[str]:
    """The dialogues of `turns` that are named after one of `split`, or that repeat one.

    To repeat is to share the user's first message, or a long exchange. Text that is also in
    `known`, which the real model learns anyway, tells nothing about `split`.
    """
    names = {dialogue_id(name) for item in split for name in (item.id, item.dialogue)}
    secret = _marks(split) - _marks(known)
    found = (
        turn.dialogue
        for turn in turns
        if {dialogue_id(turn.id), dialogue_id(turn.dialogue)} & names or _marks([turn]) & secret
    )
    return list(dict.fromkeys(found))


def _turns(
    item: Item, context: list[Message], reply: list[Message], delexicalise: Delexicalise
) -> Iterator[Item]:
    history: list[Message] = []
    domain = given = str(item.grounding.get("domain") or "")
    for message in (*context, *reply):
        # The item's states describe the end of its context, and no other point.
        grounded = len(history) == len(context)
        plain = normalise(message.content)
        domain = (grounded and given) or named_domain(plain) or domain
        masked = message.delexicalised or normalise(delexicalise(plain, domain))
        if message.role == "assistant" and history and masked:
            grounding = item.grounding if grounded else {}
            yield Item(item.id, tuple(history), {}, (masked,), item.dialogue or item.id, grounding)
        if message.role != "system":
            history.append(replace(message, delexicalised=masked))


def _marks(turns: Iterable[Item]) -> set[tuple[str, str]]:
    """Openings and long exchanges. An answer may be written out or delexicalised."""
    openings, exchanges = set(), set()
    for turn in turns:
        openings.add(next((m.content for m in turn.context if m.role == "user"), ""))
        for asked, answer in pairwise((*turn.context, Message("assistant", turn.references[0]))):
            if (asked.role, answer.role) == ("user", "assistant"):
                forms = {answer.content, answer.delexicalised or answer.content}
                exchanges |= {(asked.content, form) for form in forms}
    long = {(_letters(asked), _letters(answer)) for asked, answer in exchanges}
    long = {mark for mark in long if sum(map(len, mark)) >= _TELLING_LENGTH}
    return long | {(letters, "") for text in openings if (letters := _letters(text))}


def _letters(text: str) -> str:
    return "".join(words(text))
