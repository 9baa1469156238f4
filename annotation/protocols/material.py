"""What a page is made of, whether its replies were stored beforehand or came in a live chat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotation.models import Turn
from corpora.conversations import messages_in, transcript
from corpora.items import Message

Messages = list[dict[str, str]]
Replies = Mapping[int, tuple[int, str]]  # by id: the system's id, and the text


class Shown(NamedTuple):
    """One text on a page."""

    systems: Sequence[int]  # that wrote it
    text: str
    reply: int | None = None


class Judged(NamedTuple):
    """One row of answers: about one text, or about a pair."""

    key: str  # empty for an identical pair, which nobody is asked about
    shown: Sequence[Shown]
    step: int | None = None  # in a chat that is judged turn by turn


@dataclass(frozen=True)
class Chat:
    systems: Sequence[int]
    turns: Sequence[Turn]

    @property
    def answered(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.is_due and turn.replies]

    def messages(self) -> list[Message]:
        said = []
        for turn in self.turns:
            said.append(Message("user", turn.message))
            if turn.is_due and turn.replies:
                said.append(Message("assistant", turn.replies[turn.kept]))
        return said

    def whole(self) -> Shown:
        return Shown(self.systems, transcript(self.messages()))


@dataclass(frozen=True)
class Material:
    context: Messages
    shown: Sequence[Shown] = ()  # by position
    chats: Sequence[Chat] = ()


def stored_texts(order: Sequence[Sequence[int]], replies: Replies) -> list[Shown]:
    shown = []
    for first, *others in order:
        system, text = replies[first]
        shown.append(
            Shown([system, *(replies[pk][0] for pk in others)] if others else [system], text, first)
        )
    return shown


def plain(messages: Sequence[Mapping[str, str]] | Sequence[Message]) -> Messages:
    """Without the form that models read."""
    pairs = (m.as_json() if isinstance(m, Message) else m for m in messages)
    return [{"role": m["role"], "content": m["content"]} for m in pairs]


def opening_of(context: Messages) -> tuple[Messages, str]:
    """In a chat the annotator speaks next, so a last message from the user is only a suggestion."""
    if context and context[-1]["role"] == "user":
        return context[:-1], context[-1]["content"]
    return context, ""


def conversations(material: Material) -> list[Messages]:
    """Each whole conversation on the page, after the item's opening."""
    said = [chat.messages() for chat in material.chats]
    said += [messages_in(shown.text) for shown in material.shown]
    return [material.context + plain(messages) for messages in said]


def wholes(material: Material, fewest_turns: int) -> Sequence[Shown]:
    """The conversations as texts to judge; none while a chat is too short."""
    if any(len(chat.answered) < fewest_turns for chat in material.chats):
        return ()
    return material.shown or [chat.whole() for chat in material.chats]
