"""α-entmax and its loss (Peters, Niculae and Martins 2019). α = 1 is softmax.

With x = (α − 1)(z − max z) and k = 1 / (α − 1), the probabilities are [x − τ]₊ᵏ for the τ that
makes the k-norm of [x − τ]₊ equal 1. That norm is convex and falls with τ, so Newton's method
from τ = −1 climbs to the root without passing it. Entries at or below the current τ can therefore
be dropped for good, and after the first step little of the vocabulary is left.
"""

from typing import Any

import torch
from torch import Tensor

from generation.hardware import has_triton

# Fewer rows, as in a study's few dozen items, are not worth compiling a kernel for.
_KERNEL_ROWS = 64
_LANES = 256
_TOLERANCE = 1e-9
_MAX_STEPS = 100


def entmax(scores: Tensor, alpha: float) -> Tensor:
    """[rows, vocabulary] scores to float32 probabilities. Not differentiable: use the loss."""
    scores = scores.detach()
    if alpha == 1:
        return scores.softmax(-1, dtype=torch.float32)
    if len(scores) >= _KERNEL_ROWS and has_kernel(scores.device, alpha):
        from generation import entmax_kernels

        return entmax_kernels.probabilities(scores, alpha)
    scores = scores.float()
    rows, columns, probabilities = _support(scores, alpha)
    return torch.zeros_like(scores).index_put_((rows, columns), probabilities.float())


def entmax_loss(scores: Tensor, targets: Tensor, alpha: float) -> Tensor:
    """The loss of each row, (p − e)·z + H_α(p), whose gradient in z is p − e."""
    if alpha == 1:
        return torch.nn.functional.cross_entropy(scores.float(), targets, reduction="none")
    loss: Tensor
    if has_kernel(scores.device, alpha):
        from generation import entmax_kernels

        loss = entmax_kernels.Loss.apply(scores, targets, alpha)  # type: ignore[no-untyped-call]
    else:
        loss = _EntmaxLoss.apply(scores.float(), targets, alpha)  # type: ignore[no-untyped-call]
    return loss


def has_kernel(device: torch.device, alpha: float) -> bool:
    """The kernels work in float32, which cannot take the high powers of an α near 1."""
    return device.type == "cuda" and alpha >= 1.05 and has_triton()


def _support(scores: Tensor, alpha: float) -> tuple[Tensor, Tensor, Tensor]:
    """The non-zero probabilities, as row indices, column indices and float64 values."""
    k = 1 / (alpha - 1)
    top = scores.amax(-1, keepdim=True)
    lead = _first_lead(scores, top, k)
    rows, columns = (scores >= (top - k * lead).float()).nonzero(as_tuple=True)
    gap = (scores[rows, columns].double() - top[rows, 0]) / k + lead[rows, 0]  # x − τ
    for _ in range(_MAX_STEPS):
        alive = (gap > 0).nonzero()[:, 0]
        rows, columns, gap = rows[alive], columns[alive], gap[alive]
        slope = gap.pow(k - 1)
        probabilities = slope * gap
        mass = _row_sums(probabilities, rows, len(scores))
        if not (mass > 1 + _TOLERANCE).any():
            break
        step = (mass - mass.pow(1 - 1 / k)) / _row_sums(slope, rows, len(scores))
        gap = gap - step[rows]
    return rows, columns, probabilities / mass[rows]


def _first_lead(scores: Tensor, top: Tensor, k: float) -> Tensor:
    """An upper bound on −τ, from the best score in each of a few lanes. Few scores pass it."""
    lead = torch.ones_like(top, dtype=torch.float64)
    if (depth := scores.shape[1] // _LANES) < 2:
        return lead
    best = scores[:, : depth * _LANES].reshape(len(scores), depth, _LANES).amax(1)
    x = (torch.cat([top, best.where(best < top, -torch.inf)], 1).double() - top) / k
    for _ in range(3):
        gap = (x + lead).clamp_(min=0)
        slope = gap.pow(k - 1) * (gap > 0)
        mass = (slope * gap).sum(1, keepdim=True)
        lead -= (mass - mass.pow(1 - 1 / k)) / slope.sum(1, keepdim=True)
    return lead


def _row_sums(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add_(0, rows, values)


class _EntmaxLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: Tensor, alpha: float) -> Tensor:
        rows, columns, p = _support(scores, alpha)
        ctx.save_for_backward(rows, columns, p.float(), targets)
        ctx.shape = scores.shape
        expected = _row_sums(p * scores[rows, columns], rows, len(scores))
        entropy = (1 - _row_sums(p.pow(alpha), rows, len(scores))) / (alpha * (alpha - 1))
        return (expected - scores.gather(1, targets[:, None])[:, 0] + entropy).float()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        rows, columns, p, targets = ctx.saved_tensors
        gradient = upstream.new_zeros(ctx.shape).index_put_((rows, columns), p * upstream[rows])
        return gradient.scatter_add_(1, targets[:, None], -upstream[:, None]), None, None
