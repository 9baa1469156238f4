"""Trains a checkpoint. A later job with the same name and recipe carries on from its state."""

import time
from collections.abc import Callable
from typing import Any

from annotation.actions.artifacts import (
    add_checkpoint,
    new_location,
    run_state_file,
    stored_transcripts,
)
from annotation.actions.generating import recipe_of, save_curve, trained_already
from annotation.jobs.running import Progress
from annotation.models import Checkpoint, Corpus, Job
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.transcripts import transcript_items, unseen
from generation.data import TrainingData, split_items
from generation.record import Curve
from generation.settings import TrainingSettings
from metrics.extras import require_models

_CURVE_SECONDS = 2


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    require_models("Training")
    name, settings = job.arguments["name"], TrainingSettings(**job.arguments["settings"])
    progress(0, 0, "reading the corpus")
    train_checkpoint(job, name, settings, lambda: training_data(job, settings), progress)
    return {"checkpoint": name}


def training_data(job: Job, settings: TrainingSettings) -> TrainingData:
    corpus = MultiWOZ(Corpus.objects.get(pk=job.arguments["corpus"]).path)
    items, validation = split_items(corpus.items(job.arguments["split"]), settings)
    description = recipe_of(job.arguments, settings)["data"]
    if not (text := job.arguments.get("transcripts")):
        return TrainingData(items, validation, description=description)
    extra = transcript_items(unseen(stored_transcripts(text["sha256"]), corpus), corpus)
    return TrainingData(items, validation, extra, text["epochs"], description)


def train_checkpoint(
    job: Job,
    name: str,
    settings: TrainingSettings,
    data: Callable[[], TrainingData],
    progress: Progress,
    recipe: dict[str, Any] | None = None,
) -> Checkpoint:
    """An earlier attempt's checkpoint is used again."""
    from generation.training import train

    recipe = recipe or recipe_of(job.arguments, settings)
    if checkpoint := trained_already(name, recipe):
        return checkpoint
    shown = 0.0

    def watch(curve: Curve) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _CURVE_SECONDS:
            save_curve(job, curve)
            shown = time.monotonic()

    state_file, (location, folder) = run_state_file(name, recipe), new_location("checkpoints")
    train(data(), settings, folder, state_file=state_file, progress=progress, watch=watch)
    checkpoint = add_checkpoint(name, location)
    state_file.unlink(missing_ok=True)
    return checkpoint
