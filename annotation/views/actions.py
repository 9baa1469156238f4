"""What the dashboard's buttons share."""

from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.models import Study
from annotation.queries.access import study_for
from corpora.errors import InputError

Action = Callable[..., str | HttpResponse | None]
View = Callable[..., HttpResponse]


def study_action(page: str, section: str) -> Callable[[Action], View]:
    """A POST about a study. What it has to say, or its refusal, shows in that section of `page`."""

    def decorate(action: Action) -> View:
        @wraps(action)
        def view(request: HttpRequest, name: str, **arguments: str) -> HttpResponse:
            study: Study = study_for(request.user, name)
            try:
                outcome = action(request, study, **arguments)
            except InputError as error:
                messages.error(request, f"Not done: {error}.", section)
            else:
                if isinstance(outcome, HttpResponse):
                    return outcome
                if outcome:
                    messages.success(request, outcome, section)
            return redirect(f"{reverse(page, args=[name])}#{section}")

        return require_POST(view)

    return decorate


def posted_number(request: HttpRequest, name: str, low: int, high: int) -> int:
    text = request.POST.get(name, "").strip()
    if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
        raise InputError(f"{name} should be a whole number from {low} to {high:,}")
    return int(text)


def site_address(request: HttpRequest) -> str:
    return settings.REJOINDER_URL or request.build_absolute_uri("/").rstrip("/")
