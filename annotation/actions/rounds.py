"""Under a budget, slots are dealt in rounds, to the systems that are still in contention."""

from collections import Counter

from django.db.models import Count, Max, Q

from annotation.models import Page, Reply, Slot, Study, System
from annotation.protocols.answers import reply_key
from corpora.errors import InputError


def check_budget(study: Study) -> None:
    from metrics.statistics.adaptive import least_budget  # Few studies need NumPy here.

    if study.systems.filter(role=System.Role.MODEL).count() < 2:
        raise InputError("a budget is for choosing among models, and there are not two")
    if (study.budget or 0) < (least := least_budget(study.systems.count())):
        raise InputError(f"the budget should be at least {least} ratings for so many systems")
    if not _complete_items(study):
        raise InputError("a budget needs items that have a reply from every system")


def deal_round_if_due(study: Study) -> bool:
    """For when someone finds nothing to do. Saves the study, whose lock the caller holds."""
    from metrics.statistics.adaptive import is_due

    if not study.undealt:
        return False
    latest = study.slots.filter(round=study.slots.aggregate(last=Max("round"))["last"])
    if not is_due(**latest.aggregate(slots=Count("pk"), filled=Count("pk", Q(filled=True)))):
        return False
    dealt = deal_round(study)
    study.save(update_fields=["slot_count", "orders_dealt", "contenders", "undealt"])
    return dealt


def deal_round(study: Study) -> bool:
    from metrics.statistics.adaptive import Contest, Deal, next_round

    roles = dict(study.systems.order_by("pk").values_list("pk", "role"))
    contest = Contest(
        budget=study.budget or 0,
        models=[pk for pk, role in roles.items() if role == System.Role.MODEL],
        anchors=[pk for pk, role in roles.items() if role != System.Role.MODEL],
        items=_complete_items(study),
        page_size=study.page_size,
        seed=study.seed,
    )
    counts = study.slots.values_list("round", "item", "systems").annotate(n=Count("pk"))
    dealt = [Deal(r or 0, item, tuple(map(int, ids.split())), n) for r, item, ids, n in counts]
    found = next_round(contest, dealt, _ratings(study))
    slots, rows = [], Counter[str]()
    for deal in found.deals:
        systems = " ".join(map(str, deal.systems))
        for _ in range(deal.annotators):
            # Where the company changes from page to page, no run of orders can be kept to.
            row = (
                rows[systems] if len(deal.systems) >= len(found.contenders) else study.orders_dealt
            )
            place = {"rank": study.orders_dealt, "row": row, "round": deal.round}
            slots.append(Slot(study=study, item_id=deal.item, systems=systems, **place))
            study.orders_dealt += 1
            rows[systems] += 1
    Slot.objects.bulk_create(slots, batch_size=5000)
    study.slot_count += len(slots)
    study.contenders, study.undealt = found.contenders, 0 if found.spent else found.left
    return not found.spent


def _complete_items(study: Study) -> list[int]:
    counted = study.items.annotate(n=Count("replies")).filter(n=study.systems.count())
    return list(counted.order_by("pk").values_list("pk", flat=True))


def _ratings(study: Study) -> list[tuple[int, int, float]]:
    pages = Page.objects.filter(annotator__study=study, status=Page.Status.COUNTED)
    system = dict(Reply.objects.filter(item__in=pages.values("item")).values_list("pk", "system"))
    main = study.main_criterion.key
    return [
        (item, system[pk], answers[reply_key(position)][main])
        for item, order, answers in pages.values_list("item", "order", "answers")
        for position, ids in enumerate(order, 1)
        for pk in ids
    ]
