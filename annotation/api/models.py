"""Corpora, checkpoints and training."""

from datetime import datetime
from typing import Any

from django.db import transaction
from pydantic import BaseModel, ConfigDict
from rest_framework.request import Request

from annotation.actions.corpora import register_upload
from annotation.actions.generating import request_training
from annotation.actions.jobs import set_owner
from annotation.api.base import Listing, Resource, operation
from annotation.api.jobs import JobSummary
from annotation.models import Checkpoint, Corpus
from annotation.queries.access import researcher
from annotation.queries.artifacts import corpus_named
from corpora.strict import Strict
from generation.settings import TrainingSettings


class CorpusSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    digest: str
    created_at: datetime


class CheckpointSummary(CorpusSummary):
    record: dict[str, Any]


class NewCheckpoint(Strict):
    name: str
    corpus: str
    split: str = "train"
    settings: TrainingSettings = TrainingSettings()


class Corpora(Resource):
    @operation("List the corpora", lists=CorpusSummary)
    def get(self, request: Request) -> Listing:
        found = Corpus.objects.order_by("pk")
        return Listing(found, lambda rows: map(CorpusSummary.model_validate, rows))

    @operation("Register a MultiWOZ corpus", files=True, gives=CorpusSummary, status=201)
    def post(self, request: Request) -> CorpusSummary:
        corpus = register_upload(researcher(request), request.FILES.getlist("files"))
        return CorpusSummary.model_validate(corpus)


class Checkpoints(Resource):
    @operation("List the checkpoints", lists=CheckpointSummary)
    def get(self, request: Request) -> Listing:
        found = Checkpoint.objects.order_by("pk")
        return Listing(found, lambda rows: map(CheckpointSummary.model_validate, rows))

    @operation("Train a checkpoint", body=NewCheckpoint, gives=JobSummary, status=202)
    def post(self, request: Request, body: NewCheckpoint) -> JobSummary:
        with transaction.atomic():
            job = request_training(body.name, corpus_named(body.corpus), body.split, body.settings)
            return JobSummary.of(set_owner(job, researcher(request)))
