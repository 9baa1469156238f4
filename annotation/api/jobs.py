from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field
from rest_framework.request import Request

from annotation.actions import jobs
from annotation.api.base import Listing, Resource, operation
from annotation.models import Job
from annotation.queries.access import job_for, study_for, visible_jobs


class JobSummary(BaseModel):
    id: int
    title: str
    study: str | None
    state: str = Field(description="queued, running, done, failed or cancelled")
    queue: str
    attempt: int
    done: int
    total: int
    note: str
    error: str
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, job: Job) -> Self:
        fields = {name: getattr(job, name) for name in cls.model_fields}
        return cls.model_validate(fields | {"study": job.study.name if job.study else None})


class JobDetail(JobSummary):
    result: dict[str, Any]
    log: str


class OfStudy(BaseModel):
    study: str = Field(default="", description="only this study's jobs")


class Jobs(Resource):
    @operation("List jobs, the newest first", query=OfStudy, lists=JobSummary)
    def get(self, request: Request, query: OfStudy) -> Listing:
        found = visible_jobs(request.user).select_related("study").defer("log", "result")
        if query.study:
            found = found.filter(study=study_for(request.user, query.study))
        return Listing(found.order_by("-pk"), lambda rows: map(JobSummary.of, rows))


class OneJob(Resource):
    @operation("A job, with its log", gives=JobDetail)
    def get(self, request: Request, job_id: int) -> JobDetail:
        return JobDetail.of(job_for(request.user, job_id))


class Cancel(Resource):
    @operation("Cancel a job", gives=JobSummary)
    def post(self, request: Request, job_id: int) -> JobSummary:
        jobs.cancel(job_for(request.user, job_id))
        return JobSummary.of(job_for(request.user, job_id))


class Retry(Resource):
    @operation("Queue a failed or cancelled job again", gives=JobSummary)
    def post(self, request: Request, job_id: int) -> JobSummary:
        jobs.retry(job_for(request.user, job_id))
        return JobSummary.of(job_for(request.user, job_id))
