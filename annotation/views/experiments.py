"""Starts simulations and extrinsic evaluations, and hands over what a job made."""

import json
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.core.files import File
from django.core.files.base import ContentFile
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.actions.experiments import queue
from annotation.actions.uploads import stage
from annotation.forms.experiments import ExtrinsicForms, SimulationForms
from annotation.models import Job
from annotation.queries.access import job_for, researcher
from annotation.reports.experiments import KINDS, published
from annotation.views.downloads import attachment
from corpora.briefing import DEFAULT_CONSENT, Briefing
from corpora.config import Design, StudyConfig
from corpora.config_file import config_text
from corpora.errors import InputError
from generation.simulation import SelfChat

_GET_OR_POST = require_http_methods(["GET", "POST"])


@_GET_OR_POST
def simulate(request: HttpRequest, model: type[SelfChat]) -> HttpResponse:
    return _start(request, SimulationForms(request, model), "simulate.html")


@_GET_OR_POST
def extrinsic(request: HttpRequest) -> HttpResponse:
    return _start(request, ExtrinsicForms(request), "extrinsic.html")


@require_safe
def download_items(request: HttpRequest, job_id: int) -> HttpResponseBase:
    return items_download(job_for(request.user, job_id))


def items_download(job: Job) -> HttpResponseBase:
    return attachment(f"job-{job.pk}-items.jsonl", _items_file(job).open("rb"))


@require_safe
def download_result(request: HttpRequest, job_id: int) -> HttpResponseBase:
    job = job_for(request.user, job_id)
    if job.kind not in KINDS or job.state != Job.State.DONE:
        raise Http404("This job has no result to download.")
    text = json.dumps(published(job.result), indent=2, ensure_ascii=False)
    return attachment(f"job-{job_id}-result.json", text)


@require_POST
def make_study(request: HttpRequest, job_id: int) -> HttpResponse:
    """Takes a simulation's conversations to the upload preview, set to be judged whole."""
    job = job_for(request.user, job_id)
    if "conversations" not in job.result:
        raise Http404("This job has no conversations.")
    several = len(job.result["conversations"]) > 1
    protocol = "pairwise_dialogue" if several else "single_dialogue"
    config = StudyConfig(
        title="Judging conversations",  # Annotators see it, so it names no system.
        protocol=protocol,
        metrics=(),
        design=Design(overlap=3),
        briefing=Briefing(consent=DEFAULT_CONSENT),
    )
    toml = ContentFile(config_text(config).encode(), "study.toml")
    try:
        with _items_file(job).open("rb") as file:
            upload = stage(researcher(request), [File(file, "conversations.jsonl"), toml])
    except InputError as error:
        messages.error(request, str(error))
        return redirect("job", job.pk)
    return redirect("upload", upload.id)


def _items_file(job: Job) -> Path:
    location = job.result.get("items")
    if not (isinstance(location, str) and Path(settings.ARTIFACTS, location).is_file()):
        raise Http404("This job has no items file.")
    return Path(settings.ARTIFACTS, location)


def _start(
    request: HttpRequest, forms: SimulationForms | ExtrinsicForms, template: str
) -> HttpResponse:
    refusal = ""
    if posted := bool(request.POST):
        try:
            if experiment := forms.experiment(researcher(request)):
                return redirect("job", queue(experiment, researcher(request)).pk)
        except InputError as error:
            refusal = str(error)
    context = {"forms": forms, "refusal": refusal, "lost_file": bool(request.FILES)}
    return render(request, template, context, status=400 if posted else 200)
