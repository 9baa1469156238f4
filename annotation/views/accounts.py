from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from annotation.actions.accounts import create_first_researcher, may_set_up
from annotation.actions.tokens import make_token, revoke_token
from annotation.queries.access import researcher
from corpora.errors import InputError


@login_not_required
@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not may_set_up(token):
        return redirect("studies")
    form: UserCreationForm[User] = UserCreationForm(
        request.POST if request.method == "POST" else None
    )
    if form.is_valid():
        if user := create_first_researcher(token, form):
            login(request, user)
        return redirect("studies")
    return render(request, "setup.html", {"form": form})


@never_cache
@require_http_methods(["GET", "POST"])
def api_tokens(request: HttpRequest) -> HttpResponse:
    owner, context = researcher(request), {}
    if (revoked := request.POST.get("revoke", "")).isdecimal():
        revoke_token(owner, int(revoked[:18]))
        return redirect("tokens")
    if request.method == "POST":
        try:
            context["secret"] = make_token(owner, request.POST.get("name", ""))
        except InputError as error:
            context["refusal"] = str(error)
    return render(request, "tokens.html", {"tokens": owner.api_tokens.order_by("pk"), **context})
