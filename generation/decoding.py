"""The decoding loop of every local model. A finished reply leaves the batch at once."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from corpora.errors import InputError
from generation.hardware import is_out_of_memory, upload
from generation.settings import Decoding
from generation.strategies import choose, random_draws

Finished = tuple[int, list[int], bool]  # a prompt's index, its reply, and whether it was cut short

logger = logging.getLogger(__name__)


class Batch(Protocol):
    """The replies being written. Rows are indices of prompts; scores are [rows, vocabulary]."""

    def room(self, active: np.ndarray) -> int:
        """How many prompts should start now, beside the rows that are still active."""

    def start(self, rows: np.ndarray) -> Tensor: ...

    def step(self, rows: np.ndarray, words: np.ndarray) -> Tensor: ...


@dataclass(frozen=True)
class Rules:
    decoding: Decoding
    alpha: float  # that the model was trained with
    ends: Sequence[int]
    never_first: Sequence[int]  # so that a reply has at least one word


def decode(
    new_batch: Callable[[int], Batch],
    batch_size: int,
    keys: Sequence[str],
    order: Sequence[int],
    rules: Rules,
) -> Generator[Finished]:
    """Each prompt's draws come from its key. The batch halves when memory runs out."""
    waiting = dict.fromkeys(order)
    while waiting:
        batch_size = min(batch_size, len(waiting))
        try:
            for finished in _decode(new_batch(batch_size), keys, np.array(list(waiting)), rules):
                del waiting[finished[0]]
                yield finished
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if not (batch_size := batch_size // 2):
                raise InputError("memory ran out on a single reply") from error
            logger.warning("memory ran out, so batches now hold %s replies", batch_size)


@torch.no_grad()  # A graph recorded in inference mode would spoil the generator for training.
def _decode(
    batch: Batch, keys: Sequence[str], waiting: np.ndarray, rules: Rules
) -> Iterator[Finished]:
    limit = rules.decoding.max_tokens
    written, draws = np.empty((len(keys), limit), np.int64), np.empty((len(keys), limit))
    counts, active = np.zeros(len(keys), np.int64), waiting[:0]
    while len(waiting) or len(active):
        if len(waiting) and (room := batch.room(active)):
            rows, waiting = waiting[:room], waiting[room:]
            scores = batch.start(rows)
            scores.index_fill_(1, upload(np.array(rules.never_first), scores.device), -torch.inf)
            draws[rows] = [random_draws(keys[row], limit) for row in rows]
        else:
            rows, active = active, active[:0]
            scores = batch.step(rows, written[rows, counts[rows] - 1])
        drawn = upload(draws[rows, counts[rows]], scores.device)
        words = choose(scores, rules.decoding, rules.alpha, drawn).cpu().numpy()
        written[rows, counts[rows]] = words
        ended = (words[:, None] == rules.ends).any(1)
        counts[rows] += ~ended
        done = ended | (counts[rows] == limit)
        active = np.concatenate([active, rows[~done]])
        for row in rows[done].tolist():
            yield row, written[row, : counts[row]].tolist(), bool(counts[row] == limit)
