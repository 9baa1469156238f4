"""A study's items and systems."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request

from annotation.actions.items import extend
from annotation.actions.systems import request_system
from annotation.api.base import Listing, Resource, operation
from annotation.api.jobs import JobSummary
from annotation.api.uploads import ItemSource, importing, items_in
from annotation.queries.access import researcher, study_for
from annotation.queries.items import RatedItem, rated_items
from annotation.queries.search import Only, find_items
from corpora.strict import Strict
from generation.settings import SystemSpec


class Search(BaseModel):
    q: str = Field(default="", description="text in an id, a context, a reply or a comment")
    only: Only = "all"


class Added(BaseModel):
    added: int = Field(description="items that the study had already are passed over")


class SystemSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    role: str
    provenance: dict[str, Any]


class NewSystem(Strict):
    name: str = ""
    spec: SystemSpec


class Items(Resource):
    @operation(
        "Items with their replies, ratings, scores and comments", query=Search, lists=RatedItem
    )
    def get(self, request: Request, name: str, query: Search) -> Listing:
        study = study_for(request.user, name)
        return Listing(find_items(study, query.q, query.only), lambda on: rated_items(study, on))

    @operation("Add items to a study", body=ItemSource, gives=Added)
    def post(self, request: Request, name: str, body: ItemSource) -> Added:
        study = study_for(request.user, name)
        with importing(researcher(request), body) as upload:
            return Added(added=extend(study, items_in(upload, body)))


class Systems(Resource):
    @operation("A study's systems", lists=SystemSummary)
    def get(self, request: Request, name: str) -> Listing:
        systems = study_for(request.user, name).systems.order_by("pk")
        return Listing(systems, lambda rows: map(SystemSummary.model_validate, rows))

    @operation(
        "Add a system: at once to a live study, and otherwise by a job that writes its replies",
        body=NewSystem,
        gives=SystemSummary,
        status=201,
        waits=JobSummary,
    )
    def post(self, request: Request, name: str, body: NewSystem) -> SystemSummary | JobSummary:
        study = study_for(request.user, name)
        job = request_system(study, body.spec, body.name)
        return (
            JobSummary.of(job) if job else SystemSummary.model_validate(study.systems.latest("pk"))
        )
