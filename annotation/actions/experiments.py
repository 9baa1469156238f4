"""Checks simulations and extrinsic evaluations, for the forms, the API and the commands alike."""

from pathlib import PurePath
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from annotation.actions.artifacts import store_items
from annotation.actions.generating import (
    check_not_in_training,
    check_split,
    check_system,
    recipe_of,
    system_name,
    trained_already,
    web_arguments,
)
from annotation.actions.jobs import add_job, set_owner
from annotation.models import Corpus, Job
from corpora.errors import InputError
from corpora.items import ItemSet
from corpora.limits import MAX_NAME
from corpora.names import check_label
from generation.extrinsic_settings import MODELS, Extrinsic
from generation.settings import TrainingSettings
from generation.simulation import Cast, SelfChat, TargetGuided
from generation.synthetic import teachers


class Experiment(NamedTuple):
    """A job that has been checked, and not yet queued."""

    kind: str
    title: str
    arguments: dict[str, Any]


def queue(experiment: Experiment, owner: User) -> Job:
    with transaction.atomic():
        kind, title, arguments = experiment
        return set_owner(add_job(kind, title, Job.Queue.GPU, arguments), owner)


def simulation(
    chosen: SelfChat, cast: Cast, items: ItemSet | None, corpus: Corpus | None, split: str
) -> Experiment:
    guided = isinstance(chosen, TargetGuided)
    sources = sum(map(bool, (items, corpus, chosen.openings)))
    if sources > 1:
        raise InputError("take the openings from one place: a file, a corpus, or typed ones")
    _check_cast(cast, guided=guided, opened=bool(sources))
    if isinstance(chosen, TargetGuided) and not (chosen.targets or items):
        raise InputError("give some targets, or items that each have a `grounding.target`")
    names = [agent.name.strip() or system_name(agent) for agent in cast.systems]
    for name in names:
        check_label(name, "a system's name", MAX_NAME)
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise InputError(f"two systems would be named {name}; name them apart")
    arguments: dict[str, Any] = {
        "settings": chosen.model_dump(mode="json"),
        "systems": [a.model_dump() | {"name": n} for a, n in zip(cast.systems, names, strict=True)],
        "partner": cast.partner and cast.partner.model_dump(),
    }
    if corpus:
        check_split(corpus, split)
        arguments |= {"corpus": corpus.pk, "split": split}
    elif items:
        arguments["openings"] = store_items(items)
    kind, title = ("target_guided", "Target-guided") if guided else ("self_chat", "Self-chat")
    return Experiment(kind, f"{title}: {', '.join(names)}", arguments)


def extrinsic(training: dict[str, Any], synthetic: ItemSet, chosen: Extrinsic) -> Experiment:
    """`training` holds the arguments of a `train` job. Refuses now what would stop it hours in."""
    if training["split"] == "test":
        raise InputError("the models are compared on the test split, so train on another")
    for split in (training["split"], "test"):
        check_split(Corpus.objects.get(pk=training["corpus"]), split)
    systems = teachers(synthetic, chosen.systems)
    if not (systems or chosen.learn_contexts or any(item.references for item in synthetic.items)):
        raise InputError("the synthetic corpus has neither a model's replies nor references")
    if not training["name"].strip():
        raise InputError("give a name, which starts the checkpoints' names")
    arguments = training | {
        "synthetic": store_items(synthetic),
        "extrinsic": chosen.model_dump(mode="json") | {"systems": systems},
    }
    for name, recipe in recipes(arguments).values():
        if not trained_already(name, recipe):
            check_not_in_training(name)
    return Experiment("extrinsic", f"Extrinsic evaluation {training['name']}", arguments)


def web_training(name: str, corpus: Corpus, split: str, shared: TrainingSettings) -> dict[str, Any]:
    if Job.objects.filter(kind="extrinsic", finished_at=None, arguments__name=name).exists():
        raise InputError(f"an evaluation named {name} is under way; choose another name")
    return web_arguments(name, corpus, split, shared)


def recipes(arguments: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each model's checkpoint name and recipe. The real one's is that of plain `train`."""
    found = {}
    used = {k: v for k, v in arguments["extrinsic"].items() if k != "test_dialogues"}
    for model in MODELS:
        recipe = recipe_of(arguments, TrainingSettings(**arguments["settings"]))
        if model != "real":
            source = {"sha256": PurePath(arguments["synthetic"]).stem, "with_real": model == "both"}
            recipe["data"]["synthetic"] = source | used
        found[model] = f"{arguments['name']}-{model}", recipe
    return found


def carry_on(job: Job) -> None:
    """A command given again takes over what its interrupted job had saved."""
    if job.owner_id or job.chunks.exists():
        return
    stopped = Job.objects.filter(
        kind=job.kind, owner=None, state__in=(Job.State.FAILED, Job.State.CANCELLED)
    )
    for earlier in stopped.order_by("-pk"):
        if earlier.arguments == job.arguments and earlier.chunks.update(job=job):
            return


def _check_cast(cast: Cast, *, guided: bool, opened: bool) -> None:
    for agent in cast.systems:
        user = cast.partner or agent
        check_system(agent)
        check_system(user)
        if guided and agent.checkpoint:
            raise InputError(f"{agent.checkpoint} cannot be told a target; choose a chat model")
        if user.checkpoint:
            raise InputError(
                f"{user.checkpoint} writes only the system's side; give a chat model as the partner"
            )
        if not opened and agent.strategy == user.strategy == "greedy":
            raise InputError(
                "with no openings, greedy decoding gives the same conversation again and again"
            )
