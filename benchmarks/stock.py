"""Training and decoding as transformers and the entmax package do them, in length-sorted batches.

The benchmarks time these, and the tests check our results against them.
"""

from collections.abc import Sequence
from typing import Any

import entmax
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import LogitsProcessor, LogitsProcessorList

from generation.layout import Encoded, Layout
from generation.settings import Decoding

_IGNORED = -100


def sorted_batches(rows: Sequence[Encoded], size: int) -> list[list[int]]:
    order = sorted(range(len(rows)), key=lambda index: len(rows[index].words))
    return [order[start : start + size] for start in range(0, len(rows), size)]


def loss(network: Any, rows: Sequence[Encoded], alpha: float, dtype: torch.dtype) -> Tensor:
    """The mean over reply tokens."""
    device = network.device
    labels = [[_IGNORED] * (len(r.words) - len(r.targets)) + r.targets.tolist() for r in rows]
    targets = _padded(labels, _IGNORED, "right", device)
    with torch.autocast(device.type, torch.bfloat16, dtype == torch.bfloat16):
        # Causal attention cannot look right, so padding there needs no mask.
        scores = network(
            input_ids=_padded([row.words for row in rows], 0, "right", device),
            token_type_ids=_padded([row.types for row in rows], 0, "right", device),
            use_cache=False,
        ).logits
    if alpha == 1:  # What the model does when it is given `labels`.
        return torch.nn.functional.cross_entropy(scores.float().flatten(0, 1), targets.flatten())
    wanted = targets != _IGNORED
    losses: Tensor = entmax.entmax_bisect_loss(scores[wanted].float(), targets[wanted], alpha)
    return losses.mean()


def decode(
    network: Any,
    layout: Layout,
    prompts: Sequence[Encoded],
    decoding: Decoding,
    alpha: float,
    batch_size: int,
) -> list[list[int]]:
    options: dict[str, Any] = {"do_sample": decoding.strategy != "greedy"}
    if options["do_sample"]:
        options["top_k"] = dict(decoding)["top_k"] if decoding.strategy == "top-k" else 0
        options["top_p"] = dict(decoding)["top_p"] if decoding.strategy == "nucleus" else 1.0
        options["logits_processor"] = LogitsProcessorList([_Entmax(alpha)] if alpha > 1 else [])
    replies: list[list[int]] = [[] for _ in prompts]
    pad = layout.markers["<pad>"]
    for batch in sorted_batches(prompts, batch_size):
        words = _padded([prompts[index].words for index in batch], pad, "left", network.device)
        types = _padded([prompts[index].types for index in batch], pad, "left", network.device)
        written = network.generate(
            input_ids=words,
            token_type_ids=types,
            attention_mask=(words != pad).long(),
            max_new_tokens=decoding.max_tokens,
            begin_suppress_tokens=list(layout.markers.values()),
            **options,
        )
        for index, reply in zip(batch, written[:, words.shape[1] :].tolist(), strict=True):
            replies[index] = reply[: reply.index(layout.eos)] if layout.eos in reply else reply
    return replies


class _Entmax(LogitsProcessor):
    def __init__(self, alpha: float) -> None:
        self._alpha = alpha

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        return entmax.entmax_bisect(scores, self._alpha).log()


def _padded(rows: Sequence[Any], filler: int, side: str, device: torch.device) -> Tensor:
    tensors = [torch.as_tensor(row, dtype=torch.long) for row in rows]
    return pad_sequence(tensors, True, filler, side).to(device)
