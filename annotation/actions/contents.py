"""A study's items and systems: storing them, and adding to them later."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from annotation.actions import jobs
from annotation.actions.dealing import DEALT, deal, deal_afresh
from annotation.actions.generating import check_system
from annotation.actions.locking import check_hosted, in_turn, lock, mark_changed
from annotation.actions.scores import UPLOADED, request_scores
from annotation.models import Item, Reply, Score, Study, System
from annotation.queries.studies import has_started, items_of
from annotation.rows import Rows
from corpora import items as values
from corpora.errors import InputError, first_fault
from corpora.items import ItemSet, Role
from corpora.limits import MAX_STUDY_SYSTEMS, MAX_SYSTEMS
from corpora.names import Spellings
from corpora.sampling import with_control, with_original
from generation.settings import SystemSpec
from metrics.statistics.wording import counted

_ITEMS, _REPLIES = Rows(Item), Rows(Reply)
_ITEM_COLUMNS = (
    "study_id",
    "name",
    "number",
    "dialogue",
    "references",
    "grounding",
    "context",
    "words",
)
ITEMS_A_PART = 1000
_DONORS = 500  # of the study's own items, for the controls of a few new ones


def with_roles(
    item_set: ItemSet, roles: Mapping[str, Role], seed: int, donors: Sequence[values.Item] = ()
) -> ItemSet:
    """Apply a config's roles. A reference or a control that the items lack is made here."""
    items, systems = item_set.items, dict(item_set.systems)
    _check_spellings([*systems, *roles])
    for name, role in roles.items():
        if name in systems:
            systems[name] = replace(systems[name], role=role)
        elif role == "reference":
            items, systems[name] = with_original(items, name), values.System(role)
        elif role == "control":
            items = with_control(items, name, [*items, *donors], Random(f"{seed}/{name}"))
            systems[name] = values.System(role, {"seed": seed})
        else:
            raise InputError(f"the config names the system {name}, which has no replies")
    return replace(item_set, items=items, systems=systems)


def check_room(study: Study, systems: int) -> None:
    together = study.protocol == "single_turn" and not study.live
    if together and min(systems, study.page_size or systems) > MAX_STUDY_SYSTEMS:
        raise InputError(
            f"there are {systems} systems, and a page holds at most {MAX_STUDY_SYSTEMS}; "
            "set a budget and a page size"
        )
    if systems > MAX_SYSTEMS:
        raise InputError(f"there are {systems} systems, and the limit is {MAX_SYSTEMS}")


def check_replies(item_set: ItemSet) -> None:
    if not item_set.systems:
        raise InputError("the items have no replies to rate")
    if bare := next((item for item in item_set.items if not item.replies), None):
        raise InputError(f"item {bare.id} has no replies to rate")


def openings(item_set: ItemSet) -> ItemSet:
    """For a live study, whose replies come in its chats."""
    return ItemSet([replace(item, replies={}, references=()) for item in item_set.items], {})


def blank_openings(count: int) -> ItemSet:
    return ItemSet([values.Item(f"chat-{number + 1}", ()) for number in range(count)], {})


def remarks_on(item_set: ItemSet) -> list[str]:
    """What whoever imports these items should know."""
    missing = {s: sum(s not in item.replies for item in item_set.items) for s in item_set.systems}
    gaps = (f"{s} has no reply for {counted(n, 'item')}." for s, n in missing.items() if n)
    return [*item_set.notes, *gaps]


def store(study: Study, item_set: ItemSet) -> None:
    """Append the items, and any system that is new. The caller saves the study."""
    systems = dict(study.systems.values_list("name", "pk"))
    for name in (name for name in item_set.systems if name not in systems):
        systems[name] = study.systems.create(name=name, **vars(item_set.systems[name])).pk
    for start in range(0, len(item_set.items), ITEMS_A_PART):
        items = list(enumerate(item_set.items[start : start + ITEMS_A_PART], study.item_count))
        rows = [
            (
                *(study.pk, item.id, number, item.dialogue, item.references, item.grounding),
                [message.as_json() for message in item.context],
                "\n".join([item.id, *(message.content for message in item.context)]).casefold(),
            )
            for number, item in items
        ]
        with in_turn():
            _ITEMS.insert_all(_ITEM_COLUMNS, rows)
            ids = dict(study.items.filter(number__gte=study.item_count).values_list("number", "pk"))
            _store_replies(
                (ids[n], systems[s], text) for n, i in items for s, text in i.replies.items()
            )
        study.item_count += len(items)


