"""Simulations and extrinsic evaluations. A finished job's `result` holds the figures."""

from contextlib import nullcontext

from django.http import HttpResponseBase
from pydantic import Field
from rest_framework.request import Request

from annotation.actions.experiments import extrinsic, queue, simulation, web_training
from annotation.api.base import Resource, operation
from annotation.api.jobs import JobSummary
from annotation.api.uploads import ItemSource, importing, items_in
from annotation.queries.access import job_for, researcher
from annotation.queries.artifacts import corpus_named
from annotation.views.experiments import items_download
from corpora.items import joined
from corpora.strict import Strict
from generation.extrinsic_settings import Extrinsic
from generation.settings import TrainingSettings
from generation.simulation import Cast, SelfChat, TargetGuided


class NewSelfChat(Cast):
    settings: SelfChat = SelfChat()
    source: ItemSource | None = Field(default=None, description="items, for their contexts")
    corpus: str | None = Field(default=None, description="or a corpus, for its first messages")
    split: str = "test"


class NewTargetGuided(NewSelfChat):
    settings: TargetGuided = TargetGuided()


class NewExtrinsic(Strict):
    name: str
    corpus: str
    split: str = "train"
    synthetic: ItemSource
    settings: Extrinsic = Extrinsic()
    training: TrainingSettings = TrainingSettings()


class SelfChats(Resource):
    @operation("Have systems converse", body=NewSelfChat, gives=JobSummary, status=202)
    def post(self, request: Request, body: NewSelfChat) -> JobSummary:
        return _simulate(request, body)


class TargetGuidedChats(Resource):
    @operation("Have systems steer to targets", body=NewTargetGuided, gives=JobSummary, status=202)
    def post(self, request: Request, body: NewTargetGuided) -> JobSummary:
        return _simulate(request, body)


class Extrinsics(Resource):
    @operation(
        "Compare training on real and synthetic data",
        body=NewExtrinsic,
        gives=JobSummary,
        status=202,
    )
    def post(self, request: Request, body: NewExtrinsic) -> JobSummary:
        training = web_training(body.name, corpus_named(body.corpus), body.split, body.training)
        with importing(researcher(request), body.synthetic) as upload:
            checked = extrinsic(training, joined(items_in(upload, body.synthetic)), body.settings)
        return JobSummary.of(queue(checked, researcher(request)))


class JobItems(Resource):
    @operation("The items file that a job wrote", gives=bytes)
    def get(self, request: Request, job_id: int) -> HttpResponseBase:
        return items_download(job_for(request.user, job_id))


def _simulate(request: Request, body: NewSelfChat) -> JobSummary:
    corpus = corpus_named(body.corpus) if body.corpus else None
    with importing(researcher(request), body.source) if body.source else nullcontext() as upload:
        items = joined(items_in(upload, body.source)) if upload and body.source else None
        checked = simulation(body.settings, body, items, corpus, body.split)
    return JobSummary.of(queue(checked, researcher(request)))
