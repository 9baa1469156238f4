"""Writes replies with a trained checkpoint. A new prompt takes each finished reply's place."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from corpora.errors import InputError
from corpora.items import Item
from generation.attention import Spans, is_fused
from generation.decoding import Finished, Rules, decode
from generation.hardware import device_name, keeping_freed_memory, number_type, upload
from generation.layout import Encoded
from generation.model import DialogueModel
from generation.packing import pack
from generation.replay import Replay
from generation.replies import Written
from generation.settings import Decoding, Hardware
from generation.transformer import Transformer
from metrics.devices import type_name

_BATCH_SIZES = {"cpu": 64, "cuda": 512}
_SHARE_STARTED_TOGETHER = 8


class CheckpointWriter:
    def __init__(self, model: DialogueModel, hardware: Hardware = Hardware()) -> None:  # noqa: B008
        self.model = model
        dtype = number_type(hardware.precision, model.device, training=False)
        self.transformer = Transformer(model.network, dtype, frozen=True)
        self.batch_size = hardware.batch_size or _BATCH_SIZES[model.device.type]

    def provenance(self, decoding: Decoding) -> dict[str, Any]:
        alpha = {} if decoding.strategy == "greedy" else {"alpha": self.model.alpha}
        where = {"hardware": device_name(self.model.device)}
        return (
            alpha | decoding.in_effect() | where | {"precision": type_name(self.transformer.dtype)}
        )

    def write(self, items: Sequence[Item], decoding: Decoding, seed: str) -> Generator[Written]:
        layout, keys = self.model.layout, [f"{seed}/{item.id}" for item in items]
        for index, words, cut_short in self.decode(layout.prompts(items), decoding, keys):
            yield Written(items[index].id, layout.text(words), cut_short)

    def decode(
        self, prompts: Sequence[Encoded], decoding: Decoding, keys: Sequence[str]
    ) -> Generator[Finished]:
        layout = self.model.layout
        most = self.transformer.config.n_positions - layout.context_tokens
        if decoding.max_tokens > most:
            raise InputError(f"this checkpoint has room for replies of at most {most} tokens")
        rules = Rules(decoding, self.model.alpha, [layout.eos], list(layout.markers.values()))
        slots = partial(_Slots, self.transformer, prompts, layout.sys, decoding.max_tokens)
        with keeping_freed_memory():
            yield from decode(slots, self.batch_size, keys, range(len(prompts)), rules)


class _Slots:
    """A cache with a slot for each active reply, and a spare one for a graph's idle rows."""

    def __init__(
        self,
        transformer: Transformer,
        prompts: Sequence[Encoded],
        reply_type: int,
        max_tokens: int,
        count: int,
    ) -> None:
        self._transformer, self._prompts, self._reply_type = transformer, prompts, reply_type
        self._count, self._device = count, transformer.device
        self._lengths = np.array([len(prompt.words) for prompt in prompts])
        self._slots = np.zeros_like(self._lengths)
        self._free = np.arange(count)
        self._longest = int(self._lengths.max()) + max_tokens
        layers, width = transformer.config.n_layer, transformer.head_width
        places, heads = (count + 1) * self._longest, transformer.heads
        self._replay = None
        if is_fused(self._device, transformer.dtype, width, training=False):
            shape = (layers, 2, places, heads, width)
            self._cache = torch.empty(shape, dtype=transformer.dtype, device=self._device)
            self._replay = Replay()
        else:  # Attention then reads one head at a time, and is fastest in float32.
            shape = (layers, 2, heads, places, width)
            self._cache = torch.empty(shape, device=self._device).transpose(2, 3)

    def room(self, active: np.ndarray) -> int:
        together = -(-self._count // _SHARE_STARTED_TOGETHER)
        if self._count - len(active) < together:
            return 0
        self._free = np.setdiff1d(np.arange(self._count), self._slots[active])
        return min(len(self._free), max(2 * together, 8))

    def start(self, rows: np.ndarray) -> Tensor:
        self._slots[rows] = self._free[: len(rows)]
        batch = pack([self._prompts[row] for row in rows], self._device)
        starts = (self._slots[rows] * self._longest).repeat(self._lengths[rows])
        places = upload(starts, self._device) + batch.tokens[2]

        def remember(layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            self._store(places, layer, keys, values)
            return keys, values

        longest = int(self._lengths[rows].max())
        return self._transformer.scores(self._transformer.read(batch, longest, remember))

    def step(self, rows: np.ndarray, words: np.ndarray) -> Tensor:
        inputs = np.empty((4, self._count if self._replay else len(rows)), np.int64)
        inputs.T[:] = 0, self._reply_type, 0, self._count
        inputs[[0, 2, 3], : len(rows)] = words, self._lengths[rows], self._slots[rows]
        self._lengths[rows] += 1
        given = upload(inputs, self._device)
        hidden = self._replay(self._advance, given) if self._replay else self._advance(given)
        return self._transformer.scores(hidden[: len(rows)])

    def _advance(self, inputs: Tensor) -> Tensor:
        """[4, rows]: words, types, positions and slots."""
        positions, starts = inputs[2], inputs[3] * self._longest
        queries = torch.arange(len(starts) + 1, dtype=torch.int32, device=self._device)
        keys = torch.nn.functional.pad(starts.int(), (0, 1))
        spans = Spans(queries, keys, 1, self._longest, (positions + 1).int())
        return self._transformer.run(inputs[:3], spans, partial(self._store, starts + positions))

    def _store(
        self, places: Tensor, layer: int, keys: Tensor, values: Tensor
    ) -> tuple[Tensor, Tensor]:
        all_keys, all_values = self._cache[layer]
        all_keys[places], all_values[places] = keys.to(all_keys), values.to(all_values)
        return all_keys, all_values
