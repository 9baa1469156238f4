from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotation.actions import jobs
from annotation.models import Study
from annotation.queries.access import job_for, study_for, visible_jobs
from annotation.queries.workers import crews
from annotation.views.training import job_curve
from corpora.errors import InputError

_CHANGES = {"cancel": jobs.cancel, "retry": jobs.retry}


def jobs_context(request: HttpRequest, study: Study | None) -> dict[str, Any]:
    found = study.jobs.all() if study else visible_jobs(request.user)
    ordered = found.select_related("study").defer("log", "result").order_by("-pk")
    page = Paginator(ordered, 10 if study else 50).get_page(request.GET.get("page"))
    busy = any(not job.finished_at for job in page)
    return {"study": study, "jobs": page, "busy": busy, "crews": () if study else crews().values()}


@require_safe
def job_list(request: HttpRequest) -> HttpResponse:
    return render(request, "jobs.html", jobs_context(request, None))


@require_safe
def job_table(request: HttpRequest) -> HttpResponse:
    """The table alone, which the page fetches again while any job is unfinished."""
    name = request.GET.get("study", "")
    study = study_for(request.user, name) if name else None
    return render(request, "parts/jobs.html", jobs_context(request, study))


@require_safe
def job_page(request: HttpRequest, job_id: int) -> HttpResponse:
    template = "parts/job.html" if "part" in request.GET else "job.html"
    job = job_for(request.user, job_id)
    return render(request, template, {"job": job, "chart": job_curve(job)})


@require_POST
def change(request: HttpRequest, job_id: int, action: str) -> HttpResponse:
    job = job_for(request.user, job_id)
    if action not in _CHANGES:
        raise Http404
    try:
        _CHANGES[action](job)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("job", job.pk)
