"""Makes the slots that a design asks for. The caller holds the study's lock and saves it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from random import Random

from django.db.models import Count, Max

from annotation.actions.locking import in_turn
from annotation.actions.rounds import check_budget, deal_round
from annotation.actions.slots import promote_surplus
from annotation.models import Page, Reply, Slot, Study
from annotation.protocols import protocol_of
from annotation.rows import Rows, fetch
from corpora.errors import InputError
from corpora.limits import MAX_SLOTS

# The columns of a study that dealing changes.
DEALT = ("orders_dealt", "hands_dealt", "common_pages", "most_pages", "contenders", "undealt")

_SLOTS = Rows(Slot)
_SLOT_COLUMNS = ("study_id", "item_id", "systems", "rank", "row", "hand", "filled")
_SLOTS_A_PART = 10_000


@dataclass(slots=True)
class _NewSlot:
    item_id: int
    systems: str
    rank: int
    row: int
    hand: int | None = None


def deal(study: Study) -> None:
    """Give every item that is not common the slots it lacks.

    An item's slots are next to each other in rank, so items are finished one after another.
    """
    if study.budget:
        check_budget(study)
        study.most_pages = study.item_count
        if not study.slots.exists():
            deal_round(study)
        return
    counts = study.slots.filter(rank__gte=0).values_list("item", "systems").annotate(n=Count("pk"))
    dealt = {(item, systems): n for item, systems, n in counts}
    rows, total = Counter[str](), sum(dealt.values())
    for (_, systems), n in dealt.items():
        rows[systems] += n
    groups = []
    for item_id, systems in _groups(study, study.common, study.item_count):
        groups.append(_slots(study, item_id, systems, dealt.get((item_id, systems), 0), rows))
        if (total := total + len(groups[-1])) > MAX_SLOTS:
            raise InputError(f"the design needs more than the limit of {MAX_SLOTS:,} pages")
    check_quota(study, total)
    study.most_pages = study.common_pages + len(groups)
    last_hand = study.slots.aggregate(last=Max("hand"))["last"]
    _cut(study, [slots for slots in groups if slots], 0 if last_hand is None else last_hand + 1)
    new = chain.from_iterable(groups)
    while part := list(islice(new, _SLOTS_A_PART)):
        with in_turn():
            values = ((study.pk, s.item_id, s.systems, s.rank, s.row, s.hand, False) for s in part)
            _SLOTS.insert_all(_SLOT_COLUMNS, values)
    surplus = Page.objects.filter(annotator__study=study, status=Page.Status.SURPLUS)
    for item_id, systems in list(surplus.values_list("item_id", "systems")):
        promote_surplus(study, item_id, systems)


def deal_afresh(study: Study) -> None:
    """Only while the study has no pages."""
    if study.common > (items := study.item_count):
        raise InputError(f"the design has {study.common} common items, but there are only {items}")
    fetch("DELETE FROM annotation_slot WHERE study_id = %s", study.pk)
    study.annotators.update(hand=None, next_rank=0)
    common = Slot.objects.bulk_create(
        (
            Slot(study=study, item_id=item_id, systems=systems, rank=-number, filled=True)
            for number, (item_id, systems) in enumerate(_groups(study, 0, study.common), 1)
        ),
        batch_size=5000,
    )
    study.orders_dealt, study.hands_dealt, study.common_pages = 0, 0, len(common)
    study.contenders, study.undealt = [], 0
    deal(study)
    if not study.live and not study.slots.exists():
        raise InputError("no item has two different replies, so there is no pair to judge")


def recut(study: Study) -> None:
    """Share what is still unfilled into hands of a new quota."""
    check_quota(study, study.slots.filter(rank__gte=0).count())
    groups: dict[tuple[int, str], list[Slot]] = {}
    for slot in study.slots.filter(filled=False).order_by("rank"):
        groups.setdefault((slot.item_id, slot.systems), []).append(slot)
    study.slots.update(hand=None)
    study.annotators.update(hand=None)
    study.hands_dealt = 0
    if study.quota and not study.budget:
        _cut(study, list(groups.values()), 0)
        unfilled = [slot for slots in groups.values() for slot in slots]
        Slot.objects.bulk_update(unfilled, ["hand"], batch_size=500)


def check_quota(study: Study, slots: int) -> None:
    if study.quota and study.quota < study.common_pages:
        raise InputError(f"the common items take {study.common_pages} pages, more than the quota")
    if study.quota == study.common_pages and slots:
        raise InputError("the common items use up the quota, so nobody could rate the other items")


def _groups(study: Study, start: int, stop: int) -> Iterator[tuple[int, str]]:
    """Each item, with each group of systems that is judged on one page."""
    protocol = protocol_of(study)
    items = study.items.filter(number__gte=start, number__lt=stop).order_by("number")
    texts: Iterator[tuple[int, dict[int, str | None]]]
    if study.live:
        served: dict[int, str | None] = dict.fromkeys(study.systems.values_list("pk", flat=True))
        texts = ((pk, served) for pk in (items.values_list("pk", flat=True) if served else ()))
    elif protocol.pairwise or protocol.whole_dialogue:
        replies = Reply.objects.filter(item__in=items).order_by("item__number")
        by_item = groupby(replies.values_list("item", "system", "text"), lambda row: row[0])
        texts = ((pk, {system: text for _, system, text in rows}) for pk, rows in by_item)
    else:  # All of an item's replies share its page, whatever they say.
        texts = ((pk, {}) for pk in items.values_list("pk", flat=True))
    # Otherwise everyone would meet the systems in the same order.
    rng = Random(f"{study.seed}/groups")
    for item_id, by_system in texts:
        if len(groups := protocol.groups(by_system)) > 1:
            rng.shuffle(groups)
        yield from ((item_id, " ".join(map(str, group))) for group in groups)


def _slots(
    study: Study, item_id: int, systems: str, dealt: int, rows: Counter[str]
) -> list[_NewSlot]:
    slots = []
    for _ in range(study.overlap - dealt):
        rank = study.orders_dealt
        # Each pair of systems has its own run of orders, so that its sides are balanced.
        row = rows[systems] if systems else rank
        slots.append(_NewSlot(item_id, systems, rank, row))
        study.orders_dealt += 1
        rows[systems] += 1
    return slots


def _cut(study: Study, groups: Sequence[Sequence[Slot | _NewSlot]], first_hand: int) -> None:
    """Under a quota, slots are cut into hands, each one person's share and with nothing twice.

    People whose quotas add up to the slots then fill them all, in whatever order they work.
    """
    if not study.quota or not groups:
        return
    share = min(study.quota - study.common_pages, len(groups))
    copies = range(max(map(len, groups)))
    in_turn = (slots[copy] for copy in copies for slots in groups if copy < len(slots))
    for index, slot in enumerate(in_turn):
        slot.hand = first_hand + index // share
