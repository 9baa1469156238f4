"""How far studies have got, and when they may finish."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, F, Q
from django.utils import timezone

from annotation.models import Annotator, Page, Slot, Study

_RECENT_PAGES = 100
_RECENT = timedelta(days=7)
_FEWEST_PAGES = 3
_CENTURY = timedelta(days=36_500)


@dataclass(frozen=True)
class Progress:
    counted: int  # pages
    wanted: int
    open: int
    surplus: int
    skipped: int
    annotators: int  # who have opened a page


@dataclass(frozen=True)
class Outlook:
    """If the latest pages are a guide."""

    pages: int  # that it rests on
    work: timedelta  # annotators' time that is still needed
    wait: timedelta  # until it is finished

    @property
    def finish(self) -> datetime:
        return timezone.now() + self.wait


def progress_by_study(studies: list[Study]) -> dict[int, Progress]:
    """Common items are wanted from everyone who has started, and from one person at least.

    What is left of a budget counts as pages of the present size, so that figure can grow.
    """
    slots = (
        Slot.objects.filter(study__in=studies, rank__gte=0)
        .values_list("study")
        .annotate(Count("pk"))
    )
    counting = Annotator.objects.filter(study__in=studies, excluded_at=None, withdrawn_at=None)
    started = counting.filter(pages_opened__gt=0).values_list("study").annotate(Count("pk"))
    pages = Page.objects.filter(annotator__in=counting).values_list("annotator__study", "status")
    early = Count("pk", filter=Q(number__lte=F("annotator__study__common_pages")))
    rows = list(pages.annotate(n=Count("pk"), common=early))
    counts = {(study, status): n for study, status, n, _ in rows}
    declined = {study: n for study, status, _, n in rows if status == Page.Status.SKIPPED}
    wanted, people = dict(slots), dict(started)
    return {
        study.pk: Progress(
            counted=counts.get((study.pk, Page.Status.COUNTED), 0),
            wanted=wanted.get(study.pk, 0)
            + study.undealt // min(max(len(study.contenders), 2), study.page_size or 10**6)
            + study.common_pages * people.get(study.pk, 1)
            - declined.get(study.pk, 0),
            open=counts.get((study.pk, Page.Status.OPEN), 0),
            surplus=counts.get((study.pk, Page.Status.SURPLUS), 0),
            skipped=counts.get((study.pk, Page.Status.SKIPPED), 0),
            annotators=people.get(study.pk, 0),
        )
        for study in studies
    }


def outlook(study: Study, progress: Progress) -> Outlook | None:
    """The pace is measured up to now, so the estimate moves away while nobody works."""
    now, left = timezone.now(), progress.wanted - progress.counted
    counted = Page.objects.filter(annotator__study=study, status=Page.Status.COUNTED)
    latest = counted.filter(submitted_at__gte=now - _RECENT).order_by("-submitted_at")
    recent = list(latest.values_list("opened_at", "seconds")[:_RECENT_PAGES])
    if study.state != Study.State.OPEN or left <= 0 or len(recent) < _FEWEST_PAGES:
        return None
    share = left / len(recent)
    taken = min(now - min(opened for opened, _ in recent), _RECENT)
    work = timedelta(seconds=min(median(seconds or 0 for _, seconds in recent), 3600) * left)
    return Outlook(len(recent), work, min(taken, _CENTURY / share) * share)
