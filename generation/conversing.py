"""Two agents converse. Each step writes the next message of every conversation in one batch."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random

from corpora.conversations import transcript
from corpora.errors import InputError
from corpora.items import Item, Message, Speaker
from corpora.limits import MAX_TEXT
from corpora.multiwoz.goals import goal_items
from corpora.multiwoz.reader import MultiWOZ, dialogue_items
from corpora.predicted import PREDICTIONS
from corpora.sampling import sample_items
from generation.replies import Written
from generation.simulation import MAX_CONVERSATIONS, UNOPENED, SelfChat

# Many chat templates insist that the other side speaks first.
_CUE = Message("user", "Start the conversation.")
_OTHER: dict[Speaker, Speaker] = {"user": "assistant", "assistant": "user"}

# Given the step's number and an item for each conversation, the replies by item id.
Write = Callable[[int, Sequence[Item]], Mapping[str, Written]]


@dataclass(frozen=True)
class Side:
    write: Write
    instructions: Callable[[Item], str] = lambda opening: ""


@dataclass
class Conversation:
    opening: Item
    messages: list[Message] = field(default_factory=list)  # those after the opening
    cut_short: int = 0  # messages that reached the limit on tokens
    failure: str = ""

    @property
    def next_speaker(self) -> Speaker:
        spoken = [m.role for m in (*self.opening.context, *self.messages) if m.role != "system"]
        return _OTHER[spoken[-1]] if spoken else "user"

    def reply(self) -> tuple[str, bool]:
        """As an items file holds it, and whether that left out last messages which did not fit."""
        kept = list(self.messages)
        while len(text := transcript(kept)) > MAX_TEXT and len(kept) > 1:
            kept.pop()
        return text[:MAX_TEXT], len(kept) < len(self.messages) or len(text) > MAX_TEXT


def converse(
    openings: Sequence[Item],
    system: Side,
    user: Side,
    turns: int,
    is_over: Callable[[Conversation], bool] | None = None,
) -> list[Conversation]:
    """The system sends `turns` messages, and has the last word.

    With `is_over`, the user answers the last one too, and a conversation may end sooner.
    """
    conversations = [Conversation(opening) for opening in openings]
    going = conversations
    for step in range(2 * turns + (is_over is not None)):
        speaker: Speaker = "assistant" if step % 2 else "user"
        side, view = (system, _system_view) if step % 2 else (user, _user_view)
        due = [c for c in going if c.next_speaker == speaker]
        written = side.write(step, [view(c, side.instructions(c.opening)) for c in due])
        for conversation in due:
            reply = written[conversation.opening.id]
            if reply.text is None:
                conversation.failure = reply.failure or "no reply was written"
            else:
                conversation.messages.append(Message(speaker, reply.text))
                conversation.cut_short += reply.cut_short
        going = [c for c in going if not (c.failure or (is_over and is_over(c)))]
    return conversations


def choose_openings(pool: Sequence[Item], settings: SelfChat) -> list[Item]:
    """From `pool` or the settings' own texts. A one-turn reply or reference has no place here."""
    pool = pool or [
        Item(f"opening-{number}", (Message("user", text),))
        for number, text in enumerate(settings.openings, 1)
    ]
    if not pool:
        return [Item(f"conversation-{n + 1}", ()) for n in range(settings.count or UNOPENED)]
    if settings.count:
        pool = sample_items(pool, settings.count, Random(settings.seed))
    if len(pool) > MAX_CONVERSATIONS:
        raise InputError(f"there are over {MAX_CONVERSATIONS:,} openings; give a count to sample")
    return [replace(item, replies={}, references=(), grounding=_unpredicted(item)) for item in pool]


def corpus_openings(corpus: MultiWOZ, split: str) -> list[Item]:
    """Each dialogue's first message, with the user's goal where the corpus has one."""
    source, dialogues = corpus.files.dialogues(split)
    openings = []
    for name, dialogue in dialogues.items():
        goal = {}
        with suppress(InputError):
            goal = {"goal": next(goal_items({name: dialogue}, str(source))).grounding["goal"]}
        first = islice(dialogue_items(name, dialogue, corpus.delexicalise, corpus.database), 1)
        openings += [replace(item, grounding=item.grounding | goal) for item in first]
    if not openings:
        raise InputError(f"holds no dialogues of the {split} split", str(source))
    return openings


def _system_view(conversation: Conversation, instructions: str) -> Item:
    opening = conversation.opening
    told = [Message("system", instructions)] if instructions else []
    context = (*told, *opening.context, *conversation.messages)
    return Item(opening.id, context, grounding=opening.grounding)


def _user_view(conversation: Conversation, instructions: str) -> Item:
    """With the roles swapped, and with no system prompt or grounding but the user's goal."""
    opening = conversation.opening
    spoken = [
        Message(_OTHER[message.role], message.content)
        for message in (*opening.context, *conversation.messages)
        if message.role != "system"
    ]
    cue = [] if spoken and spoken[0].role == "user" else [_CUE]
    goal = opening.grounding.get("goal")
    context = (Message("system", instructions), *cue, *spoken)
    return Item(opening.id, context, grounding={"Your goal": goal} if goal else {})


def _unpredicted(item: Item) -> dict[str, object]:
    return {key: value for key, value in item.grounding.items() if key != PREDICTIONS}
