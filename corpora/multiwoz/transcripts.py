"""Dialogues with no annotation: an utterance a line, the user first, and a blank line between two.

They have no states, but they teach a model the language of the task.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from corpora.errors import InputError
from corpora.files import sources_in
from corpora.items import Item, Message
from corpora.multiwoz.reader import MultiWOZ
from corpora.text import detokenise, normalise

Transcript = list[str]

# Placeholders such as `[hotel_phone]` need a domain, and there is no state to take it from.
_DOMAIN_WORDS = re.compile(
    r"(?<![a-z])(?:(?P<taxi>taxi|cab)|(?P<train>train)"
    r"|(?P<hotel>hotel|guest ?house|lodging|to stay)"
    r"|(?P<restaurant>restaurant|food|dine|eat|table)"
    r"|(?P<attraction>attraction|museum|college|entertainment|places? to go"
    r"|night ?club|theat(?:re|er))"
    r"|(?P<hospital>hospital)|(?P<police>police))s?(?![a-z])"
)


def read_transcripts(path: Path) -> list[Transcript]:
    """From a text file, or the `.txt` files of a folder or an archive."""
    found = []
    for source in sources_in(path):
        if source.suffix != ".txt":
            continue
        lines = enumerate(re.split(r"\r\n?|\n", source.text()), 1)
        for spoken, group in groupby(lines, key=lambda line: bool(line[1].strip())):
            if spoken:
                numbers, utterances = zip(*group, strict=True)
                if len(utterances) % 2:
                    cause = "the dialogue that starts here has an odd number of lines"
                    hint = "give the user and the system a line each in turn"
                    raise InputError(f"{cause}; {hint}", str(source), numbers[0])
                found.append([utterance.strip() for utterance in utterances])
    if not found:
        raise InputError("holds no .txt file with a dialogue", path)
    return found


def unseen(transcripts: Sequence[Transcript], corpus: MultiWOZ) -> list[Transcript]:
    """Without those that open like a dialogue of any split, which could leak the test split.

    MultiWOZ has dialogues that share their first exchanges and then part.
    """
    known = {
        _opening([turn["text"] for turn in dialogue["log"]])
        for split in corpus.files.splits
        for dialogue in corpus.files.dialogues(split)[1].values()
    }
    return [transcript for transcript in transcripts if _opening(transcript) not in known]


def transcript_items(transcripts: Sequence[Transcript], corpus: MultiWOZ) -> list[Item]:
    return [
        item
        for number, transcript in enumerate(transcripts, 1)
        for item in _turns(f"transcript-{number}", transcript, corpus)
    ]


def named_domain(text: str) -> str:
    """The last one that a normalised text names, but a taxi goes between the others' places."""
    named = [str(match.lastgroup) for match in _DOMAIN_WORDS.finditer(text)]
    return "taxi" if "taxi" in named else "".join(named[-1:])


def _turns(name: str, transcript: Transcript, corpus: MultiWOZ) -> Iterator[Item]:
    context: list[Message] = []
    domain = ""
    for index, line in enumerate(transcript):
        text = re.sub(r"[\[\]]", "", line)  # Some copies mark values with brackets.
        plain = normalise(text)
        domain = named_domain(plain) or domain
        masked = corpus.delexicalise(plain, domain)
        if index % 2:
            yield Item(f"{name}-{index // 2 + 1}", tuple(context), {}, (masked,), name)
        context.append(Message("assistant" if index % 2 else "user", detokenise(text), masked))


def _opening(utterances: Sequence[str]) -> str:
    return re.sub(r"[^a-z0-9]", "", "".join(utterances[:4]).lower())
