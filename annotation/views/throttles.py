"""Throttles for the two doors that strangers can knock on.

Neither counts by IP address, because a classroom shares one, and because we keep none.
"""

import secrets
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import translation
from django.utils.crypto import salted_hmac

from annotation.actions.throttling import Throttle
from annotation.models import Study

SIGN_INS = Throttle("sign in", burst=10, interval=timedelta(minutes=5))
JOINS = Throttle("join", burst=300, interval=timedelta(seconds=1))  # A lecture hall at once.

_KNOWN = "rejoinder_known_"
_KNOWN_FOR = timedelta(days=365)

View = Callable[..., HttpResponse]


def _cookie_for(username: str) -> str:
    return _KNOWN + salted_hmac(_KNOWN, ascii(username), algorithm="sha256").hexdigest()[:16]


class _SignInForm(AuthenticationForm):
    wait = 0

    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username")
        if not username or not self.cleaned_data.get("password"):
            return self.cleaned_data
        # A browser that has signed in before has its own tries, which no stranger can use up.
        assert self.request is not None
        known = self.request.get_signed_cookie(_cookie_for(username), "", max_age=_KNOWN_FOR)
        subject = f"{known}/{username}"
        # Spent before the password is checked, so that guessing in parallel gains nothing.
        self.wait = SIGN_INS.take(subject)
        if self.wait:
            raise ValidationError(
                f"Too many wrong passwords for this username. Try again in {-(-self.wait // 60)} "
                "min, or from a browser that you have signed in with before."
            )
        cleaned = super().clean()
        SIGN_INS.forgive(subject)
        return cleaned


class SignIn(LoginView):
    template_name = "sign-in.html"
    form_class = _SignInForm

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        response.set_signed_cookie(
            _cookie_for(form.get_user().get_username()),
            secrets.token_hex(16),
            max_age=_KNOWN_FOR,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Strict",
        )
        return response

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if isinstance(form, _SignInForm) and form.wait:
            response.status_code, response["Retry-After"] = 429, form.wait
        return response


def paced(join: View) -> View:
    """Slows new people down on an open link. Anyone who already has a link is never counted."""

    @wraps(join)
    def view(request: HttpRequest, token: str) -> HttpResponse:
        study = Study.objects.filter(token=token).first() if request.method == "POST" else None
        if study is None or not (wait := JOINS.take(token)):
            return join(request, token)
        with translation.override(study.briefing.language):
            response = render(request, "annotator/busy.html", {"study": study}, status=429)
        response["Retry-After"] = wait
        return response

    return view
