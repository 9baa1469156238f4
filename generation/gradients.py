"""The loss of reply tokens, and its gradient."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from corpora.errors import InputError
from generation.attention import is_fused
from generation.entmax import entmax_loss, has_kernel
from generation.hardware import is_out_of_memory
from generation.layout import Encoded
from generation.model import DialogueModel
from generation.packing import NO_TARGET, Packed, SteadyPacker, pack, size_of
from generation.replay import Replay
from generation.transformer import Transformer

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Gradients:
    """Splits turns into batches, which halve when memory runs out. The sums stay the same."""

    def __init__(
        self, model: DialogueModel, dtype: torch.dtype, dropout: float, batch_size: int
    ) -> None:
        self.batch_size = batch_size
        self.parameters = list(model.network.parameters())
        self._model, self._dropout = model, dropout
        self._transformer = Transformer(model.network, dtype, frozen=False)
        self._sums = [torch.zeros_like(parameter) for parameter in self.parameters]
        for parameter, total in zip(self.parameters, self._sums, strict=True):
            parameter.grad = total
        self._replays = is_fused(
            model.device, dtype, self._transformer.head_width, training=True
        ) and (model.alpha == 1 or has_kernel(model.device, model.alpha))
        self._replay, self._packer = Replay(), SteadyPacker(model.longest)

    def compute(self, rows: Sequence[Encoded]) -> Tensor:
        """The mean loss of a reply token. Its gradient is left on the parameters."""
        return self._within_memory(lambda: self._compute(rows))

    @torch.no_grad()
    def mean_loss(self, rows: Sequence[Encoded]) -> float:
        """Without dropout."""

        def total() -> float:
            batches = (pack(batch, self._model.device) for batch in self._batches(rows))
            return torch.stack([self._loss(batch, 0) for batch in batches]).sum().item()

        return self._within_memory(total) / size_of(rows).outputs

    def _compute(self, rows: Sequence[Encoded]) -> Tensor:
        device = self._model.device
        torch._foreach_zero_(self._sums)
        weight = torch.full((), 1 / size_of(rows).outputs, device=device)
        loss = torch.zeros((), device=device)
        for batch in self._batches(rows):
            if self._replays:
                loss += self._replay(self._add, weight, *self._packer.pack(batch, device))
            else:
                loss += self._add(weight, *pack(batch, device))
        return loss

    def _add(self, weight: Tensor, *batch: Tensor) -> Tensor:
        loss = self._loss(Packed(*batch), self._dropout) * weight
        torch._foreach_add_(self._sums, torch.autograd.grad(loss, self.parameters))
        return loss.detach()

    def _loss(self, batch: Packed, dropout: float) -> Tensor:
        hidden = self._transformer.read(batch, self._model.longest, rate=dropout)
        targets = batch.outputs[1]
        losses = entmax_loss(
            self._transformer.scores(hidden), targets.clamp(min=0), self._model.alpha
        )
        return (losses * (targets != NO_TARGET)).sum()

    def _batches(self, rows: Sequence[Encoded]) -> list[Sequence[Encoded]]:
        count = -(-len(rows) // self.batch_size)
        return [rows[start::count] for start in range(count)]

    def _within_memory(self, work: Callable[[], Result]) -> Result:
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            if self.batch_size == 1:
                raise InputError(
                    "memory ran out on a single turn; choose a smaller model or context"
                )
            self.batch_size = -(-self.batch_size // 2)
            self._replay, self._packer = Replay(), SteadyPacker(self._model.longest)
            logger.warning("memory ran out, so batches now hold %s turns", self.batch_size)
