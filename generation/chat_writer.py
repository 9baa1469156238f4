"""Writes replies with any Hugging Face causal model that has a chat template."""

from collections.abc import Generator, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache

from corpora.errors import InputError
from corpora.items import Item
from generation.decoding import Rules, decode
from generation.hardware import device_name, number_type
from generation.replies import Written, chat_messages
from generation.settings import Decoding, Hardware
from metrics.devices import pick_device, type_name
from metrics.onednn import use_onednn
from metrics.pretrained import hub_revision, load_pretrained

_BATCH_SIZES = {"cpu": 16, "cuda": 64}


class ChatWriter:
    def __init__(self, name: str, instructions: str, hardware: Hardware) -> None:
        self._name, self._instructions = name, instructions
        self.tokenizer = load_pretrained(AutoTokenizer, name)
        if not self.tokenizer.chat_template:
            raise InputError(f"{name} has no chat template; choose an instruction-tuned model")
        device = pick_device(hardware.device)
        dtype = number_type(hardware.precision, device, training=False)
        self.network = load_pretrained(AutoModelForCausalLM, name, dtype=dtype).to(device).eval()
        use_onednn(self.network, copy=False)
        self._batch_size = hardware.batch_size or _BATCH_SIZES[device.type]

    def provenance(self, decoding: Decoding) -> dict[str, Any]:
        return decoding.in_effect() | {
            "revision": None if Path(self._name).is_dir() else hub_revision(self._name),
            "hardware": device_name(self.network.device),
            "precision": type_name(self.network.dtype),
        }

    def write(self, items: Sequence[Item], decoding: Decoding, seed: str) -> Generator[Written]:
        prompts = {}
        for index, item in enumerate(items):
            try:
                prompts[index] = self.prompt(item, decoding.max_tokens)
            except InputError as error:
                yield Written(item.id, None, failure=str(error))
        declared = np.hstack(
            [self.network.generation_config.eos_token_id, self.tokenizer.eos_token_id]
        )
        ends = sorted({int(word) for word in declared if word is not None})
        # Long ones first, so that a batch too large for memory is found at once.
        order = sorted(prompts, key=lambda index: -len(prompts[index]))
        keys = [f"{seed}/{item.id}" for item in items]
        batch, rules = partial(_Padded, self.network, prompts), Rules(decoding, 1.0, ends, ends)
        for index, words, cut_short in decode(batch, self._batch_size, keys, order, rules):
            text = self.tokenizer.decode(words, skip_special_tokens=True)
            yield Written(items[index].id, text.strip(), cut_short)

    def prompt(self, item: Item, max_tokens: int) -> list[int]:
        """The oldest turns go, two at a time, until the reply fits the model's positions."""
        messages = chat_messages(item, self._instructions)
        positions = getattr(self.network.config.get_text_config(), "max_position_embeddings", None)
        first = int(bool(messages) and messages[0]["role"] == "system")
        while messages:
            try:
                words: list[int] = self.tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, return_dict=False
                )
            except TemplateError as error:
                raise InputError(f"the chat template of {self._name} says: {error}") from error
            if not positions or len(words) + max_tokens <= positions:
                return words
            if len(messages) <= first + 2:
                raise InputError(f"the last turn and a reply pass the model's {positions} tokens")
            del messages[first : first + 2]
        raise InputError("there is no context to reply to")


class _Padded:
    """Prompts padded on the left, in the model's own cache. They all start together."""

    def __init__(self, network: Any, prompts: dict[int, list[int]], count: int) -> None:
        self._network, self._prompts, self._count = network, prompts, count
        self._rows, self._real = np.empty(0, np.int64), torch.empty(0)
        self._cache: Any = None
        # The keyword differs between versions of transformers, and a wrong one is ignored.
        known = signature(network.forward).parameters
        self._keyword = "cache" if "cache" in known else "past_key_values"

    def room(self, active: np.ndarray) -> int:
        return 0 if len(active) else self._count

    def start(self, rows: np.ndarray) -> Tensor:
        prompts = [torch.tensor(self._prompts[row]) for row in rows]
        words = torch.nn.utils.rnn.pad_sequence(prompts, True, -1, "left").to(self._network.device)
        self._rows, self._real, self._cache = rows, (words >= 0).long(), None
        return self._forward(words.clamp(min=0))

    def step(self, rows: np.ndarray, words: np.ndarray) -> Tensor:
        device = self._network.device
        if len(rows) < len(self._rows):
            kept = torch.from_numpy(np.isin(self._rows, rows).nonzero()[0]).to(device)
            self._cache.reorder_cache(kept)
            self._rows, self._real = rows, self._real[kept]
        self._real = torch.nn.functional.pad(self._real, (0, 1), value=1)
        return self._forward(torch.from_numpy(words[:, None]).to(device))

    def _forward(self, words: Tensor) -> Tensor:
        output = self._network(
            input_ids=words,
            attention_mask=self._real,
            position_ids=(self._real.cumsum(1) - 1).clamp(min=0)[:, -words.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{self._keyword: self._cache},
        )
        if (cache := next((v for v in output.values() if isinstance(v, Cache)), None)) is None:
            raise InputError("this model keeps no key and value cache; serve it at an endpoint")
        self._cache = cache
        scores: Tensor = output.logits[:, -1].float()
        return scores
