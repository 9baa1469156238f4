"""The JSON requests that the rating page makes. docs/protocol.md describes them."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Annotated, Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from annotation.actions import chats, entry, pages
from annotation.models import Annotator
from annotation.queries.pages import annotator_for, own_page
from annotation.views.annotator.offers import MAX_COMMENT, MAX_MESSAGE, feedback_json, offer_json
from corpora.errors import InputError, validated

NO_SUCH_LINK = gettext_lazy(
    "This link does not work. Check that it is whole, or ask for a new one."
)

_UNCACHED = {"Cache-Control": "no-store"}

Handler = Callable[..., dict[str, Any]]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    answers: Any = Field(default_factory=dict)
    comment: Annotated[str, Field(max_length=MAX_COMMENT, pattern=r"^[^\x00]*$")] | None = None
    flagged: bool | None = None
    seconds: Annotated[float, Field(ge=0, le=10**8)] | None = None
    revision: Annotated[int, Field(ge=1, le=10**6)] = 1


class Said(BaseModel):
    model_config = ConfigDict(strict=True, str_strip_whitespace=True)

    text: Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE, pattern=r"^[^\x00]*$")]
    number: Annotated[int, Field(ge=1, le=10**6)]
    chat: Annotated[int, Field(ge=0, le=1)] = 0


def respond(handle: Callable[[], dict[str, Any]]) -> HttpResponse:
    try:
        status, body = 200, handle()
    except ObjectDoesNotExist:
        status, body = 404, {"error": _("You have no such page.")}
    except InputError as error:
        status, body = 400, {"error": str(error)}
    except RequestDataTooBig:
        status, body = 413, {"error": _("The request is too large.")}
    except pages.ConflictError as error:
        status, body = 409, {"error": str(error), "revision": error.revision}
    return HttpResponse(to_json(body), "application/json", status, headers=_UNCACHED)


def work_in(request: HttpRequest) -> pages.Work:
    return pages.Work(**dict(validated(Body, request.body or b"{}")))


def _endpoint(method: str) -> Callable[[Handler], Callable[..., HttpResponse]]:
    """These views are reached through `express`, past the checks of sign-in and CSRF."""

    def decorate(handler: Handler) -> Callable[..., HttpResponse]:
        @require_http_methods([method])
        @wraps(handler)
        def view(request: HttpRequest, token: str, **arguments: int) -> HttpResponse:
            if (annotator := annotator_for(token)) is None:
                return JsonResponse({"error": str(NO_SUCH_LINK)}, status=404, headers=_UNCACHED)
            language = annotator.study.briefing.language
            usual = language == settings.LANGUAGE_CODE
            with nullcontext() if usual else translation.override(language):
                return respond(lambda: handler(request, annotator, **arguments))

        return view

    return decorate


@_endpoint("POST")
def next_page(request: HttpRequest, annotator: Annotator) -> dict[str, Any]:
    return offer_json(annotator, pages.next_page(annotator))


@_endpoint("POST")
def submit(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    return offer_json(annotator, pages.submit(annotator, page_id, work_in(request)))


@_endpoint("PUT")
def draft(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    pages.save_draft(annotator, page_id, work_in(request))
    return {"saved": True}


@_endpoint("POST")
def skip(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    return offer_json(annotator, pages.skip(annotator, page_id, work_in(request)))


@_endpoint("GET")
def earlier(request: HttpRequest, annotator: Annotator, number: int = 2**31 - 1) -> dict[str, Any]:
    """The last page that was submitted before the annotator's page `number`."""
    submitted = annotator.pages.exclude(submitted_at=None)
    return offer_json(annotator, submitted.filter(number__lt=number).latest("number"))


@_endpoint("POST")
def practise(
    request: HttpRequest, annotator: Annotator, attempt: int, number: int
) -> dict[str, Any]:
    marks = entry.practise(annotator, attempt, number, work_in(request).answers)
    return {"feedback": feedback_json(marks), **offer_json(annotator, pages.next_page(annotator))}


@_endpoint("POST")
def say(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    said, work = validated(Said, request.body or b"{}"), work_in(request)
    return offer_json(
        annotator, chats.say(annotator, page_id, said.chat, said.number, said.text, work)
    )


@_endpoint("GET")
def listen(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    return offer_json(annotator, own_page(annotator, page_id))
