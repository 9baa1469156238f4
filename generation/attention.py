"""Causal attention over sequences that lie end to end, and dropout."""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_FROM_BOTTOM_RIGHT = 2


@dataclass(frozen=True)
class Spans:
    """Where each sequence's queries and keys begin. Its queries stand at its last keys."""

    queries: Tensor  # int32 [sequences + 1], like `keys`
    keys: Tensor
    most_queries: int
    most_keys: int
    key_counts: Tensor | None = None  # for a cache, where keys do not reach the next sequence's


def attend(queries: Tensor, keys: Tensor, values: Tensor, spans: Spans, rate: float) -> Tensor:
    """[tokens, heads, head width] each. `rate` is the dropout."""
    if not is_fused(
        queries.device, queries.dtype, queries.shape[-1], training=queries.requires_grad
    ):
        return _one_by_one(queries, keys, values, spans, rate)
    # The public wrapper of these two kernels has no dropout and no float32.
    bounds = (spans.queries, spans.keys, spans.most_queries, spans.most_keys, rate)
    if queries.dtype == torch.float32:
        batch = (queries[None], keys[None], values[None])
        mixed = torch.ops.aten._efficient_attention_forward(
            *batch, None, *bounds, _FROM_BOTTOM_RIGHT, seqlen_k=spans.key_counts
        )[0][0]
    else:
        mixed = torch.ops.aten._flash_attention_forward(
            queries, keys, values, *bounds, True, False, seqused_k=spans.key_counts
        )[0]
    return cast(Tensor, mixed)


def is_fused(device: torch.device, dtype: torch.dtype, head_width: int, *, training: bool) -> bool:
    """Whether one kernel serves all the sequences, with no need to know their lengths."""
    fits = head_width % 8 == 0 and head_width <= 128
    return device.type == "cuda" and fits and not (training and dtype == torch.float32)


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return values
    if values.is_cuda:
        return functional.dropout(values, rate)
    # On a CPU, torch draws a double for each element, which takes longer than the matrix products.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
    kept = torch.from_numpy(bits >= int(rate * 2**16)).view(torch.uint8).view(values.shape)
    return (values * kept.to(values.dtype)).div_(1 - rate)


def _one_by_one(queries: Tensor, keys: Tensor, values: Tensor, spans: Spans, rate: float) -> Tensor:
    def pieces(tensor: Tensor, bounds: Tensor, counts: Tensor | None) -> list[Tensor]:
        by_head, starts = tensor.transpose(0, 1), bounds.tolist()
        if counts is None:  # A split's gradient is one tensor, where slices would make one each.
            sizes = [end - start for start, end in pairwise(starts)]
            return list(by_head.split_with_sizes(sizes, 1))
        return [by_head.narrow(1, *span) for span in zip(starts, counts.tolist(), strict=False)]

    mixed = [
        _one_sequence(*sequence, rate).transpose(0, 1)
        for sequence in zip(
            pieces(queries.to(keys.dtype), spans.queries, None),
            pieces(keys, spans.keys, spans.key_counts),
            pieces(values, spans.keys, spans.key_counts),
            strict=True,
        )
    ]
    return torch.cat(mixed).to(queries.dtype)


def _one_sequence(queries: Tensor, keys: Tensor, values: Tensor, rate: float) -> Tensor:
    _, count, width = queries.shape
    length = keys.shape[1]
    # In bfloat16 on a CPU, the plain products below are three times faster than torch's kernel.
    if rate == 0 and count in (1, length) and queries.dtype == torch.float32:
        return functional.scaled_dot_product_attention(
            queries[None], keys[None], values[None], is_causal=count > 1
        )[0]
    future = queries.new_full((count, length), -torch.inf).triu_(length - count + 1)
    weights = (queries * width**-0.5 @ keys.mT).add_(future).softmax(-1)
    return dropout(weights, rate) @ values
