import re
from dataclasses import replace
from random import Random

from django.db import IntegrityError, transaction
from django.db.models import F

from annotation.models import Item, Reply, Slot, Study, System
from corpora.config import Design, StudyConfig
from corpora.errors import InputError
from corpora.items import ItemSet
from corpora.items import System as SystemValue
from corpora.names import Spellings
from corpora.presets import THESIS_RUBRIC
from corpora.sampling import with_control, with_original
from metrics.automatic.registry import check_names

MAX_SYSTEMS = 24
MAX_SLOTS = 2_000_000


def create_study(
    name: str, item_set: ItemSet, config: StudyConfig, *, simulated: bool = False
) -> Study:
    """Make and open a study, or raise and store nothing."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", name):
        raise InputError(
            "a study's name should be up to 80 letters, digits, hyphens or underscores"
        )
    item_set = _with_roles(item_set, config)
    design = config.design
    _check_size(item_set, design)
    with transaction.atomic():
        try:
            study = Study.objects.create(
                name=name,
                title=config.title or name,
                state=Study.State.OPEN,
                rubric=[c.model_dump(mode="json") for c in config.criteria or THESIS_RUBRIC],
                metrics=check_names(config.metrics),
                exclusions=config.exclude.model_dump(exclude_none=True),
                seed=config.seed,
                simulated=simulated,
                orders_dealt=(len(item_set.items) - design.common) * design.overlap,
                **design.model_dump(),
            )
        except IntegrityError as error:
            raise InputError(f"a study named {name} already exists") from error
        items = _store(study, item_set)
        Slot.objects.bulk_create(_slots(study, items[design.common :]), batch_size=5000)
    return study


def lock(study_id: int) -> Study:
    """Take the study's turn for the rest of the transaction. SQLite has taken it at BEGIN."""
    return Study.objects.select_for_update(no_key=True).get(pk=study_id)


def mark_changed(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(version=F("version") + 1)


def set_state(study: Study, state: Study.State) -> None:
    Study.objects.filter(pk=study.pk).update(state=state)


def _with_roles(item_set: ItemSet, config: StudyConfig) -> ItemSet:
    """Apply the config's roles. A reference or a control that the file lacks is made here."""
    items, systems = item_set.items, dict(item_set.systems)
    spellings = Spellings("system")
    try:
        for name in (*systems, *config.systems):
            spellings.check(name)
    except ValueError as error:
        raise InputError(f"in the config, {error}") from error
    for name, role in config.systems.items():
        if name in systems:
            systems[name] = replace(systems[name], role=role)
        elif role == "reference":
            items, systems[name] = with_original(items, name), SystemValue(role)
        elif role == "control":
            items = with_control(items, name, items, Random(f"{config.seed}/{name}"))
            systems[name] = SystemValue(role, {"seed": config.seed})
        else:
            raise InputError(f"the config names the system {name}, which has no replies")
    return ItemSet(items, systems)


def _check_size(item_set: ItemSet, design: Design) -> None:
    items, systems = len(item_set.items), len(item_set.systems)
    if systems > MAX_SYSTEMS:
        raise InputError(f"there are {systems} systems, and a page holds at most {MAX_SYSTEMS}")
    if design.common > items:
        raise InputError(f"the design has {design.common} common items, but there are only {items}")
    if design.quota == design.common < items:
        raise InputError("the common items use up the quota, so nobody could rate the other items")
    if items * design.overlap > MAX_SLOTS:
        raise InputError(f"items × overlap is above the limit of {MAX_SLOTS:,} pages")


def _store(study: Study, item_set: ItemSet) -> list[Item]:
    systems = {
        name: System.objects.create(study=study, name=name, role=s.role, provenance=s.provenance)
        for name, s in item_set.systems.items()
    }
    items = Item.objects.bulk_create(
        (
            Item(
                study_id=study.pk,
                name=item.id,
                number=number,
                dialogue=item.dialogue,
                context=[message.as_json() for message in item.context],
                references=item.references,
                grounding=item.grounding,
            )
            for number, item in enumerate(item_set.items)
        ),
        batch_size=2000,
    )
    Reply.objects.bulk_create(
        (
            Reply(item_id=row.pk, system_id=systems[name].pk, text=text)
            for row, item in zip(items, item_set.items, strict=True)
            for name, text in item.replies.items()
        ),
        batch_size=5000,
    )
    return items


def _slots(study: Study, items: list[Item]) -> list[Slot]:
    """An item's slots are next to each other in rank, so items are finished one after another.

    Under a quota the slots are also cut into hands, each one person's share and with no item
    twice. People whose quotas add up to the slots then fill them all, in whatever order they work.
    """
    share = min(study.quota - study.common, len(items)) if study.quota else None
    return [
        Slot(
            study_id=study.pk,
            item_id=item.pk,
            rank=index * study.overlap + copy,
            hand=(copy * len(items) + index) // share if share else None,
        )
        for index, item in enumerate(items)
        for copy in range(study.overlap)
    ]
