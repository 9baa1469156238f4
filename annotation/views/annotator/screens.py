"""The pages around rating: joining, consent, guidelines, questions and withdrawing."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from annotation.actions import annotators, entry
from annotation.models import Annotator, Page, Study
from annotation.queries.pages import annotator_for
from annotation.queries.prolific import exit_link, participant
from annotation.views.annotator.offers import TEMPLATE, page_context
from annotation.views.annotator.protocol import NO_SUCH_LINK
from corpora.errors import InputError

_COOKIE = "rejoinder_annotator"
_COOKIE_SECONDS = 90 * 24 * 3600

View = Callable[..., HttpResponse]


def _public(view: View) -> View:
    """No CSRF token: whoever could forge the request would have to know the link."""
    methods = require_http_methods(["GET", "HEAD", "POST"])
    return login_not_required(csrf_exempt(never_cache(methods(view))))


def _personal(screen: View) -> View:
    @wraps(screen)
    def view(request: HttpRequest, token: str) -> HttpResponse:
        if (annotator := annotator_for(token)) is None:
            return _message(request, _("No such link"), str(NO_SUCH_LINK), 404)
        with translation.override(annotator.study.briefing.language):
            return screen(request, annotator)

    return _public(view)


@_personal
def rate(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    """A GET claims nothing, because mail scanners open links."""
    study, step = annotator.study, entry.pending_step(annotator)
    if annotator.withdrawn_at:
        return redirect("withdraw", annotator.token)
    form = questions_form(study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        if step and request.POST.get("step") == step:
            answers = {str(field.label): form.cleaned_data[field.name] for field in form}
            entry.finish_step(annotator, step, answers)
        return redirect(annotator.path)
    context: dict[str, Any] = page_context(study) | {"annotator": annotator, "form": form}
    if step:
        return render(request, f"annotator/{step}.html", context)
    context["started"] = annotator.pages_opened > 0 or bool(annotator.practice)
    context["resume"] = (
        annotator.pages.filter(status=Page.Status.OPEN).exists()
        or annotator.passed is False
        or (annotator.briefed and not annotator.pages_opened)
    )
    return render(request, TEMPLATE, context)


@_personal
def withdraw(request: HttpRequest, annotator: Annotator) -> HttpResponse:
    if request.method == "POST":
        (annotators.rejoin if "rejoin" in request.POST else annotators.withdraw)(annotator)
        return redirect(annotator.path)
    context = {"study": annotator.study, "annotator": annotator, "withdrawing": True}
    context["exit"] = exit_link(annotator, "withdrawn")
    return render(request, "annotator/withdraw.html", context)


@_public
def join(request: HttpRequest, token: str) -> HttpResponse:
    if (study := Study.objects.filter(token=token).first()) is None:
        return _message(request, _("No such link"), str(NO_SUCH_LINK), 404)
    with translation.override(study.briefing.language):
        try:
            return _join(request, study, participant(study.briefing.prolific, request.GET))
        except InputError as error:
            return _message(request, _("You cannot join with this link"), str(error), 400)


def questions_form(study: Study, data: Any = None) -> forms.Form:
    form = forms.Form(data)
    for number, asked in enumerate(study.briefing.questions):
        choices = [("", _("No answer")), *((choice, choice) for choice in asked.choices)]
        form.fields[f"q{number}"] = (
            forms.ChoiceField(label=asked.question, choices=choices, required=False)
            if asked.choices
            else forms.CharField(label=asked.question, max_length=500, required=False)
        )
    return form


def _join(request: HttpRequest, study: Study, prolific_id: str) -> HttpResponse:
    if prolific_id and (known := study.annotators.filter(prolific_id=prolific_id).first()):
        return redirect(known.path)
    # A classroom shares computers, so the cookie only offers the way back.
    earlier = (
        None if prolific_id else annotator_for(request.COOKIES.get(_COOKIE, "").replace("\0", ""))
    )
    is_open = study.state == Study.State.OPEN
    context: dict[str, Any] = {"study": study, "earlier": earlier, "is_open": is_open}
    context["exit"] = exit_link(Annotator(study=study, prolific_id=prolific_id), "withdrawn")
    if request.method != "POST" or not is_open:
        return render(request, "annotator/join.html", context)
    if (annotator := annotators.join(study, prolific_id)) is None:
        return render(request, "annotator/join.html", context | {"full": True}, status=409)
    response = redirect(annotator.path)
    response.set_cookie(
        _COOKIE,
        annotator.token,
        max_age=_COOKIE_SECONDS,
        path=request.path,
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


def _message(request: HttpRequest, title: str, text: str, status: int) -> HttpResponse:
    return render(request, "message.html", {"title": title, "text": text}, status=status)
