"""How far studies have got, and when they may finish."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, F, Q, Sum
from django.utils import timezone

from annotation.models import Annotator, Page, Study
from annotation.models.pages import REMARKED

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
    counting = Annotator.objects.filter(study__in=studies, excluded_at=None, withdrawn_at=None)
    started = counting.filter(pages_opened__gt=0).values("study")
    totals = started.annotate(n=Count("pk"), opened=Sum("pages_opened"), skips=Sum("pages_skipped"))
    by_study = {row["study"]: row for row in totals}

    def count(*conditions: Q) -> Counter[int]:
        """Only for the few pages that a partial index holds."""
        pages = Page.objects.filter(*conditions, annotator__in=counting)
        return Counter(dict(pages.values_list("annotator__study").annotate(Count("pk"))))

    held, surplus = count(Q(status=Page.Status.OPEN)), count(Q(status=Page.Status.SURPLUS))
    common = Q(number__lte=F("annotator__study__common_pages"))
    declined = count(REMARKED, Q(status=Page.Status.SKIPPED), common)

    def progress(study: Study) -> Progress:
        own = by_study.get(study.pk, {"n": 0, "opened": 0, "skips": 0})
        return Progress(
            counted=own["opened"] - own["skips"] - held[study.pk] - surplus[study.pk],
            wanted=study.slot_count
            + study.undealt // min(max(len(study.contenders), 2), study.page_size or 10**6)
            + study.common_pages * (own["n"] or 1)
            - declined[study.pk],
            open=held[study.pk],
            surplus=surplus[study.pk],
            skipped=own["skips"],
            annotators=own["n"],
        )

    return {study.pk: progress(study) for study in studies}


def outlook(study: Study, progress: Progress) -> Outlook | None:
    """The pace is measured up to now, so the estimate moves away while nobody works."""
    now, left = timezone.now(), progress.wanted - progress.counted
    if study.state != Study.State.OPEN or left <= 0:
        return None
    counting = study.annotators.filter(excluded_at=None, withdrawn_at=None)
    pages = Page.objects.filter(annotator__in=counting, submitted_at__gte=now - _RECENT)
    latest = Page.objects.filter(pk__in=pages.order_by("-submitted_at")[:_RECENT_PAGES])
    recent = list(latest.filter(status=Page.Status.COUNTED).values_list("opened_at", "seconds"))
    if len(recent) < _FEWEST_PAGES:
        return None
    share = left / len(recent)
    taken = min(now - min(opened for opened, _ in recent), _RECENT)
    work = timedelta(seconds=min(median(seconds or 0 for _, seconds in recent), 3600) * left)
    return Outlook(len(recent), work, min(taken, _CENTURY / share) * share)
