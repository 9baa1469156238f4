"""Stores a study's items, a part at a time, so that annotators never wait for more than one."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from tempfile import TemporaryFile

from annotation.actions.dealing import DEALT, Dealer
from annotation.actions.locking import check_hosted, in_turn, lock
from annotation.actions.scores import outdate_scores, request_scores
from annotation.models import Item, Reply, Study
from annotation.queries.search import search_text
from annotation.queries.studies import items_of, roles_in
from annotation.rows import Rows
from corpora import items as values
from corpora.errors import InputError
from corpora.items import ITEMS_A_PART, ItemSet
from corpora.roles import with_roles

_ITEMS, _REPLIES = Rows(Item), Rows(Reply)
_COLUMNS = ("study_id", "number", "name", "dialogue", "references", "grounding", "context")
_DONORS = 500  # of the study's own items, for the controls of a few new ones


def store(study: Study, item_set: ItemSet) -> None:
    """Append the items, and any system that is new. The caller saves the study."""
    systems = dict(study.systems.values_list("name", "pk"))
    for name in (name for name in item_set.systems if name not in systems):
        systems[name] = study.systems.create(name=name, **vars(item_set.systems[name])).pk
    for items in _in_parts(item_set.items):
        rows = [_row(study, n, item) for n, item in enumerate(items, study.item_count)]
        text = search_text(
            [i.id, *[m.content for m in i.context], *i.replies.values()] for i in items
        )
        with in_turn():
            study.search_texts.create(first=study.item_count, text=text)
            _ITEMS.insert_all(_COLUMNS, rows)
            ids = study.items.filter(number__gte=study.item_count).order_by("number")
            _store_replies(
                (pk, systems[system], text)
                for pk, item in zip(ids.values_list("pk", flat=True), items, strict=True)
                for system, text in item.replies.items()
            )
        study.item_count += len(items)


def store_system(study: Study, system_id: int, replies: Mapping[str, str]) -> None:
    """One more system's replies, by item."""
    rows = study.items.order_by("number").values_list("pk", "name")
    for first in range(0, study.item_count, ITEMS_A_PART):
        items = list(rows.filter(number__gte=first, number__lt=first + ITEMS_A_PART))
        _store_replies((pk, system_id, replies[name]) for pk, name in items if name in replies)
        text = search_text([replies.get(name, "")] for _, name in items)
        study.search_texts.create(first=first, text=text)


def _store_replies(rows: Iterable[tuple[int, int, str]]) -> None:
    _REPLIES.insert_all(("item_id", "system_id", "text"), rows)


def extend(study: Study, parts: Iterable[ItemSet]) -> int:
    """Add the items that the study lacks, and return how many were new.

    All are checked before any is added. Each part then joins the study whole, with its slots, so
    that after a crash the same call adds the rest.
    """
    check_hosted(study)
    dealer, count, added = Dealer(study), 0, 0
    with TemporaryFile() as checked:
        for part in parts:
            for items in _in_parts(part.items):
                new = _new_among(study, replace(part, items=items))
                dealer.expect(study, new)
                pickle.dump(new, checked)
                count += 1
        checked.seek(0)
        for _ in range(count):
            added += _add(study.pk, pickle.load(checked), dealer)
    if added:
        request_scores(study, study.metrics)
    return added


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


def _in_parts(items: list[values.Item]) -> Iterator[list[values.Item]]:
    return (items[start : start + ITEMS_A_PART] for start in range(0, len(items), ITEMS_A_PART))


def _row(study: Study, number: int, item: values.Item) -> Sequence[object]:
    context = [message.as_json() for message in item.context]
    return study.pk, number, item.id, item.dialogue, item.references, item.grounding, context


def _new_among(study: Study, given: ItemSet) -> list[values.Item]:
    """With a reply from each reference and control that the study makes itself."""
    given, roles = openings(given) if study.live else given, roles_in(study)
    if strangers := [name for name in given.systems if name not in roles]:
        raise InputError(f"the study has no system {strangers[0]}, only {', '.join(roles)}")
    again = study.items.filter(name__in=[item.id for item in given.items])
    known = {item.id: item for item in items_of(study, again)}
    for item in (item for item in given.items if item.id in known):
        old = known[item.id]
        same = all(
            old.replies.get(name) == text or roles[name] == "control"
            for name, text in item.replies.items()
        )
        if not same or old.context != item.context:
            raise InputError(f"the study has another item with the id {item.id}; change the new id")
    new = replace(given, items=[item for item in given.items if item.id not in known])
    if study.live or not new.items:
        return new.items
    made = {name: role for name, role in roles.items() if role != "model"}
    if not all(item.references for item in new.items):
        made = {name: role for name, role in made.items() if role != "reference"}
    wanted = any(role == "control" and name not in new.systems for name, role in made.items())
    donors = items_of(study, study.items.filter(number__lte=_DONORS)) if wanted else []
    new = with_roles(new, made, study.seed, donors)
    check_replies(new)
    return new.items


@in_turn()
def _add(study_id: int, items: list[values.Item], dealer: Dealer) -> int:
    study = lock(study_id)
    # Someone else may have added the same file since it was checked.
    taken = set(study.items.filter(name__in=[i.id for i in items]).values_list("name", flat=True))
    if not (items := [item for item in items if item.id not in taken]):
        return 0
    start = study.item_count
    store(study, ItemSet(items, {}))
    dealer.deal(study, start)
    study.save(update_fields=["item_count", *DEALT])
    outdate_scores(study)
    return len(items)
