"""Each annotator's standing, for the dashboard, the API and the export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from statistics import median

from django.db.models import QuerySet
from django.urls import reverse
from pydantic import BaseModel, Field

from annotation.models import Annotator, Page, Study
from annotation.queries.prolific import ENTRY_QUERY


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
    annotators = list(annotators)
    submitted = Page.objects.filter(annotator__in=annotators, submitted_at__isnull=False)
    by_annotator = defaultdict(list)
    for page in submitted.values_list("annotator", "seconds", "attentive", "submitted_at"):
        by_annotator[page[0]].append(page[1:])
    for annotator in annotators:
        pages = by_annotator[annotator.pk]
        times = [seconds for seconds, _, _ in pages if seconds is not None]
        checks = [attentive for _, attentive, _ in pages]
        tried = next((done for done in reversed(annotator.practice) if done), None)
        yield Standing(
            annotator=annotator.pseudonym,
            status=_status(annotator),
            pages=len(pages),
            skipped=annotator.pages_skipped,
            seconds=round(sum(times), 1),
            median_seconds=median(times) if times else None,
            checks_passed=checks.count(True),
            checks_failed=checks.count(False),
            practice=sum(r for r, _ in tried) / sum(n for _, n in tried) if tried else None,
            consented_at=annotator.consented_at,
            last_page_at=max((at for _, _, at in pages if at), default=None),
            background={} if annotator.withdrawn_at else annotator.background or {},
            link=address + annotator.path if address and not annotator.revoked_at else None,
            prolific_id=(annotator.prolific_id or None) if address else None,
        )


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
