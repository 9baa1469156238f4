"""Trains a checkpoint. A later job with the same name and recipe carries on from its state."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from annotation.actions.artifacts import (
    add_checkpoint,
    new_location,
    run_state_file,
    stored_transcripts,
)
from annotation.actions.generating import pretraining_of, recipe_of, save_curve, trained_already
from annotation.models import Checkpoint, Corpus, Job
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.transcripts import transcript_items, unseen
from corpora.progress import Progress, prefixed
from generation.data import TrainingData, pretraining_data, split_items
from generation.record import Curve
from generation.settings import TrainingSettings
from metrics.extras import require_models

_CURVE_SECONDS = 2


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    require_models("Training")
    name, settings = job.arguments["name"], TrainingSettings(**job.arguments["settings"])
    progress(0, 0, "reading the corpus")
    Trainer(job, settings).checkpoint(name, settings, progress)
    return {"checkpoint": name}


class Trainer:
    """Trains a job's models on one division of its corpus. A checkpoint that exists is reused."""

    def __init__(self, job: Job, shared: TrainingSettings) -> None:
        self._job, self._shared = job, shared
        self.corpus = MultiWOZ(Corpus.objects.get(pk=job.arguments["corpus"]).path)

    @cached_property
    def data(self) -> TrainingData:
        arguments = self._job.arguments
        items, validation = split_items(self.corpus.items(arguments["split"]), self._shared)
        return TrainingData(items, validation, recipe_of(arguments, self._shared)["data"])

    def checkpoint(self, name: str, settings: TrainingSettings, progress: Progress) -> Checkpoint:
        pretrained = None
        if first := pretraining_of(self._job.arguments):
            tell = prefixed(progress, "pre-training, ")
            pretrained = _train(self._job, *first, self._transcripts, None, tell).path
        return _train(self._job, name, settings, lambda: self.data, pretrained, progress)

    def checkpoint_on(self, name: str, data: TrainingData, progress: Progress) -> Checkpoint:
        """From other turns than the corpus's own, which their description must tell apart."""
        recipe = recipe_of(self._job.arguments, self._shared) | {"data": data.description}
        return _train(self._job, name, self._shared, lambda: data, None, progress, recipe)

    def _transcripts(self) -> TrainingData:
        found = stored_transcripts(self._job.arguments["transcripts"]["sha256"])
        return pretraining_data(
            transcript_items(unseen(found, self.corpus), self.corpus), self.data
        )


def _train(
    job: Job,
    name: str,
    settings: TrainingSettings,
    data: Callable[[], TrainingData],
    pretrained: Path | None,
    progress: Progress,
    recipe: dict[str, Any] | None = None,
) -> Checkpoint:
    from generation.training import train

    recipe = recipe or recipe_of(job.arguments, settings)
    if checkpoint := trained_already(name, recipe):
        return checkpoint
    shown = 0.0

    def watch(curve: Curve, steps: int) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _CURVE_SECONDS:
            save_curve(job, curve, steps)
            shown = time.monotonic()

    state_file, (location, folder) = run_state_file(name, recipe), new_location("checkpoints")
    train(
        data(),
        settings,
        folder,
        pretrained=pretrained,
        state_file=state_file,
        progress=progress,
        watch=watch,
    )
    checkpoint = add_checkpoint(name, location)
    state_file.unlink(missing_ok=True)
    return checkpoint
