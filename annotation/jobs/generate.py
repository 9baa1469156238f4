"""Writes an items file in which each checkpoint and strategy is a system."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from django.conf import settings

from annotation.actions.artifacts import new_location
from annotation.actions.jobs import save_chunk
from annotation.jobs.running import Progress
from annotation.models import Checkpoint, Corpus, Job
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System
from corpora.items_file import read_items, write_items
from corpora.multiwoz.reader import MultiWOZ
from corpora.sampling import sample_items, with_control, with_original
from generation.settings import SystemSpec
from metrics.extras import require_models

_ITEMS_A_CHUNK = 256


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    progress(0, 0, "reading the items")
    arguments, seed = job.arguments, job.arguments["seed"]
    chosen = _items(arguments)
    items, systems = chosen.items, dict(chosen.systems)
    for checkpoint in (Checkpoint.objects.get(pk=pk) for pk in arguments["checkpoints"]):
        for strategy in arguments["strategies"]:
            name = f"{checkpoint.name}-{strategy}"
            if name in systems:
                raise InputError(f"the items already have replies from a system named {name}")
            spec = SystemSpec(checkpoint=checkpoint.name, strategy=strategy, seed=seed)
            replies, systems[name] = write_replies(job, spec, name, items, progress)
            items = [replace(i, replies=i.replies | {name: replies[i.id]}) for i in items]
    location, path = new_location("items", ".jsonl")
    write_items(ItemSet(items, systems), path)
    progress(len(items), len(items), f"{len(items):,} items")
    return {"items": location}


def write_replies(
    job: Job, spec: SystemSpec, name: str, items: Sequence[Item], progress: Progress
) -> tuple[dict[str, str], System]:
    """One system's replies by item id, saved in chunks so that another attempt carries on.

    An item whose request failed has no reply, and its cause is under `failures` in the provenance.
    """
    require_models("Generation")
    from generation.decoding import generate
    from generation.model import load_model

    checkpoint = Checkpoint.objects.get(name=spec.checkpoint)
    model = load_model(checkpoint.path)
    saved = dict(job.chunks.values_list("key", "data"))
    replies: dict[str, str] = {}
    for start in range(0, len(items), _ITEMS_A_CHUNK):
        progress(start, len(items), name)
        key, part = f"{name}/{start}", items[start : start + _ITEMS_A_CHUNK]
        if key not in saved:
            written = generate(model, part, spec.strategy, seed=f"{spec.seed}/{name}")
            saved[key] = save_chunk(job, key, written)
        replies |= zip((item.id for item in part), saved[key], strict=True)
    provenance = {"checkpoint": checkpoint.name, "sha256": checkpoint.digest, "seed": spec.seed}
    return replies, System("model", provenance | spec.in_effect() | {"training": checkpoint.record})


def _items(arguments: dict[str, Any]) -> ItemSet:
    """The items to reply to, with the original reply and a control where there are references."""
    source: dict[str, Any] = {}
    if "corpus" in arguments:
        corpus = Corpus.objects.get(pk=arguments["corpus"])
        pool = ItemSet(MultiWOZ(corpus.path).items(arguments["split"]), {})
        source = {"corpus": corpus.name, "sha256": corpus.digest, "split": arguments["split"]}
    else:
        pool = read_items(Path(settings.ARTIFACTS, arguments["items"]), need_replies=False)
    rng, count = Random(arguments["seed"]), arguments["count"]
    items: list[Item] = sample_items(pool.items, count, rng) if count else pool.items
    systems = dict(pool.systems)
    taken = {*systems, *(system.role for system in systems.values())}
    if all(item.references for item in items):
        if not taken & {"original", "reference"}:
            items, systems["original"] = (
                with_original(items, "original"),
                System("reference", source),
            )
        if "control" not in taken and len({item.dialogue or item.id for item in pool.items}) > 1:
            items = with_control(items, "control", pool.items, rng)
            systems["control"] = System("control", source | {"seed": arguments["seed"]})
    return ItemSet(items, systems)
