"""Leases and fills slots. Every function here needs the caller to hold the study's lock."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotation.actions.locking import mark_changed
from annotation.actions.rounds import deal_round_if_due
from annotation.models import Annotator, Page, Slot, Study
from annotation.queries.pages import PAGES
from annotation.rows import Rows, fetch

# What a submit sets in a page.
SUBMITTED = (
    *("answers", "comment", "flagged", "attentive", "seconds", "revision", "submitted_at"),
    *("status", "slot_id"),
)

_SLOTS = Rows(Slot)
_FREE = "(leased_until IS NULL OR leased_until <= %s)"
_IN_HAND = "hand IS NOT NULL AND hand = %s"  # The first part lets SQLite use the partial index.


def lease_next(study: Study, annotator: Annotator) -> Slot | None:
    """Lease a slot on an item that the annotator has not seen. The caller saves the annotator."""
    find = _in_hand if study.quota and not study.budget else _next_in_rank
    while (slot := find(study, annotator)) or deal_round_if_due(study):
        if slot is None:
            continue
        if slot.leased_until is not None:
            Page.objects.filter(slot=slot).update(slot=None)
            if promote_surplus(study, slot.item_id, slot.systems):
                continue
        _lease(study, slot.pk)
        annotator.next_rank = slot.rank + 1
        return slot
    return None


def more_may_come(study: Study, annotator: Annotator) -> bool:
    """Whether a lease that lapses, or another round, could leave this annotator work."""
    if study.undealt and annotator.pages_opened < study.item_count:
        return True
    return _SLOTS.first(f"{_unseen(study)} LIMIT 1", study.pk, annotator.pk) is not None


def renew(study: Study, page: Page) -> None:
    """Extend an open page's lease, or win one back if it lapsed and the item still has room."""
    if page.slot_id is None and page.number > study.common_pages and (slot := _take_like(page)):
        page.slot = slot
        page.save(update_fields=["slot"])
    if page.slot_id is not None:
        _lease(study, page.slot_id)


def seat(study: Study, page: Page) -> None:
    """Save a submitted page: counted if its item has room for it, and otherwise surplus."""
    common = page.number <= study.common_pages
    if page.slot_id is None and not common:
        page.slot = _take_like(page)
    if page.slot_id is not None:
        fetch(
            "UPDATE annotation_slot SET filled = TRUE, leased_until = NULL WHERE id = %s",
            page.slot_id,
        )
    page.status = Page.Status.COUNTED if common or page.slot_id else Page.Status.SURPLUS
    PAGES.update(page, *SUBMITTED)


def release(study: Study, pages: QuerySet[Page]) -> None:
    """Offer to others the slots that these pages hold. Those submitted no longer count."""
    held = Slot.objects.filter(page__in=pages)
    waiting = Page.objects.filter(item=OuterRef("item"), status=Page.Status.SURPLUS)
    reopened = list(held.filter(Exists(waiting)).values_list("item_id", "systems"))
    held.update(filled=False, leased_until=None)
    pages.update(slot=None)
    pages.exclude(submitted_at=None).update(status=Page.Status.EXCLUDED)
    for item_id, systems in reopened:
        promote_surplus(study, item_id, systems)


def promote_surplus(study: Study, item_id: int, systems: str) -> bool:
    """Work that is already done fills a reopened slot before anyone is asked to repeat it."""
    surplus = Page.objects.filter(item_id=item_id, systems=systems, status=Page.Status.SURPLUS)
    if page := surplus.order_by("submitted_at", "pk").first():
        seat(study, page)
        mark_changed(study)
    return page is not None


def _lease(study: Study, slot_id: int) -> None:
    until = timezone.now() + timedelta(minutes=study.lease_minutes)
    fetch("UPDATE annotation_slot SET leased_until = %s WHERE id = %s", until, slot_id)


def _unseen(study: Study) -> str:
    """The condition for the unfilled slots that an annotator could be given. It takes both ids."""
    # Under a budget an item comes again in other company, which may include the same replies.
    alike = "" if study.budget else "AND systems = annotation_slot.systems"
    return f"""WHERE study_id = %s AND NOT filled AND NOT EXISTS (
        SELECT 1 FROM annotation_page
        WHERE annotator_id = %s AND item_id = annotation_slot.item_id {alike})"""


def _offer(study: Study, annotator: Annotator, condition: str, value: int) -> Slot | None:
    clauses = f"{_unseen(study)} AND {_FREE} AND {condition} ORDER BY rank LIMIT 1"
    return _SLOTS.first(clauses, study.pk, annotator.pk, timezone.now(), value)


def _take_like(page: Page) -> Slot | None:
    like = f"WHERE item_id = %s AND systems = %s AND NOT filled AND {_FREE}"
    values = (page.item_id, page.systems, timezone.now())
    if slot := _SLOTS.first(f"{like} ORDER BY leased_until NULLS FIRST LIMIT 1", *values):
        Page.objects.filter(slot=slot).update(slot=None)
    return slot


def _next_in_rank(study: Study, annotator: Annotator) -> Slot | None:
    onward = _offer(study, annotator, "rank >= %s", annotator.next_rank)
    return onward or _offer(study, annotator, "rank < %s", annotator.next_rank)


def _in_hand(study: Study, annotator: Annotator) -> Slot | None:
    if annotator.hand is not None and (slot := _offer(study, annotator, _IN_HAND, annotator.hand)):
        return slot
    if slot := _offer(study, annotator, _IN_HAND, study.hands_dealt):
        study.hands_dealt += 1
        study.save(update_fields=["hands_dealt"])
    # Every hand is out, so take up the fullest: it is the likeliest to have been abandoned.
    elif fullest := fetch(
        f"""SELECT hand FROM annotation_slot {_unseen(study)} AND {_FREE}
        GROUP BY hand ORDER BY COUNT(*) DESC, hand LIMIT 1""",
        study.pk,
        annotator.pk,
        timezone.now(),
    ):
        slot = _offer(study, annotator, _IN_HAND, fullest[0][0])
    if slot:
        annotator.hand = slot.hand
    return slot
