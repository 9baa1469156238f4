from typing import Any

from django import template

from annotation.models import Job
from annotation.reports.experiments import KINDS, experiment_tables
from annotation.reports.html import table_context

register = template.Library()


@register.inclusion_tag("parts/experiment.html")
def experiment_result(job: Job) -> dict[str, Any]:
    if job.kind not in KINDS or job.state != Job.State.DONE:
        return {}
    tables = experiment_tables(job.kind, job.result)
    return {"job": job, "result": job.result, "tables": [table_context(t) for t in tables]}
