"""Runs the judge on a Hugging Face chat model. One pass gives the probability of every point."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
from transformers import AutoModelForCausalLM

from corpora.errors import InputError
from metrics.automatic.base import TRUNCATED, Inputs, Row, in_chunks
from metrics.automatic.conversation import Exchange
from metrics.automatic.judge import MAX_CHARACTERS, Form
from metrics.automatic.network import network_for

_MAX_TOKENS = 4096
_CASES_AT_ONCE = {"cpu": 32, "cuda": 1024}
_OPENING = "Rating: "  # The answer is begun for the model, so that its next token is the point.
_SLOT = "\ue000"


class LocalJudge:
    def __init__(self, form: Form, inputs: Inputs, name: str) -> None:
        self._form, self._network = form, network_for(inputs, name, AutoModelForCausalLM)
        self.signature = f"{self._network.signature}|expected"

    def rows(self, cases: Sequence[Exchange]) -> Iterator[dict[Exchange, Row]]:
        network, labels = self._network, self._frame[2]
        for chunk in in_chunks(cases, _CASES_AT_ONCE[network.device.type]):
            prompts, found = [self._prompt(case) for case in chunk], dict[Exchange, Row]()
            for batch in network.batches([ids for ids, _ in prompts]):
                ends, place = torch.unique(batch.mask.sum(1) - 1, return_inverse=True)
                with network.running() as model:
                    # No mask: padding comes last, where no real token looks.
                    scores = model(input_ids=batch.ids, logits_to_keep=ends, use_cache=False).logits
                chances = scores[torch.arange(len(place)), place].float().softmax(1)[:, labels]
                for row, own in zip(batch.rows, chances.tolist(), strict=True):
                    value = self._form.expected(dict(zip(self._form.points, own, strict=True)))
                    found[chunk[row]] = {"value": value, TRUNCATED: prompts[row][1]}
            yield found

    def _prompt(self, case: Exchange) -> tuple[list[int], bool]:
        before, after, _ = self._frame
        config = self._network.config.get_text_config()
        limit = min(getattr(config, "max_position_embeddings", _MAX_TOKENS), _MAX_TOKENS)
        room = min(MAX_CHARACTERS, sum(map(len, case)))
        while True:
            text, cut = self._form.prompt(case, room)
            if len(ids := before + self._network.pieces([text])[text] + after) <= limit:
                return ids, cut
            if not room:
                raise InputError(f"the criterion alone passes the judge's {limit} tokens")
            room = int(room * 0.95 * limit / len(ids))

    @cached_property
    def _frame(self) -> tuple[list[int], list[int], list[int]]:
        """The chat template's tokens before and after the prompt, and each point's token."""
        name, tokenizer = self._network.name, self._network.tokenizer
        if not tokenizer.chat_template:
            raise InputError(f"{name} has no chat template; choose an instruction-tuned model")
        before, _, after = tokenizer.apply_chat_template(
            [{"role": "user", "content": _SLOT}],
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
        ).partition(_SLOT)
        texts = [before, *(after + _OPENING + label for label in self._form.points)]
        opening, *answers = tokenizer(texts, add_special_tokens=False)["input_ids"]
        if any(ids[:-1] != answers[0][:-1] for ids in answers):
            raise InputError(f"{name} does not spell each point of the scale as one token")
        return opening, answers[0][:-1], [ids[-1] for ids in answers]
