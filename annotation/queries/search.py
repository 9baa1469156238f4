"""Finds a study's items by their text, and by what annotators did with them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Item, Page, Study
from annotation.models.pages import REMARKED

Only = Literal["all", "rated", "unrated", "commented", "flagged"]
Numbers: TypeAlias = "Sequence[int] | QuerySet[Item, int]"

_LONGEST_QUERY = 200


def search_text(items: Iterable[Iterable[str]]) -> str:
    """From each item's texts."""
    return "\n".join(["\t".join(texts).replace("\n", " ") for texts in items]).casefold()


def find_items(study: Study, text: str = "", only: Only = "all") -> Numbers:
    """The items' numbers, in order."""
    numbers = _numbers(study, only)
    if not (text := search_text([[text.strip()[:_LONGEST_QUERY]]])):
        return numbers
    comments = remarked_pages(study).values_list("item__number", "comment")
    found = {number for number, comment in comments if text in search_text([[comment]])}
    for first, lines in study.search_texts.values_list("first", "text").iterator(1):
        found.update(_lines_with(text, lines, first))
    return sorted(found if only == "all" or not found else found.intersection(numbers))


def remarked_pages(study: Study) -> QuerySet[Page]:
    """Those with a comment, a flag or a skip."""
    people = study.annotators.filter(withdrawn_at=None)
    return Page.objects.filter(REMARKED, annotator__in=people).exclude(status=Page.Status.OPEN)


def _numbers(study: Study, only: Only) -> Numbers:
    if only in ("commented", "flagged"):
        flagged = Q(flagged=True) | Q(status=Page.Status.SKIPPED)
        pages = remarked_pages(study).filter(flagged if only == "flagged" else ~Q(comment=""))
        return sorted(set(pages.values_list("item__number", flat=True)))
    if only in ("rated", "unrated"):
        rated = Exists(Page.objects.filter(item=OuterRef("pk"), status=Page.Status.COUNTED))
        items = study.items.filter(rated if only == "rated" else ~rated)
        return items.order_by("number").values_list("number", flat=True)
    return range(study.item_count)


def _lines_with(wanted: str, text: str, first: int) -> Iterator[int]:
    if wanted in text:
        yield from (number for number, line in enumerate(text.split("\n"), first) if wanted in line)
