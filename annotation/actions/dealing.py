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
from corpora.items import Item
from corpora.limits import MAX_SLOTS, MAX_STUDY_SYSTEMS, MAX_SYSTEMS

# The columns of a study that dealing changes.
DEALT = (
    "slot_count",
    "orders_dealt",
    "hands_dealt",
    "common_pages",
    "most_pages",
    "contenders",
    "undealt",
)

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


class Dealer:
    """Remembers what a study's slots come to, so that dealing a part costs only that part."""

    def __init__(self, study: Study) -> None:
        counts = study.slots.filter(rank__gte=0).values_list("systems").annotate(n=Count("pk"))
        self._rows, self._expected = Counter(dict(counts)), 0

    def expect(self, study: Study, items: Sequence[Item]) -> None:
        """Refuse items whose slots would pass the limit, before any is stored."""
        protocol, served = protocol_of(study), dict.fromkeys(range(study.systems.count()))
        for item in [] if study.budget else items:
            texts = served if study.live else dict(enumerate(item.replies.values()))
            self._expected += study.overlap * len(protocol.groups(texts))
        _check_total(self._rows.total() + self._expected)

    def deal(self, study: Study, start: int = 0) -> None:
        """Give every item from `start` on that is not common the slots it lacks.

        An item's slots are next to each other in rank, so items are finished one after another.
        """
        if study.budget:
            study.most_pages = study.item_count
            if not start:
                check_budget(study)
            if not study.slots.exists():
                deal_round(study)
            return
        items = study.items.filter(number__gte=max(start, study.common))
        counts = Slot.objects.filter(item__in=items).values_list("item", "systems")
        dealt = {(item, systems): n for item, systems, n in counts.annotate(n=Count("pk"))}
        groups, total = [], self._rows.total()
        for group in _groups(study, max(start, study.common), study.item_count):
            groups.append(self._slots(study, *group, study.overlap - dealt.get(group, 0)))
            _check_total(total := total + len(groups[-1]))
        check_quota(study, total)
        study.slot_count = (study.slot_count + sum(map(len, groups))) if start else total
        study.most_pages = (study.most_pages if start else study.common_pages) + len(groups)
        if study.quota:
            in_hand = study.slots.filter(filled=False, hand__isnull=False)
            last = in_hand.aggregate(last=Max("hand", default=-1))["last"]
            _cut(study, [slots for slots in groups if slots], max(last + 1, study.hands_dealt))
        new = chain.from_iterable(groups)
        while part := list(islice(new, _SLOTS_A_PART)):
            with in_turn():
                rows = [
                    (study.pk, s.item_id, s.systems, s.rank, s.row, s.hand, False) for s in part
                ]
                _SLOTS.insert_all(_SLOT_COLUMNS, rows)
        surplus = Page.objects.filter(item__in=items, status=Page.Status.SURPLUS)
        for item_id, systems in list(surplus.values_list("item_id", "systems") if dealt else ()):
            promote_surplus(study, item_id, systems)

    def _slots(self, study: Study, item_id: int, systems: str, count: int) -> list[_NewSlot]:
        rank, count = study.orders_dealt, max(count, 0)
        # Each pair of systems has its own run of orders, so that its sides are balanced.
        row = self._rows[systems] if systems else rank
        study.orders_dealt += count
        self._rows[systems] += count
        return [_NewSlot(item_id, systems, rank + n, row + n) for n in range(count)]


def deal(study: Study) -> None:
    Dealer(study).deal(study)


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
    study.contenders, study.undealt, study.slot_count = [], 0, 0
    deal(study)
    if not study.live and not study.slots.exists():
        raise InputError("no item has two different replies, so there is no pair to judge")


def recut(study: Study) -> None:
    """Share what is still unfilled into hands of a new quota."""
    check_quota(study, study.slot_count)
    unfilled, ids = study.slots.filter(filled=False), []
    groups: dict[tuple[int, str], list[_NewSlot]] = {}
    for pk, item_id, systems in unfilled.order_by("rank").values_list("pk", "item", "systems"):
        ids.append((pk, slot := _NewSlot(item_id, systems, 0, 0)))
        groups.setdefault((item_id, systems), []).append(slot)
    study.slots.filter(hand__isnull=False).update(hand=None)
    study.annotators.update(hand=None)
    study.hands_dealt = 0
    if not study.budget:
        _cut(study, list(groups.values()), 0)
        _SLOTS.update_all("hand", ((pk, s.hand) for pk, s in ids if s.hand is not None))


def check_room(study: Study, systems: int) -> None:
    together = not (study.live or protocol_of(study).pairwise or protocol_of(study).whole_dialogue)
    if together and min(systems, study.page_size or systems) > MAX_STUDY_SYSTEMS:
        raise InputError(
            f"there are {systems} systems, and a page holds at most {MAX_STUDY_SYSTEMS}; "
            "set a budget and a page size"
        )
    if systems > MAX_SYSTEMS:
        raise InputError(f"there are {systems} systems, and the limit is {MAX_SYSTEMS}")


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
    elif study.protocol != "single_turn":
        replies = Reply.objects.filter(item__in=items).order_by("item__number")
        by_item = groupby(
            replies.values_list("item", "system", "text").iterator(), lambda row: row[0]
        )
        texts = ((pk, {system: text for _, system, text in rows}) for pk, rows in by_item)
    else:  # All of an item's replies share its page, whatever they say.
        texts = ((pk, {}) for pk in items.values_list("pk", flat=True))
    # Otherwise everyone would meet the systems in the same order.
    rng = Random(f"{study.seed}/groups")
    for item_id, by_system in texts:
        if len(groups := protocol.groups(by_system)) > 1:
            rng.shuffle(groups)
        for group in groups:
            yield item_id, " ".join(map(str, group))


def _check_total(slots: int) -> None:
    if slots > MAX_SLOTS:
        raise InputError(f"the design needs more than the limit of {MAX_SLOTS:,} pages")


def _cut(study: Study, groups: Sequence[Sequence[_NewSlot]], first_hand: int) -> None:
    """Under a quota, slots are cut into hands, each one person's share and with nothing twice.

    People whose quotas add up to the slots then fill them all, in whatever order they work.
    """
    if not study.quota or not groups:
        return
    share = min(study.quota - study.common_pages, len(groups))
    copies = range(max(map(len, groups)))
    by_copy = (slots[copy] for copy in copies for slots in groups if copy < len(slots))
    for index, slot in enumerate(by_copy):
        slot.hand = first_hand + index // share
