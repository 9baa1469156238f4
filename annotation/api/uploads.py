"""Files, and looking into them before anything is stored."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from pydantic import BaseModel, Field
from rest_framework.request import Request

from annotation.actions.uploads import Upload, stage, staged_briefly, upload_for
from annotation.api.base import Resource, operation
from annotation.queries.access import researcher
from annotation.queries.artifacts import corpus_named
from corpora.census import Census
from corpora.errors import InputError
from corpora.items import Item, ItemSet
from corpora.sources import Description, Reading, describe, load_in_parts
from corpora.strict import Strict


class Staged(BaseModel):
    id: str
    description: Description


class Choices(Strict):
    reading: Reading = Reading()
    corpus: str | None = Field(default=None, description="the corpus that predictions reply to")


class ItemSource(Choices):
    upload: str | None = Field(default=None, description="the id of an upload")
    items: list[dict[str, Any]] | None = Field(
        default=None, description="or the lines of an items file"
    )


class Preview(BaseModel):
    items: int
    systems: list[str]
    notes: list[str]
    first: list[Item]


class Uploads(Resource):
    @operation("Upload files, and learn what they hold", files=True, gives=Staged, status=201)
    def post(self, request: Request) -> Staged:
        upload = stage(researcher(request), request.FILES.getlist("files"))
        with upload.checking():
            return Staged(id=upload.id, description=describe(upload.files))


class UploadPreview(Resource):
    @operation("Read an upload's items without storing them", body=Choices, gives=Preview)
    def post(self, request: Request, upload_id: str, body: Choices) -> Preview:
        upload = upload_for(researcher(request), upload_id)
        with upload.reading():
            found = Census(items_in(upload, body)).take(math.inf)
        return Preview(
            items=found.items, systems=found.systems, notes=found.remarks, first=found.first
        )


@contextmanager
def importing(owner: User, source: ItemSource) -> Iterator[Upload]:
    """An upload is kept if its import fails, so that it can be tried again."""
    if (source.upload is None) == (source.items is None):
        raise InputError("give either `upload` or `items`")
    if source.upload is None:
        lines = "".join(json.dumps(item) + "\n" for item in source.items or ())
        with staged_briefly(owner, [ContentFile(lines.encode(), "items.jsonl")]) as upload:
            yield upload
    else:
        upload = upload_for(owner, source.upload)
        with upload.reading():
            yield upload
        upload.discard()


def items_in(upload: Upload, choices: Choices, *, unpaired: bool = True) -> Iterator[ItemSet]:
    corpus = corpus_named(choices.corpus).path if choices.corpus else None
    return load_in_parts(upload.files, choices.reading, corpus, unpaired=unpaired)
