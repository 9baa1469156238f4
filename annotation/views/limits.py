"""Refuses a request that is too large before any of it is read."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from annotation.actions.uploads import too_large
from corpora.limits import MAX_UPLOAD_BYTES

_FORM_OVERHEAD = 1024**2

Handler = Callable[[HttpRequest], HttpResponse]


def middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH", "")
        size = int(length[:18]) if str(length).isdecimal() else 0
        if size <= (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0):
            return get_response(request)
        # The API checks its token before it reads a body. A stranger must not fill the disk.
        is_api = request.path.startswith("/api/")
        may_upload = is_api or request.user.is_authenticated
        if may_upload and size <= MAX_UPLOAD_BYTES + _FORM_OVERHEAD:
            return get_response(request)
        cause = too_large() if may_upload else "the request is too large"
        if is_api or request.content_type == "application/json":
            return JsonResponse({"error": cause}, status=413)
        return render(request, "message.html", {"title": "Too large", "text": cause}, status=413)

    return handle
