"""Checks and queues training and generation, for the forms, the API and the commands alike."""

from pathlib import Path
from typing import Any

from annotation.actions.artifacts import check_checkpoint_name
from annotation.actions.jobs import add_job
from annotation.models import Checkpoint, Corpus, Job
from corpora.errors import InputError
from corpora.multiwoz.files import CorpusFiles
from generation.settings import HUB_NAME, SystemSpec, TrainingSettings
from metrics.endpoint import find_endpoint


def request_training(name: str, corpus: Corpus, split: str, settings: TrainingSettings) -> Job:
    """For the web, which may not name a folder on the server."""
    if not HUB_NAME.fullmatch(settings.base):
        raise InputError("the base should be a hub name, such as distilgpt2")
    arguments = training_arguments(name, corpus, split, settings)
    return add_job("train", f"Train {name}", Job.Queue.GPU, arguments)


def training_arguments(
    name: str, corpus: Corpus, split: str, settings: TrainingSettings
) -> dict[str, Any]:
    check_checkpoint_name(name)
    if Job.objects.filter(kind="train", finished_at=None, arguments__name=name).exists():
        raise InputError(f"a checkpoint named {name} is being trained; choose another name")
    if split not in (splits := CorpusFiles(corpus.path).splits):
        raise InputError(f"{corpus.name} has no {split} split, only {', '.join(splits)}")
    return {"name": name, "corpus": corpus.pk, "split": split, "settings": settings.model_dump()}


def check_system(spec: SystemSpec) -> Job.Queue:
    """Refuse a checkpoint or an endpoint that does not exist. Returns the queue for its job."""
    if spec.endpoint:
        find_endpoint(spec.endpoint)
    elif spec.checkpoint and not Checkpoint.objects.filter(name=spec.checkpoint).exists():
        raise InputError(f"no checkpoint is named {spec.checkpoint}")
    return Job.Queue.GPU


def system_name(spec: SystemSpec) -> str:
    """A default name, such as `softmax-greedy`."""
    return f"{spec.checkpoint or Path(spec.model).name}-{spec.strategy}"
