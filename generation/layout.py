"""The model's input: a word, a token type and a position at each step (the thesis's Figure 1).

word      <bos> <belief> hotel area east <db> hotel seven <usr> any … <sys> i have … <eos>
token     <bos> <belief> <belief> …      <db> <db> …      <usr> …     <sys> <sys> …  <eos>
position  0     1        2 …
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from corpora.errors import InputError
from corpora.grounding import belief_text, database_text
from corpora.items import Item
from corpora.text import normalise
from generation.settings import MAX_REPLY_TOKENS, Context

MARKERS = ("<bos>", "<belief>", "<db>", "<usr>", "<sys>", "<eos>", "<pad>")

Segment = tuple[str, str]  # a marker, and the text after it


class Reads(NamedTuple):
    belief: bool
    database: bool
    utterances: int | None


CONTEXTS: dict[Context, Reads] = {
    "full": Reads(True, True, None),
    "no-belief": Reads(False, True, None),
    "no-database": Reads(True, False, None),
    "last-utterance": Reads(False, False, 1),
    "last-three": Reads(False, False, 3),
}
_WHOLE_DIALOGUE = Reads(False, False, None)


@dataclass(frozen=True)
class Encoded:
    words: np.ndarray
    types: np.ndarray
    targets: np.ndarray  # the word that follows each of the last `len(targets)` words


def segments(item: Item, reads: Reads) -> tuple[list[Segment], list[Segment]]:
    """The states and the history that a model reads."""
    states = [("<bos>", "")]
    if reads.belief:
        states.append(("<belief>", belief_text(item.grounding.get("belief", {}))))
    if reads.database:
        states.append(("<db>", database_text(item.grounding.get("database", {}))))
    return states, [
        ("<usr>" if message.role == "user" else "<sys>", message.delexicalised or message.content)
        for message in item.context[-(reads.utterances or 0) :]
    ]


class Layout:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, context_tokens: int, context: Context
    ) -> None:
        self.tokenizer, self.context_tokens = tokenizer, context_tokens
        self._reads = CONTEXTS[context]
        vocabulary = tokenizer.get_added_vocab()
        self.markers = {marker: vocabulary[marker] for marker in MARKERS}
        self.sys, self.eos = self.markers["<sys>"], self.markers["<eos>"]

    def prompts(self, items: Sequence[Item]) -> list[Encoded]:
        """Everything up to the `<sys>` that opens each reply. The one target is a stand-in."""
        return self._encode(items, [""] * len(items), self._reads)

    def examples(self, items: Sequence[Item]) -> list[Encoded]:
        """The prompts, with each item's reference and `<eos>` as targets."""
        return self._encode(items, [item.references[0] for item in items], self._reads)

    def dialogues(self, items: Sequence[Item]) -> list[Encoded]:
        """With no states, and every word a target. One pass then teaches all of a dialogue."""
        whole = []
        for row in self._encode(items, [item.references[0] for item in items], _WHOLE_DIALOGUE):
            targets = np.append(row.words[1:], row.targets[-1])
            targets[(targets == self.markers["<usr>"]) & (row.types == self.sys)] = self.eos
            whole.append(Encoded(row.words, row.types, targets))
        return whole

    def text(self, words: Sequence[int]) -> str:
        return normalise(str(self.tokenizer.decode(list(words), skip_special_tokens=True)))

    def _encode(self, items: Sequence[Item], replies: Sequence[str], reads: Reads) -> list[Encoded]:
        parts = [segments(item, reads) for item in items]
        # Each turn of a dialogue repeats the whole history before it.
        known = self._tokenise(
            {segment for states, history in parts for segment in states + history}
            | {("<sys>", reply) for reply in replies}
        )
        encoded = []
        for item, (states, history), text in zip(items, parts, replies, strict=True):
            pieces = [known[segment] for segment in states]
            room = self.context_tokens - sum(map(len, pieces)) - 1
            if room < 2:
                raise InputError(
                    f"the states of item {item.id} alone fill the model's {self.context_tokens} "
                    "context tokens; train with a larger --context-tokens"
                )
            reply = known["<sys>", text]
            pieces += [*_newest([known[s] for s in history], room), reply[:MAX_REPLY_TOKENS]]
            types = np.array([piece[0] for piece in pieces]).repeat([len(p) for p in pieces])
            targets = np.append(reply[1:], self.eos)[:MAX_REPLY_TOKENS]
            encoded.append(Encoded(np.concatenate(pieces), types, targets))
        return encoded

    def _tokenise(self, wanted: Iterable[Segment]) -> dict[Segment, np.ndarray]:
        if not (found := list(wanted)):
            return {}
        texts = [f" {normalise(text)}".rstrip() for _, text in found]
        # A user who types "<eos>" has typed five characters, not a marker.
        tokens = self.tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,
        )["input_ids"]
        return {
            segment: np.array([self.markers[segment[0]], *words], np.int32)
            for segment, words in zip(found, tokens, strict=True)
        }


def _newest(history: list[np.ndarray], room: int) -> list[np.ndarray]:
    if history and len(last := history[-1]) > room:  # Too long by itself: keep its end.
        return [np.concatenate([last[:1], last[1 - room :]])]
    start = len(history)
    while start and (room := room - len(history[start - 1])) >= 0:
        start -= 1
    return history[start:]
