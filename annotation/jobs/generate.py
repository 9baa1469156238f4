"""Writes an items file of some systems' replies."""

from dataclasses import replace
from random import Random
from typing import Any

from annotation.actions.artifacts import store_items, stored_items
from annotation.jobs.writing import shortfalls, write_replies
from annotation.models import Corpus, Job
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System
from corpora.multiwoz.reader import MultiWOZ
from corpora.progress import Progress
from corpora.sampling import sample_items, with_control, with_original
from generation.settings import CommandSystemSpec, Hardware


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    progress(0, 0, "reading the items")
    chosen, hardware = _items(job.arguments), Hardware(**job.arguments["hardware"])
    items, systems = chosen.items, dict(chosen.systems)
    names = [*systems, *(name for name, _ in job.arguments["systems"])]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the items would have two systems named {repeated[0]}")
    notes = []
    for name, given in job.arguments["systems"]:
        spec = CommandSystemSpec(**given)
        replies, system = write_replies(job, spec, name, items, progress, hardware)
        items = [
            replace(item, replies=item.replies | {name: replies[item.id]})
            if item.id in replies
            else item
            for item in items
        ]
        systems[name] = system
        notes += shortfalls(name, system)
    location = store_items(ItemSet(items, systems))
    progress(len(items), len(items), f"{len(items):,} items")
    return {"items": location, "notes": notes}


def _items(arguments: dict[str, Any]) -> ItemSet:
    """The items to reply to, with the original reply and a control where there are references."""
    source: dict[str, Any] = {}
    if "corpus" in arguments:
        corpus = Corpus.objects.get(pk=arguments["corpus"])
        pool = ItemSet(MultiWOZ(corpus.path).items(arguments["split"]), {})
        source = {"corpus": corpus.name, "sha256": corpus.digest, "split": arguments["split"]}
    else:
        pool = stored_items(arguments["items"])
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
