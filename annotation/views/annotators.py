"""Links, and each annotator's pace and quality."""

from typing import Any
from urllib.parse import urlsplit

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.actions import annotators
from annotation.actions.reports import is_current, request_report
from annotation.models import Study
from annotation.queries.access import study_for
from annotation.queries.annotators import annotators_of, open_link, standings
from annotation.queries.reports import stored_report
from annotation.reports.tables import RULES
from annotation.views.actions import posted_number, site_address, study_action
from corpora.wording import counted
from metrics.statistics.report import Report

_CHANGES = {
    "exclude": annotators.exclude,
    "reinstate": annotators.reinstate,
    "revoke": annotators.revoke,
    "erase": annotators.erase,
}


def links_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    address = site_address(request)
    return {
        "open_link": open_link(study, address),
        "joined": study.annotators.filter(joined=True).count(),
        "local_only": urlsplit(address).hostname in ("127.0.0.1", "localhost", "::1"),
    }


@never_cache
@require_safe
def annotator_list(request: HttpRequest, name: str) -> HttpResponse:
    study = study_for(request.user, name)
    page = Paginator(annotators_of(study), 100).get_page(request.GET.get("page"))
    found = list(standings(page, site_address(request)))
    stored = stored_report(study)
    stale = any(s.pages for s in found) and not (stored and is_current(stored, study))
    if stale:
        request_report(study)
    report = Report.model_validate_json(stored.json) if stored else None
    rows = []
    for annotator, standing in zip(page, found, strict=True):
        row: dict[str, Any] = {"annotator": annotator, "standing": standing}
        if report and (quality := report.annotators.get(annotator.pseudonym)):
            row |= {"quality": quality, "agreement": quality.agreement[report.main_criterion]}
            row["rules"] = [RULES[rule] for rule in quality.excluded_by]
        rows.append(row)
    context = {"study": study, "page": page, "rows": rows, "stale": stale}
    return render(request, "annotators.html", context | links_context(request, study))


@study_action("annotators", "people")
def invite(request: HttpRequest, study: Study) -> str:
    made = annotators.invite(study, posted_number(request, "count", 1, annotators.MAX_INVITES))
    return f"Made {counted(len(made), 'link')}. Give each to one person."


@study_action("study", "links")
def set_open_link(request: HttpRequest, study: Study) -> None:
    off = "off" in request.POST
    places = 0 if off else posted_number(request, "places", 1, annotators.MAX_INVITES)
    annotators.set_open_link(study, places)


@study_action("annotators", "people")
def change(request: HttpRequest, study: Study, pseudonym: str) -> None:
    if (action := _CHANGES.get(request.POST.get("action", ""))) is None:
        raise Http404
    action(get_object_or_404(study.annotators, pseudonym=pseudonym))
