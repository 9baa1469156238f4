"""Each annotator's standing, for the dashboard, the API and the export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet, Sum
from django.urls import reverse
from pydantic import BaseModel, Field

from annotation.models import Annotator, Page, Study
from annotation.queries.prolific import ENTRY_QUERY
from annotation.rows import fetch

_AT_ONCE = 200  # SQLite joins at most 500 queries into one.
_MIDDLE = """SELECT * FROM (
    SELECT annotator_id, seconds FROM annotation_page
    WHERE annotator_id = %s AND submitted_at IS NOT NULL
    ORDER BY seconds LIMIT %s OFFSET %s) middle"""


class Standing(BaseModel):
    annotator: str
    status: str = Field(description="invited, started, not passed, revoked, excluded or withdrawn")
    pages: int
    skipped: int
    seconds: float = Field(description="on all their pages")
    median_seconds: float | None
    checks_passed: int
    checks_failed: int
    practice: float | None = Field(description="the share that was right on their latest try")
    consented_at: datetime | None
    last_page_at: datetime | None
    background: dict[str, str]
    link: str | None = Field(default=None, description="only when identities are asked for")
    prolific_id: str | None = Field(default=None, description="only when identities are asked for")


def annotators_of(study: Study) -> QuerySet[Annotator]:
    return study.annotators.defer("consent").order_by("pk")


def standings(annotators: Iterable[Annotator], address: str | None = None) -> Iterator[Standing]:
    """With the site's `address`, they include what identifies a person."""
    for annotator, totals, middle in _with_pages(iter(annotators)):
        tried = next((done for done in reversed(annotator.practice) if done), None)
        yield Standing(
            annotator=annotator.pseudonym,
            status=_status(annotator),
            pages=totals.pages,
            skipped=annotator.pages_skipped,
            seconds=round(totals.seconds, 1),
            median_seconds=fmean(middle) if middle else None,
            checks_passed=totals.checks - totals.failed,
            checks_failed=totals.failed,
            practice=sum(r for r, _ in tried) / sum(n for _, n in tried) if tried else None,
            consented_at=annotator.consented_at,
            last_page_at=totals.last,
            background={} if annotator.withdrawn_at else annotator.background or {},
            link=address + annotator.path if address and not annotator.revoked_at else None,
            prolific_id=(annotator.prolific_id or None) if address else None,
        )


class _Totals(NamedTuple):
    pages: int = 0
    seconds: float = 0
    checks: int = 0
    failed: int = 0
    last: datetime | None = None


def _with_pages(
    annotators: Iterator[Annotator],
) -> Iterator[tuple[Annotator, _Totals, list[float]]]:
    """With the one or two middle times of each. All comes from the index of submitted pages."""
    while some := list(islice(annotators, _AT_ONCE)):
        submitted = Page.objects.filter(annotator__in=some, submitted_at__isnull=False)
        failed = Count("attentive", filter=Q(attentive=False))
        rows = submitted.values_list("annotator").annotate(
            n=Count("*"),
            time=Sum("seconds"),
            checks=Count("attentive"),
            failed=failed,
            last=Max("submitted_at"),
        )
        totals = {one.pk: _Totals() for one in some} | {pk: _Totals(*rest) for pk, *rest in rows}
        middles = defaultdict(list)
        places = [v for pk, (n, *_) in totals.items() for v in (pk, 2 - n % 2, max(n - 1, 0) // 2)]
        query = " UNION ALL ".join([_MIDDLE] * len(totals))
        for pk, seconds in fetch(query, *places):
            middles[pk].append(seconds)
        yield from ((one, totals[one.pk], middles[one.pk]) for one in some)


def _status(annotator: Annotator) -> str:
    statuses = {
        "withdrawn": annotator.withdrawn_at,
        "excluded": annotator.excluded_at,
        "revoked": annotator.revoked_at,
        "not passed": annotator.passed is False,
        "started": annotator.pages_opened or annotator.consented_at or annotator.practice,
    }
    return next((status for status, holds in statuses.items() if holds), "invited")


def open_link(study: Study, address: str) -> str | None:
    if study.token is None:
        return None
    query = ENTRY_QUERY if study.briefing.prolific else ""
    return address + reverse("join", args=[study.token]) + query
