"""Fine-tunes a GPT-2 to write each item's reference."""

import math
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from corpora.errors import InputError
from corpora.items import Item
from corpora.text import PLACEHOLDER
from generation.entmax import entmax_loss
from generation.layout import Encoded
from generation.model import DialogueModel, start_model
from generation.record import TrainingRecord
from generation.settings import TrainingSettings

_WARM_UP_SHARE = 0.05
_BATCHES_SORTED_TOGETHER = 50


def train(
    items: Sequence[Item],
    validation: Sequence[Item],
    settings: TrainingSettings,
    folder: Path,
    *,
    data: dict[str, Any] | None = None,
    progress: Callable[[int, int, str], None] = lambda done, total, note: None,
) -> TrainingRecord:
    """Train, and save a checkpoint in `folder`. `data` describes the items, for the record."""
    started = time.monotonic()
    torch.manual_seed(settings.seed)
    rng = Random(settings.seed)
    model = start_model(settings, {p for i in items for p in PLACEHOLDER.findall(i.references[0])})
    examples = [model.layout.example(item) for item in items]
    held_out = [model.layout.example(item) for item in validation]
    epochs = [_batches(examples, settings.batch_size, rng) for _ in range(settings.most_epochs)]
    steps = sum(map(len, epochs))
    parameters = list(model.network.parameters())
    optimiser = torch.optim.AdamW(parameters, lr=settings.peak_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, int(_WARM_UP_SHARE * steps), steps)  # type: ignore[no-untyped-call]

    training_loss, validation_loss, step = [], [], 0
    for epoch, batches in enumerate(epochs, 1):
        model.network.train()
        total, tokens = 0.0, 0
        for rows in batches:
            losses = reply_losses(model, rows)
            total, tokens, step = total + losses.sum().item(), tokens + len(losses), step + 1
            if not math.isfinite(total):
                raise InputError(f"the loss diverged at step {step}; lower --learning-rate")
            losses.mean().backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            progress(step, steps, f"epoch {epoch}, loss {total / tokens:.3f}")
        training_loss.append(total / tokens)
        if held_out:
            validation_loss.append(_mean_loss(model, _batches(held_out, settings.batch_size, rng)))

    record = TrainingRecord(
        settings=settings.filled(),
        data=data or {},
        turns=len(examples),
        validation_turns=len(held_out),
        training_loss=training_loss,
        validation_loss=validation_loss,
        seconds=round(time.monotonic() - started, 1),
        precision="bfloat16" if _has_fast_bfloat16(model.device) else "float32",
        versions={package: version(package) for package in ("torch", "transformers")},
    )
    model.save(folder, record)
    return record


def reply_losses(model: DialogueModel, rows: Sequence[Encoded]) -> Tensor:
    """The loss of each reply token. The output layer never sees the other nine tenths."""
    # Causal attention cannot look right, so padding there needs no mask.
    batch = model.layout.batch(rows, model.device, pad_left=False)
    with torch.autocast(model.device.type, torch.bfloat16, _has_fast_bfloat16(model.device)):
        hidden = model.network.transformer(
            input_ids=batch.words, token_type_ids=batch.types, use_cache=False
        ).last_hidden_state
    wanted = batch.reply[:, 1:]
    scores = model.scores(hidden[:, :-1][wanted])
    return entmax_loss(scores, batch.words[:, 1:][wanted], model.alpha)


@torch.no_grad()
def _mean_loss(model: DialogueModel, batches: list[list[Encoded]]) -> float:
    model.network.train(False)
    return torch.cat([reply_losses(model, rows) for rows in batches]).mean().item()


def _batches(examples: Sequence[Encoded], size: int, rng: Random) -> list[list[Encoded]]:
    """Shuffled batches of similar length, so that little of the work is padding."""
    shuffled = rng.sample(examples, len(examples))
    window = size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(shuffled), window):
        ordered = sorted(shuffled[start : start + window], key=lambda row: len(row.words))
        batches += [ordered[i : i + size] for i in range(0, len(ordered), size)]
    rng.shuffle(batches)
    return batches


def _has_fast_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 is slower than float32.
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()
