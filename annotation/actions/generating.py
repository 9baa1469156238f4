"""Checks and queues training and generation, for the forms, the API and the commands alike."""

from pathlib import Path
from typing import Any

from annotation.actions.artifacts import check_new_name
from annotation.actions.jobs import add_job, cancel
from annotation.models import Checkpoint, Corpus, Job
from corpora.errors import InputError
from corpora.multiwoz.files import CorpusFiles
from generation.data import pretraining_settings
from generation.grid import MODELS, model_settings
from generation.record import Curve
from generation.settings import HUB_NAME, SystemSpec, TrainingSettings
from metrics.endpoint import find_endpoint

CURVE = "curve"  # the key of a running job's chunk


def request_training(name: str, corpus: Corpus, split: str, settings: TrainingSettings) -> Job:
    arguments = web_arguments(name, corpus, split, settings)
    check_new_name(name)
    check_not_in_training(name)
    check_split(corpus, split)
    return add_job("train", f"Train {name}", Job.Queue.GPU, arguments)


def web_arguments(
    name: str, corpus: Corpus, split: str, settings: TrainingSettings
) -> dict[str, Any]:
    """For a job that trains. The web may not name a folder on the server."""
    if not HUB_NAME.fullmatch(settings.base):
        raise InputError("the base should be a hub name, such as distilgpt2")
    return {"name": name, "corpus": corpus.pk, "split": split, "settings": settings.model_dump()}


def check_not_in_training(name: str) -> None:
    if Job.objects.filter(kind="train", finished_at=None, arguments__name=name).exists():
        raise InputError(f"a checkpoint named {name} is being trained; choose another name")


def take_over(kind: str, arguments: dict[str, Any]) -> None:
    """A command given again replaces its earlier job, whose process may have been killed."""
    for job in Job.objects.filter(kind=kind, finished_at=None):
        if job.arguments == arguments:
            cancel(job)


def check_grid(arguments: dict[str, Any]) -> None:
    """Refuse now what would otherwise stop the grid after hours of training."""
    shared = TrainingSettings(**arguments["settings"])
    if arguments["split"] == "test":
        raise InputError("the tables are scored on the test split, so train on another")
    if not shared.hold_out:
        raise InputError("ε is fitted on the dialogues held out, so hold out at least one")
    check_split(Corpus.objects.get(pk=arguments["corpus"]), "test")
    for model in MODELS:
        name = f"{arguments['name']}-{model}"
        if not trained_already(name, recipe_of(arguments, model_settings(model, shared))):
            check_not_in_training(name)


def recipe_of(arguments: dict[str, Any], settings: TrainingSettings) -> dict[str, Any]:
    """What decides a training run's result, as a checkpoint's record has it."""
    corpus = Corpus.objects.get(pk=arguments["corpus"])
    data = {"corpus": corpus.name, "sha256": corpus.digest, "split": arguments["split"]}
    if "transcripts" in arguments:
        data["transcripts"] = arguments["transcripts"]
    return {"settings": settings.filled().model_dump(), "data": data}


def pretraining_of(arguments: dict[str, Any]) -> tuple[str, TrainingSettings] | None:
    """The name and settings of the checkpoint that learns from a job's transcripts."""
    if "transcripts" not in arguments:
        return None
    settings, epochs = TrainingSettings(**arguments["settings"]), arguments["transcripts"]["epochs"]
    return f"{arguments['name']}-pretrained", pretraining_settings(settings, epochs)


def trained_already(name: str, recipe: dict[str, Any]) -> Checkpoint | None:
    """The checkpoint of this name and recipe. Refuses a name that another recipe has taken."""
    checkpoint = Checkpoint.objects.filter(name=name).first()
    if checkpoint and recipe.items() <= checkpoint.record.items():
        return checkpoint
    check_new_name(name)
    return None


def save_curve(job: Job, curve: Curve, steps: int) -> None:
    data = {"curve": curve.model_dump(), "steps": steps}
    job.chunks.update_or_create(key=CURVE, defaults={"data": data})


def check_system(spec: SystemSpec) -> None:
    """Refuse a checkpoint or an endpoint that does not exist."""
    if spec.endpoint:
        find_endpoint(spec.endpoint)
    elif spec.checkpoint and not Checkpoint.objects.filter(name=spec.checkpoint).exists():
        raise InputError(f"no checkpoint is named {spec.checkpoint}")


def system_name(spec: SystemSpec) -> str:
    """A default name, such as `softmax-greedy`."""
    return f"{spec.checkpoint or Path(spec.model).name}-{spec.strategy}"


def check_split(corpus: Corpus, split: str) -> None:
    if split not in (splits := CorpusFiles(corpus.path).splits):
        raise InputError(f"{corpus.name} has no {split} split, only {', '.join(splits)}")
