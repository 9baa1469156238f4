"""Metrics, reports and exports."""

from typing import Literal

from django.http import HttpResponseBase
from pydantic import BaseModel, Field
from rest_framework.request import Request

from annotation.actions import scores
from annotation.actions.locking import check_hosted
from annotation.actions.reports import is_current, request_report
from annotation.actions.uploads import staged_briefly
from annotation.api.annotators import Identities
from annotation.api.base import Listing, Resource, operation
from annotation.api.jobs import JobSummary
from annotation.queries.access import researcher, study_for
from annotation.queries.reports import stored_report
from annotation.reports import ReportFormat
from annotation.views.downloads import attachment, export, stored_file
from corpora.ratings_file import read_scores
from corpora.strict import Strict
from metrics.automatic.registry import METRICS


class MetricSummary(BaseModel):
    name: str
    label: str
    family: str
    needs: list[str]
    needs_model: bool
    scores: Literal["replies", "systems"]
    better: Literal["higher", "lower"]


class MetricNames(Strict):
    metrics: list[str] = Field(max_length=200)


class Queued(BaseModel):
    jobs: list[JobSummary] = Field(description="none for a metric that is done or under way")


class ReportQuery(BaseModel):
    format: ReportFormat = "json"


class Metrics(Resource):
    @operation("The automatic metrics that this server has", lists=MetricSummary)
    def get(self, request: Request) -> Listing:
        known = [
            MetricSummary(
                name=name,
                label=entry.label,
                family=entry.family,
                needs=[need.name for need in entry.needs],
                needs_model=entry.needs_model,
                scores="replies" if entry.by_reply else "systems",
                better="lower" if entry.lower_is_better else "higher",
            )
            for name, entry in METRICS.items()
        ]
        return Listing(known, list)


class StudyMetrics(Resource):
    @operation("Compute metrics for a study", body=MetricNames, gives=Queued, status=202)
    def post(self, request: Request, name: str, body: MetricNames) -> Queued:
        check_hosted(study := study_for(request.user, name))
        return Queued(jobs=list(map(JobSummary.of, scores.request_scores(study, body.metrics))))


class Scores(Resource):
    @operation("Upload a table of your own metrics' scores", files=True, gives=MetricNames)
    def post(self, request: Request, name: str) -> MetricNames:
        study = study_for(request.user, name)
        with staged_briefly(researcher(request), request.FILES.getlist("files")) as upload:
            found = read_scores(upload.only_file)
            scores.add_scores(study, found, upload.only_file.name)
        return MetricNames.model_construct(metrics=list(found))


class StudyReport(Resource):
    @operation(
        "The report; or 202 and its job, until it is up to date",
        query=ReportQuery,
        gives=bytes,
        waits=JobSummary,
    )
    def get(self, request: Request, name: str, query: ReportQuery) -> HttpResponseBase | JobSummary:
        study = study_for(request.user, name)
        if scoring := study.jobs.filter(kind="score", finished_at=None).first():
            return JobSummary.of(scoring)
        stored = stored_report(study)
        if (
            stored
            and is_current(stored, study)
            and (file := stored_file(study, stored, query.format))
        ):
            return attachment(f"{name}-report.{query.format}", file)
        return JobSummary.of(request_report(study))


class Export(Resource):
    @operation(
        "ratings, scores, remarks or annotators as jsonl, csv or xlsx; items.jsonl; study.toml",
        query=Identities,
        gives=bytes,
    )
    def get(
        self, request: Request, name: str, table: str, kind: str, query: Identities
    ) -> HttpResponseBase:
        return export(study_for(request.user, name), table, kind, query.address(request))
