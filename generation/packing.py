"""Lays turns end to end, so that no work is spent on padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from generation.hardware import upload
from generation.layout import Encoded

NO_TARGET = -1


class Packed(NamedTuple):
    tokens: Tensor  # [3, tokens]: words, types and positions
    outputs: Tensor  # [2, outputs]: the tokens whose next word is wanted, and that word
    bounds: Tensor  # int32 [2, turns + 1]: where each turn's tokens begin, and its outputs


class Size(NamedTuple):
    turns: int
    unscored: int  # tokens whose next word is not wanted
    outputs: int


def size_of(rows: Sequence[Encoded]) -> Size:
    outputs = sum(len(row.targets) for row in rows)
    return Size(len(rows), sum(len(row.words) for row in rows) - outputs, outputs)


def pack(rows: Sequence[Encoded], device: torch.device, empty_turns: int = 0) -> Packed:
    lengths = np.array([(len(row.words), len(row.targets)) for row in rows]).T
    bounds = np.zeros((2, len(rows) + 1), np.int32)
    bounds[:, 1:] = lengths.cumsum(1)
    words, types, targets = (
        np.concatenate(parts)
        for parts in zip(*((row.words, row.types, row.targets) for row in rows), strict=True)
    )
    positions = np.arange(len(words)) - bounds[0, :-1].repeat(lengths[0])
    wanted = np.arange(len(targets)) + (bounds[0, 1:] - bounds[1, 1:]).repeat(lengths[1])
    return Packed(
        upload(np.stack([words, types, positions]), device),
        upload(np.stack([wanted, targets]), device),
        upload(np.hstack([bounds, bounds[:, -1:].repeat(empty_turns, 1)]), device),
    )


class SteadyPacker:
    """Tops batches up with turns that have no targets, because a graph has one shape.

    The shape grows, with a margin, when a batch does not fit.
    """

    def __init__(self, longest: int) -> None:
        self._half = longest // 2
        self._room = Size(0, 0, 0)

    def pack(self, rows: Sequence[Encoded], device: torch.device) -> Packed:
        used = size_of(rows)
        if any(taken > room for taken, room in zip(used, self._room, strict=True)):
            wanted = (
                used.turns + 1,
                _round_up(used.unscored * 1.02),
                _round_up(used.outputs * 1.3),
            )
            self._room = Size(*map(max, wanted, self._room))
        unscored, outputs = self._room.unscored - used.unscored, self._room.outputs - used.outputs
        filled = list(rows)
        while unscored or outputs:
            before, after = min(unscored, self._half), min(outputs, self._half)
            blank = np.zeros(before + after, np.int32)
            filled.append(Encoded(blank, blank, np.full(after, NO_TARGET)))
            unscored, outputs = unscored - before, outputs - after
        turns = self._room.turns + max(self._room[1:]) // self._half + 1
        return pack(filled, device, turns - len(filled))


def _round_up(count: float) -> int:
    return (int(count) // 64 + 1) * 64
