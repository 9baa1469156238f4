"""Leases and fills slots. Every function here needs the caller to hold the study's lock."""

from datetime import timedelta

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.actions.locking import mark_changed
from annotation.actions.rounds import deal_round_if_due
from annotation.models import Annotator, Page, Slot, Study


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
    return _unseen(study, study.slots.filter(filled=False), annotator).exists()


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
        Slot.objects.filter(pk=page.slot_id).update(filled=True, leased_until=None)
    page.status = Page.Status.COUNTED if common or page.slot_id else Page.Status.SURPLUS
    page.save()


def release(study: Study, pages: QuerySet[Page]) -> None:
    """Offer to others the slots that these pages hold. Those submitted no longer count."""
    held = Slot.objects.filter(page__in=pages)
    reopened = list(held.values_list("item_id", "systems"))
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
    Slot.objects.filter(pk=slot_id).update(leased_until=until)


def _available(slots: QuerySet[Slot]) -> QuerySet[Slot]:
    return slots.filter(Q(leased_until=None) | Q(leased_until__lte=timezone.now()), filled=False)


def _unseen(study: Study, slots: QuerySet[Slot], annotator: Annotator) -> QuerySet[Slot]:
    seen = Page.objects.filter(annotator=annotator, item=OuterRef("item"))
    # Under a budget an item comes again in other company, which may include the same replies.
    return slots.filter(~Exists(seen if study.budget else seen.filter(systems=OuterRef("systems"))))


def _offered(study: Study, annotator: Annotator) -> QuerySet[Slot]:
    return _unseen(study, _available(study.slots.all()), annotator).order_by("rank")


def _take_like(page: Page) -> Slot | None:
    slots = _available(Slot.objects.filter(item_id=page.item_id, systems=page.systems))
    if slot := slots.order_by(F("leased_until").asc(nulls_first=True)).first():
        Page.objects.filter(slot=slot).update(slot=None)
    return slot


def _next_in_rank(study: Study, annotator: Annotator) -> Slot | None:
    offered = _offered(study, annotator)
    return offered.filter(rank__gte=annotator.next_rank).first() or offered.first()


def _in_hand(study: Study, annotator: Annotator) -> Slot | None:
    offered = _offered(study, annotator)
    if annotator.hand is not None and (slot := offered.filter(hand=annotator.hand).first()):
        return slot
    if slot := offered.filter(hand=study.hands_dealt).first():
        study.hands_dealt += 1
        study.save(update_fields=["hands_dealt"])
    # Every hand is out, so take up the fullest: it is the likeliest to have been abandoned.
    elif fullest := offered.values("hand").annotate(n=Count("pk")).order_by("-n", "hand").first():
        slot = offered.filter(hand=fullest["hand"]).first()
    if slot:
        annotator.hand = slot.hand
    return slot
