"""The list of studies, one study's overview, and the steps of its life."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation.actions import creating, studies
from annotation.models import Study
from annotation.protocols import PROTOCOL_LABELS
from annotation.queries.access import own_study, researcher, study_for, visible_studies
from annotation.queries.progress import outlook, progress_by_study
from annotation.reports.exports import TABLE_FORMATS
from annotation.views.actions import study_action
from annotation.views.annotators import links_context
from annotation.views.jobs import jobs_context
from annotation.views.scores import metrics_context

_EXPORTS = {
    "ratings": "Ratings",
    "scores": "Automatic scores",
    "remarks": "Comments, flags and skips",
    "annotators": "Annotators, by pseudonym",
}


@require_safe
def study_list(request: HttpRequest) -> HttpResponse:
    archived, visible = "archived" in request.GET, visible_studies(request.user)
    found = visible.filter(archived=archived).select_related("owner").order_by("-pk")
    page = Paginator(found, 30).get_page(request.GET.get("page"))
    progress = progress_by_study(list(page))
    context = {
        "page": page,
        "studies": [(study, progress[study.pk]) for study in page],
        "archived": archived,
        "any_archived": visible.filter(archived=True).exists(),
    }
    return render(request, "studies.html", context)


@never_cache
@require_safe
def overview(request: HttpRequest, name: str) -> HttpResponse:
    study = study_for(request.user, name)
    context = {
        "systems": study.systems.order_by("pk"),
        "protocol": PROTOCOL_LABELS[study.protocol],
        "exports": _EXPORTS | ({"chats": "Chats, turn by turn"} if study.live else {}),
        "formats": TABLE_FORMATS,
        **_progress_context(study),
        **links_context(request, study),
        **metrics_context(study),
        **jobs_context(request, study),
    }
    return render(request, "study.html", context)


@require_safe
def progress(request: HttpRequest, name: str) -> HttpResponse:
    """The part that the overview fetches again while the study is open."""
    return render(request, "parts/outlook.html", _progress_context(study_for(request.user, name)))


@study_action("study", "progress")
def set_state(request: HttpRequest, study: Study) -> None:
    state = request.POST.get("state", "")
    if state not in (Study.State.OPEN, Study.State.PAUSED, Study.State.CLOSED):
        raise Http404
    studies.set_state(study, Study.State(state))


@study_action("settings", "manage")
def archive(request: HttpRequest, study: Study) -> str:
    studies.set_archived(study, "restore" not in request.POST)
    return "It is back in the list." if "restore" in request.POST else "It is archived."


@study_action("settings", "manage")
def clone(request: HttpRequest, study: Study) -> HttpResponse:
    copy = creating.clone(study, researcher(request))
    messages.success(request, "This is the copy. Open it from its overview when it is ready.")
    return redirect("settings", copy.name)


@study_action("settings", "manage")
def delete(request: HttpRequest, study: Study) -> HttpResponse:
    studies.delete_study(own_study(request.user, study.name), request.POST.get("confirm", ""))
    messages.success(request, f"Deleted {study.title}.")
    return redirect("studies")


@study_action("settings", "sharing")
def share(request: HttpRequest, study: Study) -> None:
    change = studies.unshare if "remove" in request.POST else studies.share
    change(own_study(request.user, study.name), request.POST.get("username", ""))


def _progress_context(study: Study) -> dict[str, Any]:
    found = progress_by_study([study])[study.pk]
    return {"study": study, "progress": found, "outlook": outlook(study, found)}
