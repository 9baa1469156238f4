"""Fine-tunes a GPT-2 to write each item's reference.

A step's turns, dropout and learning rate follow from the seed and the step's number, so a run that
is resumed goes on as if it had never stopped.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from corpora.errors import InputError
from corpora.progress import Progress, unwatched
from generation.data import TrainingData
from generation.gradients import Gradients
from generation.hardware import device_name, keeping_freed_memory, number_type
from generation.layout import Encoded
from generation.model import DialogueModel, start_model
from generation.record import Curve, TrainingRecord
from generation.resuming import Position, RunState
from generation.settings import TrainingSettings
from metrics.devices import type_name

_WARM_UP_SHARE = 0.05
_CURVE_POINTS = 400


class Learner:
    """Takes optimiser steps: AdamW, with the gradient's norm clipped at 1."""

    def __init__(self, model: DialogueModel, settings: TrainingSettings) -> None:
        self.dtype = number_type(settings.precision, model.device, training=True)
        self.gradients = Gradients(model, self.dtype, settings.dropout, settings.batch_size)
        self.optimiser = torch.optim.AdamW(self.gradients.parameters, fused=True)

    def step(self, rows: Sequence[Encoded], rate: float) -> Tensor:
        loss = self.gradients.compute(rows)
        torch.nn.utils.clip_grad_norm_(self.gradients.parameters, 1.0, foreach=True)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        return loss


def train(
    data: TrainingData,
    settings: TrainingSettings,
    folder: Path,
    *,
    pretrained: Path | None = None,
    state_file: Path | None = None,
    progress: Progress = unwatched,
    watch: Callable[[Curve, int], None] = lambda curve, steps: None,
) -> TrainingRecord:
    """Save the checkpoint with the lowest validation loss in `folder`.

    It starts from `pretrained`, if that checkpoint has adapted the base already. The run keeps its
    state in `state_file`, and carries on from there if it finds its own.
    """
    started = time.monotonic()
    torch.manual_seed(settings.seed)
    model = start_model(settings, data.items, pretrained)
    encode = model.layout.dialogues if data.whole_dialogues else model.layout.examples
    examples, held_out = encode(data.items), encode(data.validation)
    epoch_steps = -(-len(examples) // _step_size(settings))
    steps = epoch_steps * settings.most_epochs
    learner = Learner(model, settings)
    fresh = Position(fingerprint=_fingerprint(settings, examples), batch_size=settings.batch_size)
    state = RunState(state_file, fresh, learner.optimiser)
    position, curve = state.position, state.position.curve
    learner.gradients.batch_size, started = position.batch_size, started - position.seconds

    losses: list[Tensor] = []
    note, stopped_early = "", False
    with keeping_freed_memory():
        for rows in islice(_steps(examples, settings), position.step, None):
            position.step = step = position.step + 1
            _seed(model.device, settings.seed, step)
            losses.append(learner.step(rows, settings.peak_rate * _rate(step, steps)))
            ended, epoch = step % epoch_steps == 0, -(-step // epoch_steps)
            # Reading a loss waits for the GPU, so not at every step.
            if ended or len(losses) >= min(max(steps // _CURVE_POINTS, 1), 200):
                curve.training.append((step, _finite(torch.stack(losses).mean().item(), step)))
                losses, note = [], f"epoch {epoch}, loss {curve.training[-1][1]:.3f}"
                if ended and held_out:
                    loss = _finite(learner.gradients.mean_loss(held_out), step)
                    curve.validation.append((step, loss))
                    if (best := curve.best) and best[0] == step:
                        state.keep_best()
                    elif best and step < steps:
                        stopped_early = step - best[0] >= settings.patience * epoch_steps
                watch(curve, steps)
                if stopped_early:
                    break
                position.batch_size = learner.gradients.batch_size
                position.seconds = time.monotonic() - started
                state.save_if_due()
            progress(step, steps, note)

    if curve.best:
        state.restore(state.best)
    saved_step, validation_loss = curve.best or (position.step, None)
    record = TrainingRecord(
        settings=settings.filled(),
        data=data.description,
        turns=len(examples),
        validation_turns=len(held_out),
        steps=position.step,
        saved_step=saved_step,
        validation_loss=validation_loss,
        stopped_early=stopped_early,
        last_batch_size=learner.gradients.batch_size,
        seconds=round(time.monotonic() - started, 1),
        hardware=device_name(model.device),
        precision=type_name(learner.dtype),
        versions={package: version(package) for package in ("torch", "transformers")},
        curve=curve,
    )
    model.save(folder, record)
    return record


def deal(rows: Sequence[Encoded], size: int, rng: np.random.Generator) -> list[list[Encoded]]:
    """Random steps of nearly equal work: each gets one turn from every band of lengths."""
    count = -(-len(rows) // size)
    order = np.lexsort((rng.random(len(rows)), np.array([-len(row.words) for row in rows])))
    steps: list[list[Encoded]] = [[] for _ in range(count)]
    for start in range(0, len(rows), count):
        for step, index in zip(rng.permutation(count), order[start : start + count], strict=False):
            steps[step].append(rows[index])
    return steps


def _steps(examples: Sequence[Encoded], settings: TrainingSettings) -> Iterator[list[Encoded]]:
    for epoch in range(settings.most_epochs):
        yield from deal(
            examples, _step_size(settings), np.random.default_rng([settings.seed, epoch])
        )


def _step_size(settings: TrainingSettings) -> int:
    return settings.batch_size * settings.accumulation


def _seed(device: torch.device, seed: int, step: int) -> None:
    cuda = device.type == "cuda"
    generator = torch.cuda.default_generators[device.index] if cuda else torch.default_generator
    generator.manual_seed(int(np.random.SeedSequence([seed, step]).generate_state(1)[0]))


def _rate(step: int, steps: int) -> float:
    """The share of the peak: a linear rise, then a linear fall."""
    rising = max(1, int(_WARM_UP_SHARE * steps))
    return min(step / rising, (steps + 1 - step) / (steps + 1 - rising))


def _finite(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise InputError(f"the loss diverged by step {step}; lower the learning rate")
    return loss


def _fingerprint(settings: TrainingSettings, examples: Sequence[Encoded]) -> str:
    digest = hashlib.sha256(settings.model_dump_json().encode())
    for row in examples:
        digest.update(row.words.tobytes())
    return digest.hexdigest()
