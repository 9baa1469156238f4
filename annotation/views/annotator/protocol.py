"""The JSON requests that the rating page makes. docs/protocol.md describes them."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from annotation.actions import chats, entry, pages
from annotation.models import Annotator, Page
from annotation.queries.pages import annotator_for, own_page
from annotation.views.annotator.offers import MAX_COMMENT, MAX_MESSAGE, feedback_json, offer_json
from corpora.errors import InputError, first_fault

NO_SUCH_LINK = gettext_lazy(
    "This link does not work. Check that it is whole, or ask for a new one."
)

Model = TypeVar("Model", bound=BaseModel)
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
        return HttpResponse(to_json(handle()), "application/json")
    except (Page.DoesNotExist, Annotator.DoesNotExist):
        return JsonResponse({"error": _("You have no such page.")}, status=404)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=400)
    except RequestDataTooBig:
        return JsonResponse({"error": _("The request is too large.")}, status=413)
    except pages.ConflictError as error:
        return JsonResponse({"error": str(error), "revision": error.revision}, status=409)


def work_in(request: HttpRequest) -> pages.Work:
    return pages.Work(**dict(_parsed(Body, request)))


def _parsed(model: type[Model], request: HttpRequest) -> Model:
    try:
        return model.model_validate_json(request.body or b"{}")
    except ValidationError as error:
        raise InputError(first_fault(error)) from error


def _endpoint(method: str) -> Callable[[Handler], Callable[..., HttpResponse]]:
    def decorate(handler: Handler) -> Callable[..., HttpResponse]:
        @wraps(handler)
        def view(request: HttpRequest, token: str, **arguments: int) -> HttpResponse:
            if (annotator := annotator_for(token)) is None:
                return JsonResponse({"error": str(NO_SUCH_LINK)}, status=404)
            with translation.override(annotator.study.briefing.language):
                return respond(lambda: handler(request, annotator, **arguments))

        return login_not_required(csrf_exempt(never_cache(require_http_methods([method])(view))))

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
    said, work = _parsed(Said, request), work_in(request)
    return offer_json(
        annotator, chats.say(annotator, page_id, said.chat, said.number, said.text, work)
    )


@_endpoint("GET")
def listen(request: HttpRequest, annotator: Annotator, page_id: int) -> dict[str, Any]:
    return offer_json(annotator, own_page(annotator, page_id))
