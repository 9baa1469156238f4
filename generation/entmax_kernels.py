"""Entmax on a GPU, as two Triton kernels. `generation.entmax` has the mathematics.

Here a row's solution is its top score and `lead`, the value of x − τ at that score.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

_BLOCK = 4096


def probabilities(scores: Tensor, alpha: float) -> Tensor:
    scores = scores.contiguous()
    rows = _solve(scores, alpha)
    nothing = torch.full((len(scores),), -1, device=scores.device)
    return _spread(scores, rows, nothing, torch.ones_like(rows[0]), alpha, torch.float32)


class Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: Tensor, alpha: float) -> Tensor:
        scores, targets = scores.contiguous(), targets.contiguous()
        top, lead, _, power = rows = _solve(scores, alpha)
        ctx.save_for_backward(scores, rows, targets)
        ctx.alpha = alpha
        # The loss, rearranged into a form that is flat in `lead` at the solution.
        behind = top - scores.gather(1, targets[:, None])[:, 0]
        loss: Tensor = behind + (1 - lead) / (alpha - 1) + (power - 1) / alpha
        return loss

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        scores, rows, targets = ctx.saved_tensors
        gradient = _spread(scores, rows, targets, upstream.contiguous(), ctx.alpha, scores.dtype)
        return gradient, None, None


def _solve(scores: Tensor, alpha: float) -> Tensor:
    """[4, rows]: the top score, the lead, Σp and Σp^α."""
    count, width = scores.shape
    rows = scores.new_empty((4, count), dtype=torch.float32)
    _solve_row[(count,)](scores, rows, width, 1 / (alpha - 1), _BLOCK, num_warps=16)
    return rows


def _spread(
    scores: Tensor, rows: Tensor, targets: Tensor, weights: Tensor, alpha: float, dtype: torch.dtype
) -> Tensor:
    """(p − e) × weight, where e is 1 at the row's target."""
    count, width = scores.shape
    out = torch.empty_like(scores, dtype=dtype)
    grid = (count, triton.cdiv(width, _BLOCK))
    _spread_block[grid](
        scores, rows, targets, weights, out, width, 1 / (alpha - 1), _BLOCK, num_warps=8
    )
    return out


@triton.jit
def _load(row, columns, width):
    return tl.load(row + columns, columns < width, -float("inf")).to(tl.float32)


@triton.jit
def _terms(scores, top, lead, k):
    """x − τ, and that to the power k − 1. Their product is the probability."""
    gap = tl.maximum((scores - top) * (1 / k) + lead, 0.0)
    return gap, tl.where(gap > 0, tl.exp2(libdevice.fast_log2f(gap) * (k - 1)), 0.0)


@triton.jit
def _excess(mass, k):
    """The share by which the k-norm is over 1."""
    return 1 - tl.exp2(-tl.log2(mass) / k)


@triton.jit
def _solve_row(scores, rows, width, k, block: tl.constexpr):
    index, count = tl.program_id(0), tl.num_programs(0)
    row, lanes = scores + index.to(tl.int64) * width, tl.arange(0, block)
    best = tl.full([block], -float("inf"), tl.float32)
    for start in range(0, width, block):
        best = tl.maximum(best, _load(row, start + lanes, width))
    top = tl.max(best)

    # Each lane's best score is still in registers. Those few hold nearly all the mass, so their
    # threshold is a close lower bound, and the row is seldom read more than twice again.
    lead = tl.full([], 1, tl.float32)
    for _ in range(5):
        best_gap, best_slope = _terms(best, top, lead, k)
        best_mass = tl.sum(best_slope * best_gap)
        lead -= best_mass * _excess(best_mass, k) / tl.sum(best_slope)

    step = tl.full([], 0, tl.float32)
    excess = tl.full([], 1, tl.float32)
    mass = tl.full([], 1, tl.float32)
    power = tl.full([], 1, tl.float32)
    passes = tl.full([], 0, tl.int32)
    while (tl.abs(excess) > 4e-7) & (passes < 40):
        lead -= step
        slopes = tl.zeros([block], tl.float32)
        masses = tl.zeros([block], tl.float32)
        powers = tl.zeros([block], tl.float32)
        for start in range(0, width, block):
            gap, slope = _terms(_load(row, start + lanes, width), top, lead, k)
            slopes += slope
            masses += slope * gap
            powers += slope * gap * gap
        mass, power = tl.sum(masses), tl.sum(powers)
        excess = _excess(mass, k)
        step = mass * excess / tl.sum(slopes)
        passes += 1
    tl.store(rows + index, top)
    tl.store(rows + count + index, lead)
    tl.store(rows + 2 * count + index, mass)
    tl.store(rows + 3 * count + index, power)


@triton.jit
def _spread_block(scores, rows, targets, weights, out, width, k, block: tl.constexpr):
    index, count = tl.program_id(0), tl.num_programs(0)
    offset, columns = index.to(tl.int64) * width, tl.program_id(1) * block + tl.arange(0, block)
    top, lead = tl.load(rows + index), tl.load(rows + count + index)
    gap, slope = _terms(_load(scores + offset, columns, width), top, lead, k)
    p = slope * gap * (1 / tl.load(rows + 2 * count + index))
    p -= (columns == tl.load(targets + index)).to(tl.float32)
    tl.store(out + offset + columns, p * tl.load(weights + index), columns < width)
