"""Takes the protocol's JSON requests straight to their views.

They use no session, form, message or page, so the middleware for those would only add a third to
the time of each.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve

Handler = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        path = request.path_info
        if not path.startswith("/a/") or path.endswith(("/", "/withdraw")):
            return get_response(request)
        try:
            match = resolve(path)
        except Resolver404:
            return get_response(request)
        request.get_host()  # Refuses a host that is not ours.
        response: HttpResponse = match.func(request, **match.kwargs)
        response["Content-Length"] = len(response.content)
        return response

    return handle
