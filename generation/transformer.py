"""GPT-2's forward pass over packed turns, for training and decoding on either device.

The weights stay in a transformers model, which loads and saves them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import GPT2LMHeadModel

from generation.attention import Spans, attend, dropout
from generation.packing import Packed
from metrics.onednn import has_onednn, laid_out, multiply

Linear = Callable[[Tensor], Tensor]
# Given a layer's number and its new keys and values, returns those to attend to.
Memory = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]

_ALIGNMENT = 64  # A GPU multiplies by a matrix of 50,257 columns several times slower.


class Transformer:
    def __init__(self, network: GPT2LMHeadModel, dtype: torch.dtype, *, frozen: bool) -> None:
        """A frozen one converts the weights once, and does not see later changes to them."""
        self.dtype, self.device, self.config = dtype, network.device, network.config
        self.heads, self.head_width = self.config.n_head, self.config.n_embd // self.config.n_head
        body: Any = network.transformer
        self._body = body
        self._output = network.lm_head.weight
        # GPT-2's scores lie near −100, where bfloat16 moves in steps of a half. Taking one vector
        # from every output embedding brings them near 0, and changes no probability.
        self._centre = self._output.detach().mean(0)
        linear = _frozen_linear if frozen else _linear
        self._layers = [
            [
                linear(part.weight, part.bias, dtype, gelu=part is block.mlp.c_fc)
                for part in (block.attn.c_attn, block.attn.c_proj, block.mlp.c_fc, block.mlp.c_proj)
            ]
            for block in body.h
        ]
        self._head = _frozen_linear(self._centred().T, None, dtype) if frozen else None

    def read(
        self, batch: Packed, longest: int, memory: Memory | None = None, rate: float = 0
    ) -> Tensor:
        """The hidden states of the batch's outputs. No turn has more than `longest` tokens."""
        tokens, outputs = batch.bounds
        last = batch.outputs[0], Spans(outputs, tokens, longest, longest)
        return self.run(batch.tokens, Spans(tokens, tokens, longest, longest), memory, rate, last)

    def run(
        self,
        tokens: Tensor,
        spans: Spans,
        memory: Memory | None,
        rate: float = 0,
        last: tuple[Tensor, Spans] | None = None,
    ) -> Tensor:
        """With `last`, the last layer works on those tokens alone: nothing reads the others."""
        body = self._body
        state = dropout(body.wte(tokens[:2]).sum(0) + body.wpe(tokens[2]), rate)
        for number, (project, merge, expand, contract) in enumerate(self._layers):
            block = body.h[number]
            projected = project(block.ln_1(state).to(self.dtype))
            queries, keys, values = projected.view(len(state), 3, self.heads, -1).unbind(1)
            if memory:
                keys, values = memory(number, keys, values)
            if last and number == len(self._layers) - 1:
                wanted, spans = last
                state, queries = state.index_select(0, wanted), queries.index_select(0, wanted)
            mixed = attend(queries, keys, values, spans, rate).flatten(1)
            state = state + dropout(merge(mixed), rate)
            state = state + dropout(contract(expand(block.ln_2(state).to(self.dtype))), rate)
        hidden: Tensor = body.ln_f(state).to(self.dtype)
        return hidden

    def scores(self, hidden: Tensor) -> Tensor:
        """[rows, width] to [rows, vocabulary], widened with scores of −∞."""
        words = len(self._output)
        if self._head:
            scores = self._head(hidden).float()
            scores[:, words:] = -torch.inf
            return scores
        weight = self._centred()
        absent = weight.new_zeros(len(weight))
        absent[words:].fill_(-torch.inf)
        return functional.linear(hidden, weight, absent)

    def _centred(self) -> Tensor:
        weight = (self._output - self._centre).to(self.dtype)
        return functional.pad(weight, (0, 0, 0, -len(weight) % _ALIGNMENT))


def _linear(weight: Tensor, bias: Tensor, dtype: torch.dtype, *, gelu: bool = False) -> Linear:
    def apply(rows: Tensor) -> Tensor:
        out = torch.addmm(bias.to(dtype), rows, weight.to(dtype))
        return functional.gelu(out, approximate="tanh") if gelu else out

    return apply


def _frozen_linear(
    weight: Tensor, bias: Tensor | None, dtype: torch.dtype, *, gelu: bool = False
) -> Linear:
    weight = weight.detach().to(dtype)
    bias = None if bias is None else bias.detach().to(dtype)
    if not weight.is_cuda and has_onednn(dtype):
        return partial(multiply, weight=laid_out(weight.T.contiguous(), 64), bias=bias, gelu=gelu)
    if bias is None:
        widened = weight.is_cuda and dtype != torch.float32
        return partial(torch.mm, mat2=weight, **{"out_dtype": torch.float32} if widened else {})
    if gelu and weight.is_cuda:  # On a CPU this kernel's GELU is not GPT-2's.
        return lambda rows: torch._addmm_activation(bias, rows, weight, use_gelu=True)
    return _linear(weight, bias, dtype, gelu=gelu)
