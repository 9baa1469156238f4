"""UniEval (Zhong et al. 2022): a T5 is asked a yes-or-no question about a reply.

The score is P(Yes) / (P(Yes) + P(No)). The five dimensions' questions are the authors' own,
because their checkpoint was trained on them.
"""

import hashlib
import re
from abc import ABC
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import torch
from transformers import AutoModelForSeq2SeqLM

from corpora.errors import InputError
from corpora.items import Item
from metrics.automatic.base import (
    TRUNCATED,
    CombiningScorer,
    Inputs,
    ReplyScorer,
    ReplyValues,
    Row,
    in_chunks,
)
from metrics.automatic.conversation import Exchange, history_of, knowledge_of, share_room
from metrics.automatic.needs import fact_of
from metrics.automatic.network import network_for

QUESTIONS = {
    "naturalness": "Is this a natural response in the dialogue?",
    "coherence": "Is this a coherent response given the dialogue history?",
    "engagingness": (
        "Is this an engaging and informative response according to the dialogue history and fact?"
    ),
    "groundedness": "Is this response consistent with knowledge in the fact?",
    "understandability": "Is this an understandable response in the dialogue?",
}
_MAX_TOKENS = 1024
_CASES_AT_ONCE = {"cpu": 32, "cuda": 2048}
_LABELS = ("response:", "dialogue history:", "fact:")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=\S*\w)|(?<=[\u3002\uff1f\uff01])(?=\w)")


class _YesOrNo(ReplyScorer[Exchange], ABC):
    by_sentence = False  # Then a reply's score is the sum of its sentences'.

    def __init__(self, inputs: Inputs, question: str) -> None:
        super().__init__(inputs)
        name = inputs.options.unieval_model
        try:
            self._network = network_for(inputs, name, AutoModelForSeq2SeqLM)
        except InputError as error:
            hint = "--unieval-model takes any T5 in safetensors, such as google/flan-t5-large"
            raise InputError(f"{error} ({hint})") from error
        self._network.require("a T5", self._network.config.model_type in ("t5", "mt5"))
        self._question = f"question: {question}"
        asked = hashlib.sha256(question.encode()).hexdigest()[:12]
        self.signature = f"unieval|{self._network.signature}|question:{asked}"

    def rows(self, cases: Sequence[Exchange]) -> Iterator[dict[Exchange, Row]]:
        for chunk in in_chunks(cases, _CASES_AT_ONCE[self._network.device.type]):
            parts = {case: self._parts(case) for case in chunk}
            found = self._ask(list(dict.fromkeys(p for own in parts.values() for p in own)))
            yield {
                case: {
                    "value": 100 * sum(found[part][0] for part in own),
                    TRUNCATED: any(found[part][1] for part in own),
                }
                for case, own in parts.items()
            }

    def _parts(self, case: Exchange) -> list[Exchange]:
        if not self.by_sentence:
            return [case]
        return [case._replace(reply=text) for text in _SENTENCE_END.split(case.reply) if text]

    def _ask(self, cases: list[Exchange]) -> dict[Exchange, tuple[float, bool]]:
        network = self._network
        fixed = [self._question, "Yes", "No", *_LABELS]
        tokens = network.pieces([*fixed, *(text for case in cases for text in case)])
        prompts = [self._prompt(case, tokens) for case in cases]
        found = {}
        for batch in network.batches([ids for ids, _ in prompts]):
            start = torch.full_like(batch.ids[:, :1], network.config.decoder_start_token_id)
            with network.running() as model:
                scores = model(
                    batch.ids, batch.mask, decoder_input_ids=start, use_cache=False
                ).logits
            yes, no = (scores[:, 0, tokens[word][0]].float() for word in ("Yes", "No"))
            for row, chance in zip(batch.rows, (yes - no).sigmoid().tolist(), strict=True):
                found[cases[row]] = chance, prompts[row][1]
        return found

    def _prompt(self, case: Exchange, tokens: Mapping[str, list[int]]) -> tuple[list[int], bool]:
        """Too long a history loses its start. A reply or a fact loses its end."""
        end = [self._network.tokenizer.eos_token_id]
        prompt = tokens[self._question][: _MAX_TOKENS // 2] + end
        lengths = [len(tokens[text]) for text in case]
        labels = sum(len(tokens[label]) + 1 for label in _LABELS)
        kept = share_room(_MAX_TOKENS - len(prompt) - labels, *lengths)
        for place, (label, text, size) in enumerate(zip(_LABELS, case, kept, strict=True)):
            if text or not place:
                first = lengths[place] - size if label == "dialogue history:" else 0
                prompt += tokens[label] + tokens[text][first : first + size] + end
        return prompt, kept != lengths


class Dimension(_YesOrNo):
    def __init__(self, inputs: Inputs, dimension: str) -> None:
        super().__init__(inputs, QUESTIONS[dimension])
        self._reads = QUESTIONS[dimension]
        self.by_sentence = dimension == "engagingness"
        self.signature += f"|{dimension}"

    def case(self, item: Item, system: str) -> Exchange:
        return Exchange(
            item.replies[system].strip(),
            history_of(item) if "history" in self._reads else "",
            fact_of(item).strip() if "fact" in self._reads else "",
        )


class OwnCriterion(_YesOrNo):
    """Asks whether a reply deserves the top of one of the rubric's scales."""

    def __init__(self, inputs: Inputs, key: str) -> None:
        criterion = inputs.criterion(key)
        best = criterion.levels[criterion.high]
        question = (
            f'{criterion.label}. {criterion.question} Is this true of the response: "{best}"?'
        )
        super().__init__(inputs, " ".join(question.split()))

    def case(self, item: Item, system: str) -> Exchange:
        return Exchange(item.replies[system].strip(), history_of(item), knowledge_of(item))


class Overall(CombiningScorer):
    signature = "unieval|mean-of"

    def combine(self, parts: Mapping[str, ReplyValues]) -> ReplyValues:
        first = next(iter(parts.values()))
        return {key: fmean(part[key] for part in parts.values()) for key in first}
