"""Tokens, one error format, paging, and the decorator that declares an operation."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.db.models import QuerySet
from django.http import Http404, HttpResponseBase
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field, create_model
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, TokenAuthentication
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView, exception_handler

from annotation.actions.tokens import use_token
from corpora.errors import InputError, validated

logger = logging.getLogger(__name__)

_JSON = "application/json"
_FILES = {
    "type": "object",
    "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}},
    "required": ["files"],
}


class Error(BaseModel):
    error: str


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)


@dataclass(frozen=True)
class Listing:
    """Rows to page through, and how to describe those of one page."""

    rows: QuerySet[Any] | Sequence[Any]
    describe: Callable[[list[Any]], Iterable[BaseModel]]


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if (user := use_token(key)) is None:
            raise exceptions.AuthenticationFailed("The token is unknown or revoked.")
        return user, None


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Resource(APIView):
    authentication_classes: Sequence[type[BaseAuthentication]] = (BearerToken,)
    parser_classes = (MultiPartParser,)  # Pydantic reads JSON bodies.


def as_error(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, RequestDataTooBig):
        return Response({"error": "The body is over 2.5 MB; send items as an upload."}, 413)
    if isinstance(error, InputError | SuspiciousOperation):
        return Response({"error": str(error)}, 400)
    if (response := exception_handler(error, context)) is None:
        logger.error("the API failed on %s", context["request"].path, exc_info=error)
        return Response({"error": "The server could not finish. Its log has the cause."}, 500)
    known = isinstance(error, Http404 | PermissionDenied) and str(error)
    response.data = {"error": known or str(response.data["detail"])}
    return response


def operation(
    summary: str,
    *,
    body: type[BaseModel] | None = None,
    query: type[BaseModel] | None = None,
    files: bool = False,
    gives: type[BaseModel] | type[bytes] | None = None,
    lists: type[BaseModel] | None = None,
    status: int = 200,
    waits: type[BaseModel] | None = None,
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """The one declaration both checks the request and describes it in the OpenAPI schema.

    The method is passed `body` and `query` as instances. `waits` is what a 202 holds.
    """
    # A file can be of any type, JSON included.
    answer: Any = OpenApiTypes.ANY if gives is bytes else _paged(lists) if lists else gives
    code = status if answer else 204
    responses = {(code, "*/*") if gives is bytes else code: answer, "4XX": Error}
    asked = [model for model in (query, Paging if lists else None) if model]

    def decorate(method: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        @wraps(method)
        def handle(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            if body:
                arguments["body"] = validated(body, _json_text(request))
            if query:
                arguments["query"] = validated(query, request.query_params.dict())
            result = method(view, request, **arguments)
            if isinstance(result, HttpResponseBase):
                return result
            if isinstance(result, Listing):
                return _page_of(result, request)
            data = result.model_dump(mode="json") if result else None
            return Response(data, 202 if waits and isinstance(result, waits) else code)

        return extend_schema(
            operation_id=method.__qualname__.replace(".", "_").lower(),
            summary=summary,
            tags=[method.__module__.rpartition(".")[2]],
            request={"multipart/form-data": _FILES} if files else body and {_JSON: body},
            parameters=[
                OpenApiParameter(name, schema, description=schema.get("description", ""))
                for model in asked
                for name, schema in model.model_json_schema()["properties"].items()
            ],
            responses=responses | ({202: waits} if waits else {}),
        )(handle)

    return decorate


def _json_text(request: Request) -> bytes:
    if b"\\u0000" in request.body.replace(b"\\\\", b""):
        raise InputError("the body holds a NUL character, which a database cannot store")
    return request.body or b"{}"


@cache
def _paged(model: type[BaseModel]) -> type[BaseModel]:
    link: Any = (str | None, ...)
    rows: Any = (list[model], ...)  # type: ignore[valid-type]
    name = f"{model.__name__}List"
    return create_model(name, count=(int, ...), next=link, previous=link, results=rows)


def _page_of(listing: Listing, request: Request) -> Response:
    paginator = LimitOffsetPagination()
    paginator.default_limit = validated(Paging, request.query_params.dict()).limit
    rows = paginator.paginate_queryset(listing.rows, request) or []
    described = [row.model_dump(mode="json") for row in listing.describe(rows)]
    return paginator.get_paginated_response(described)
