"""The OpenAPI schema, and a page made from it that needs no script and no other host."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from annotation.api.base import BearerToken, Resource

Schema = dict[str, Any]


@cache
def schema() -> Schema:
    found: Schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return found


@extend_schema(exclude=True)
class SchemaFile(Resource):
    authentication_classes = (BearerToken, SessionAuthentication)

    def get(self, request: Request) -> HttpResponse:
        return JsonResponse(schema())


@extend_schema(exclude=True)
class Unknown(Resource):
    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        raise NotFound("The API has no such address.")


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api.html", {"operations": operations(), "shapes": shapes().items()})


def operations() -> list[dict[str, Any]]:
    return [
        {
            "method": method.upper(),
            "path": path,
            "group": found["tags"][0],
            "summary": found["summary"],
            "query": [
                (entry["name"], _type(entry["schema"]), entry.get("description", ""))
                for entry in found.get("parameters", ())
                if entry["in"] == "query"
            ],
            "body": _content(found.get("requestBody", {})),
            "answers": [(status, _content(of)) for status, of in found["responses"].items()],
        }
        for path, methods in schema()["paths"].items()
        for method, found in methods.items()
    ]


def shapes() -> dict[str, list[tuple[str, str, bool, str]]]:
    return {name: list(_fields(s)) for name, s in schema()["components"]["schemas"].items()}


def _content(part: Schema) -> str:
    for media, content in part.get("content", {}).items():
        if media != "application/json":
            return "a form with one or more `files`" if "form" in media else "a file"
        return _type(content["schema"])
    return ""


def _fields(shape: Schema) -> Iterator[tuple[str, str, bool, str]]:
    for name, field in shape.get("properties", {}).items():
        yield name, _type(field), name in shape.get("required", ()), field.get("description", "")


def _type(shape: Schema) -> SafeString:
    if "$ref" in shape:
        return format_html('<a href="#{0}">{0}</a>', shape["$ref"].rpartition("/")[2])
    if "anyOf" in shape:
        return format_html_join(" or ", "{}", ((_type(option),) for option in shape["anyOf"]))
    if "enum" in shape:
        return format_html_join(" or ", "<code>{}</code>", ((value,) for value in shape["enum"]))
    if isinstance(shape.get("items"), dict):
        return format_html("list of {}", _type(shape["items"]))
    return format_html("{}", shape.get("type", "anything"))
