"""Shows and serves the stored report. A job computes it; a request never does."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotation.actions.reports import is_current, request_report
from annotation.models import StoredReport, Study
from annotation.queries.access import study_for, visible_studies
from annotation.queries.reports import latest_report, stored_report
from annotation.reports import REPORT_FORMATS
from annotation.reports.html import table_context
from annotation.reports.tables import side_by_side
from annotation.views.actions import site_address
from annotation.views.downloads import attachment, export, stored_file
from corpora.errors import InputError


@require_safe
def report(request: HttpRequest, name: str) -> HttpResponse:
    study = study_for(request.user, name)
    stored = stored_report(study)
    current = stored is not None and is_current(stored, study)
    context = {
        "study": study,
        "stored": stored,
        "current": current,
        "job": None if current else request_report(study),
        "shown": f"{stored.built_at.timestamp():.3f}" if stored else "",
        "others": visible_studies(request.user).exclude(pk=study.pk).order_by("name"),
    }
    return render(request, "report.html", context)


@require_safe
def freshness(request: HttpRequest, name: str) -> HttpResponse:
    """The line above the report, which the page fetches again until the job ends."""
    study, shown = study_for(request.user, name), request.GET.get("shown", "")
    built = StoredReport.objects.filter(study=study).values_list("built_at", flat=True).first()
    context = {
        "study": study,
        "shown": shown,
        "newer": built is not None and f"{built.timestamp():.3f}" != shown,
        "job": study.jobs.filter(kind="report").order_by("pk").last(),
    }
    return render(request, "parts/freshness.html", context)


@require_POST
def refresh(request: HttpRequest, name: str) -> HttpResponse:
    request_report(study_for(request.user, name), retry=True)
    return redirect("report", name)


@require_safe
def beside(request: HttpRequest, name: str) -> HttpResponse:
    studies = [study_for(request.user, name), study_for(request.user, request.GET.get("other", ""))]
    found = [latest_report(study) for study in studies]
    reports = [report for report in found if report]
    tables = side_by_side(reports) if len(reports) == len(studies) else ()
    context = {
        "study": studies[0],
        "other": studies[1],
        "tables": [table_context(table) for table in tables],
        "stale": [s.name for s in studies if _refreshing(s)],
    }
    return render(request, "beside.html", context)


@require_safe
def download_report(request: HttpRequest, name: str, kind: str) -> HttpResponseBase:
    """The report that the page shows, so that the two cannot differ."""
    study = study_for(request.user, name)
    if kind not in REPORT_FORMATS:
        raise Http404
    stored = stored_report(study)
    if stored is None or (kind == "zip" and stored.bundle is None):
        request_report(study, retry=True)
        messages.info(request, "That file is still being made. Try again in a moment.")
        return redirect("report", name)
    return attachment(f"{name}-report.{kind}", stored_file(study, stored, kind))


@require_safe
def download_table(request: HttpRequest, name: str, table: str, kind: str) -> HttpResponseBase:
    study = study_for(request.user, name)
    address = site_address(request) if "identities" in request.GET else None
    try:
        return export(study, table, kind, address)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("study", name)


def _refreshing(study: Study) -> bool:
    stored = stored_report(study)
    return not (stored and is_current(stored, study)) and bool(request_report(study))
