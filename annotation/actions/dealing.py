"""Makes the slots that a design asks for. The caller holds the study's lock and saves it."""

from django.db.models import Count, Max

from annotation.actions.slots import promote_surplus
from annotation.models import Page, Slot, Study
from corpora.errors import InputError
from corpora.limits import MAX_SLOTS


def check_design(study: Study) -> None:
    items = study.item_count
    if study.common > items:
        raise InputError(f"the design has {study.common} common items, but there are only {items}")
    if study.quota == study.common < items:
        raise InputError("the common items use up the quota, so nobody could rate the other items")
    if items * study.overlap > MAX_SLOTS:
        raise InputError(f"items × overlap is above the limit of {MAX_SLOTS:,} pages")


def deal(study: Study) -> None:
    """Give every item that is not common the slots it lacks.

    An item's slots are next to each other in rank, so items are finished one after another.
    """
    items = study.items.filter(number__gte=study.common).annotate(dealt=Count("slots"))
    short = items.filter(dealt__lt=study.overlap).order_by("number").values_list("pk", "dealt")
    by_item = []
    for item_id, dealt in short:
        ranks = range(study.orders_dealt, study.orders_dealt + study.overlap - dealt)
        by_item.append([Slot(study_id=study.pk, item_id=item_id, rank=rank) for rank in ranks])
        study.orders_dealt = ranks.stop
    last_hand = study.slots.aggregate(last=Max("hand"))["last"]
    _cut(study, by_item, 0 if last_hand is None else last_hand + 1)
    Slot.objects.bulk_create((slot for slots in by_item for slot in slots), batch_size=5000)
    surplus = Page.objects.filter(annotator__study=study, status=Page.Status.SURPLUS)
    for item_id in list(surplus.values_list("item_id", flat=True)):
        promote_surplus(study, item_id)


def deal_afresh(study: Study) -> None:
    """Only while the study has no pages."""
    study.slots.all().delete()
    study.annotators.update(hand=None, next_rank=0)
    study.orders_dealt = study.hands_dealt = 0
    deal(study)


def recut(study: Study) -> None:
    """Share what is still unfilled into hands of a new quota."""
    by_item: dict[int, list[Slot]] = {}
    for slot in study.slots.filter(filled=False).order_by("rank"):
        by_item.setdefault(slot.item_id, []).append(slot)
    study.slots.update(hand=None)
    study.annotators.update(hand=None)
    study.hands_dealt = 0
    if study.quota:
        _cut(study, list(by_item.values()), 0)
        unfilled = [slot for slots in by_item.values() for slot in slots]
        Slot.objects.bulk_update(unfilled, ["hand"], batch_size=500)


def _cut(study: Study, by_item: list[list[Slot]], first_hand: int) -> None:
    """Under a quota, slots are cut into hands, each one person's share and with no item twice.

    People whose quotas add up to the slots then fill them all, in whatever order they work.
    """
    if not study.quota or not by_item:
        return
    share = min(study.quota - study.common, len(by_item))
    rounds = range(max(map(len, by_item)))
    in_turn = (slots[copy] for copy in rounds for slots in by_item if copy < len(slots))
    for index, slot in enumerate(in_turn):
        slot.hand = first_hand + index // share
