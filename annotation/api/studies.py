from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from rest_framework.request import Request

from annotation.actions import creating, studies
from annotation.actions.configuring import configure
from annotation.actions.scores import request_scores
from annotation.api.base import Listing, Resource, operation
from annotation.api.uploads import ItemSource, importing, items_in
from annotation.models import Study
from annotation.queries.access import own_study, researcher, study_for, visible_studies
from annotation.queries.progress import Progress, outlook, progress_by_study
from annotation.queries.studies import config_of
from corpora.config import StudyConfig, with_preset
from corpora.errors import InputError
from corpora.judgments import load_judgments
from corpora.presets import PRESETS
from corpora.strict import Strict


class StudySummary(BaseModel):
    name: str
    title: str
    state: str
    archived: bool
    simulated: bool
    imported: bool = Field(description="its ratings were collected elsewhere")
    owner: str | None
    items: int
    progress: Progress
    created_at: datetime


class StudyDetail(StudySummary):
    shared_with: list[str]
    estimated_finish: datetime | None


class NewStudy(ItemSource):
    name: str = Field(default="", description="unless given, made from the title")
    config: StudyConfig | None = Field(default=None, description="as in study.toml")
    rubric: str | None = Field(default=None, description=f"a preset: {', '.join(PRESETS)}")
    simulated: bool = Field(
        default=False, description="a script will rate, and outputs will say so"
    )
    kind: Literal["items", "ratings"] = Field(
        default="items", description="`ratings` imports a table of ratings from elsewhere"
    )


class StudyChange(Strict):
    state: Literal["open", "paused", "closed"] | None = None
    archived: bool | None = None


class Named(BaseModel):
    name: str = Field(default="", description="unless given, made from the old one")


class Confirmation(BaseModel):
    confirm: str = Field(default="", description="the study's name")


class Studies(Resource):
    @operation("List your studies and those shared with you", lists=StudySummary)
    def get(self, request: Request) -> Listing:
        found = visible_studies(request.user).select_related("owner").order_by("-pk")
        return Listing(found, _summaries)

    @operation("Make and open a study", body=NewStudy, gives=StudyDetail, status=201)
    def post(self, request: Request, body: NewStudy) -> StudyDetail:
        owner = researcher(request)
        with importing(owner, body) as upload:
            config = body.config or upload.config() or StudyConfig()
            config = with_preset(config, body.rubric) if body.rubric else config
            name = body.name or creating.free_name(config.title)
            if body.kind == "ratings":
                ratings = load_judgments(upload.only_file, body.reading.columns, config)
                study = creating.import_ratings(name, ratings, config, owner)
            else:
                items = items_in(upload, body, unpaired=config.unpaired)
                study = creating.create_study(
                    name, items, config, owner=owner, simulated=body.simulated
                )
        request_scores(study, study.metrics)
        return _detail(study)


class OneStudy(Resource):
    @operation("A study and its progress", gives=StudyDetail)
    def get(self, request: Request, name: str) -> StudyDetail:
        return _detail(study_for(request.user, name))

    @operation("Open, pause, close or archive a study", body=StudyChange, gives=StudyDetail)
    def patch(self, request: Request, name: str, body: StudyChange) -> StudyDetail:
        study = study_for(request.user, name)
        if body.archived and body.state not in (None, "closed"):
            raise InputError("an archived study is closed")
        if body.state:
            studies.set_state(study, Study.State(body.state))
        if body.archived is not None:
            studies.set_archived(study, body.archived)
        return _detail(study_for(request.user, name))

    @operation("Delete a study and all its ratings", query=Confirmation)
    def delete(self, request: Request, name: str, query: Confirmation) -> None:
        studies.delete_study(own_study(request.user, name), query.confirm)


class Config(Resource):
    @operation("A study's settings", gives=StudyConfig)
    def get(self, request: Request, name: str) -> StudyConfig:
        return config_of(study_for(request.user, name))

    @operation("Replace a study's settings", body=StudyConfig, gives=StudyConfig)
    def put(self, request: Request, name: str, body: StudyConfig) -> StudyConfig:
        return config_of(configure(study_for(request.user, name), body))


class Clone(Resource):
    @operation(
        "Copy a study as a draft, with no ratings", body=Named, gives=StudyDetail, status=201
    )
    def post(self, request: Request, name: str, body: Named) -> StudyDetail:
        return _detail(
            creating.clone(study_for(request.user, name), researcher(request), body.name)
        )


class Sharing(Resource):
    @operation("Share a study with a researcher")
    def put(self, request: Request, name: str, username: str) -> None:
        studies.share(own_study(request.user, name), username)

    @operation("Stop sharing a study with a researcher")
    def delete(self, request: Request, name: str, username: str) -> None:
        studies.unshare(own_study(request.user, name), username)


def _summaries(found: list[Study]) -> Iterator[StudySummary]:
    progress = progress_by_study(found)
    same = ("name", "title", "state", "archived", "simulated", "imported", "created_at")
    for study in found:
        yield StudySummary(
            owner=study.owner.username if study.owner else None,
            items=study.item_count,
            progress=progress[study.pk],
            **{name: getattr(study, name) for name in same},
        )


def _detail(study: Study) -> StudyDetail:
    (summary,) = _summaries([study])
    ahead = outlook(study, summary.progress)
    return StudyDetail(
        **dict(summary),
        shared_with=list(study.shared_with.order_by("username").values_list("username", flat=True)),
        estimated_finish=ahead.finish if ahead else None,
    )
