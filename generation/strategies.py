"""From scores to the distribution that a strategy draws from, and from that to a word."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from generation.entmax import entmax
from generation.settings import Decoding

_BLOCK = 64


def distribution(scores: Tensor, decoding: Decoding, trained_alpha: float) -> Tensor:
    """[rows, vocabulary] scores to probabilities. Words that tie at a cut are all kept."""
    weights = _weights(scores, decoding, trained_alpha)
    return weights / weights.sum(-1, keepdim=True)


def choose(scores: Tensor, decoding: Decoding, trained_alpha: float, draws: Tensor) -> Tensor:
    """The next word of each row, given one uniform draw a row."""
    if decoding.strategy == "greedy":
        # Entmax keeps the order of the scores, so its likeliest word is softmax's too.
        return scores.argmax(-1)
    weights = _weights(scores, decoding, trained_alpha)
    if spare := -weights.shape[1] % _BLOCK:
        weights = torch.nn.functional.pad(weights, (0, spare))
    # A block of words, then a word in it: a float64 running sum of the whole row is slow.
    blocks = weights.view(len(weights), -1, _BLOCK)
    block, draws = _invert(blocks.sum(-1), draws)
    word, _ = _invert(blocks[torch.arange(len(blocks), device=block.device), block], draws)
    return block * _BLOCK + word


def random_draws(key: str, count: int) -> np.ndarray:
    """Uniform numbers in [0, 1) that depend on nothing but the key."""
    bits = np.frombuffer(hashlib.shake_128(key.encode()).digest(8 * count), "<u8")
    return np.asarray((bits >> 11) / 2**53)


def _weights(scores: Tensor, decoding: Decoding, trained_alpha: float) -> Tensor:
    if decoding.strategy == "greedy":
        return torch.zeros_like(scores).scatter_(1, scores.argmax(-1, keepdim=True), 1.0)
    if decoding.temperature != 1:
        scores = scores / decoding.temperature
    p = entmax(scores, decoding.alpha or trained_alpha)
    return p.masked_fill_(p < decoding.cut.least(p), 0) if decoding.cut else p


def _invert(weights: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
    """The entry in which each draw falls, and how far into it."""
    weights = weights.double()
    sums = weights.cumsum(-1)
    mark = draws[:, None] * sums[:, -1:]
    index = torch.searchsorted(sums, mark, right=True).clamp_(max=sums.shape[1] - 1)
    within = 1 - (sums.gather(1, index) - mark) / weights.gather(1, index)
    return index[:, 0], within[:, 0].clamp_(0, 1 - 1e-12)
