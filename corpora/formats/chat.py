"""Logs of chat messages, in which the assistant's last message is the reply to be rated."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from corpora.errors import InputError
from corpora.fields import context_of, first_of, grounding_of, name_of, optional_name, references_of
from corpora.files import Source
from corpora.formats.base import Format, Load
from corpora.headings import NAMES, plain_name
from corpora.items import Item, Message
from corpora.merging import Found, made_id, said
from corpora.records import Row, first_record, keyed, read_records

_MESSAGES = ("messages", "conversations", "conversation")


@dataclass(frozen=True)
class _Log:
    source: Source
    line: int
    item: Item  # with no replies, and with the id that the log gave, if any
    model: str
    reply: str | None


class ChatFormat(Format):
    key = "chat"
    label = "Chat messages"

    def claims(self, source: Source) -> bool:
        record = first_record(source)
        messages = first_of(record, *_MESSAGES)
        if not (messages and isinstance(messages, list) and isinstance(messages[0], dict)):
            return False
        # With replies beside them, the messages are a table's context.
        return not any(plain_name(key) in NAMES["reply"] for key in record)

    def read(self, sources: Sequence[Source], load: Load) -> Iterator[Found]:
        logs = [log for source in sources for log in _logs(source)]
        if any(log.reply is not None for log in logs):
            for log in (log for log in logs if log.reply is None):
                cause = "does not end with a message from the assistant, so it has no reply to rate"
                raise InputError(cause, str(log.source), log.line)
        # One model in several files is one model under several settings.
        by_file = len(sources) > 1 and len({log.model for log in logs}) == 1
        systems = [log.source.place.stem if by_file or not log.model else log.model for log in logs]
        groups: dict[str, dict[str, _Log]] = {}
        for name, system, log in zip(_ids(logs, systems), systems, logs, strict=True):
            if (earlier := groups.setdefault(name, {}).setdefault(system, log)) is not log:
                cause = f"item {name} already has a reply from {system}, on line {earlier.line}"
                raise InputError(cause, str(log.source), log.line)
        for name, group in groups.items():
            first = next(iter(group.values()))
            yield _item(name, group, load), str(first.source), first.line


def _logs(source: Source) -> list[_Log]:
    logs = []
    for line, written in read_records(source):
        record = keyed(written, source, line)
        try:
            logs.append(_log(source, line, record))
        except ValueError as error:
            raise InputError(str(error), str(source), line) from error
    return logs


def _log(source: Source, line: int, record: Row) -> _Log:
    if not isinstance(written := first_of(record, *_MESSAGES), list):
        raise ValueError("`messages` should be a list of messages")
    messages = context_of(written, "messages")
    reply = messages[-1].content if messages and messages[-1].role == "assistant" else None
    item = Item(
        id=optional_name(first_of(record, "id", "item", "item_id", "question_id"), "id"),
        context=messages if reply is None else messages[:-1],
        references=references_of(first_of(record, "reference", "references")),
        dialogue=optional_name(first_of(record, "dialogue", "dialogue_id"), "dialogue"),
        grounding=grounding_of(record.get("grounding")),
    )
    model = optional_name(first_of(record, "model", "model_name", "model_id"), "model")
    name_of(model or source.place.stem, "system")
    return _Log(source, line, item, model, reply)


def _ids(logs: list[_Log], systems: list[str]) -> list[str]:
    """The logs' own ids, unless they lack some, or name requests and so join no two systems."""
    own = [log.item.id for log in logs]
    if all(own) and (len(set(own)) < len(own) or len(set(systems)) == 1):
        return own
    seen: Counter[tuple[str, str]] = Counter()
    ids, id_of = [], cache(made_id)  # Each system repeats the context.
    for log, system in zip(logs, systems, strict=True):
        texts = tuple(message.content for message in _spoken(log.item.context))
        seen[key := (id_of(texts, 1), system)] += 1
        ids.append(id_of(texts, seen[key]))
    return ids


def _item(name: str, group: dict[str, _Log], load: Load) -> Item:
    first, *others = group.values()
    item = first.item
    for log in others:
        if log.item.context == first.item.context:
            continue
        if said(_spoken(log.item.context)) != said(_spoken(first.item.context)):
            raise InputError(
                f"item {name} has other messages before its reply than in {first.source}, line "
                f"{first.line}; systems can be compared only on the same context",
                str(log.source),
                log.line,
            )
        if _instructions(log.item.context) != _instructions(first.item.context):
            item = replace(item, context=_spoken(item.context))
            load.gathering.notes.append("System prompts that differ by system are not shown.")
    return replace(
        item,
        id=name,
        replies={system: log.reply for system, log in group.items() if log.reply is not None},
        references=tuple(dict.fromkeys(r for log in group.values() for r in log.item.references)),
    )


def _spoken(context: tuple[Message, ...]) -> tuple[Message, ...]:
    return tuple(message for message in context if message.role != "system")


def _instructions(context: tuple[Message, ...]) -> list[str]:
    return [message.content for message in context if message.role == "system"]