def _store_replies(rows: Iterable[tuple[int, int, str]]) -> None:
    _REPLIES.insert_all(("item_id", "system_id", "text"), rows)


@transaction.atomic
def extend(study: Study, item_set: ItemSet) -> int:
    """Add the items that the study lacks, or raise and add none. Returns how many were new."""
    check_hosted(study)
    study = lock(study.pk)
    roles: dict[str, Role] = dict(study.systems.values_list("name", "role"))  # type: ignore[arg-type]
    item_set = openings(item_set) if study.live else item_set
    if strangers := [name for name in item_set.systems if name not in roles]:
        raise InputError(f"the study has no system {strangers[0]}, only {', '.join(roles)}")
    taken = dict(study.items.values_list("name", "number"))
    again = [taken[item.id] for item in item_set.items if item.id in taken]
    among = study.items.filter(number__lte=max([_DONORS, *again]))
    known = {item.id: item for item in items_of(study, among)}
    for item in (item for item in item_set.items if item.id in known):
        old = known[item.id]
        same = all(
            old.replies.get(name) == text or roles[name] == "control"
            for name, text in item.replies.items()
        )
        if not same or old.context != item.context:
            raise InputError(f"the study has another item with the id {item.id}; change the new id")
    if not (new := [item for item in item_set.items if item.id not in known]):
        return 0
    made = {name: role for name, role in roles.items() if role != "model"}
    if not all(item.references for item in new):
        made = {name: role for name, role in made.items() if role != "reference"}
    item_set = ItemSet(new, item_set.systems)
    if not study.live:
        item_set = with_roles(item_set, made, study.seed, list(known.values()))
        check_replies(item_set)
    store(study, item_set)
    deal(study)
    study.save(update_fields=["item_count", *DEALT])
    _score_again(study)
    return len(new)


def check_new_system(study: Study, name: str) -> None:
    check_hosted(study)
    names = list(study.systems.values_list("name", flat=True))
    if name in names:
        raise InputError(f"the study already has a system named {name}")
    _check_spellings([*names, name])
    check_room(study, len(names) + 1)
    if study.budget and has_started(study):
        raise InputError("the budget is already being spent on the other systems; clone the study")


@transaction.atomic
def add_system(study: Study, name: str, system: values.System, replies: Mapping[str, str]) -> None:
    """`replies` is by item. Pages that have been opened stay as they are."""
    study = lock(study.pk)
    check_new_system(study, name)
    row = System.objects.create(study=study, name=name, **vars(system))
    items = list(study.items.order_by("number").values_list("name", "pk"))
    _store_replies((pk, row.pk, replies[item]) for item, pk in items if item in replies)
    _deal_for_new_system(study)
    _score_again(study)


@transaction.atomic
def add_live_system(study: Study, name: str, given: Mapping[str, Any]) -> None:
    study = lock(study.pk)
    check_new_system(study, name)
    spec = checked_spec(name, given)
    study.systems.create(name=name, spec=spec, provenance=spec)
    _deal_for_new_system(study)
    mark_changed(study)


def checked_spec(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        spec = SystemSpec.model_validate(given)
    except ValidationError as error:
        raise InputError(f"in the system {name}, {first_fault(error)}") from error
    check_system(spec)
    return spec.model_dump(exclude_defaults=True)


def _deal_for_new_system(study: Study) -> None:
    (deal if has_started(study) else deal_afresh)(study)
    study.save(update_fields=DEALT)


def _check_spellings(names: Sequence[str]) -> None:
    spellings = Spellings("system")
    try:
        for name in names:
            spellings.check(name)
    except ValueError as error:
        raise InputError(str(error)) from error


def _score_again(study: Study) -> None:
    """Scores by system no longer cover all its replies. Scores by reply still hold."""
    for job in study.jobs.filter(kind="score", finished_at=None):
        jobs.cancel(job)
    Score.objects.filter(system__study=study, reply=None).exclude(signature=UPLOADED).delete()
    mark_changed(study)
    request_scores(study, study.metrics)
