"""What training gave: a checkpoint's record and loss curve, and Tables 1 and 2."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from annotation.actions.generating import CURVE
from annotation.models import Checkpoint, Job
from annotation.reports.curve import curve_chart
from annotation.reports.grid import grid_tables
from annotation.reports.html import table_context
from generation.record import Curve, TrainingRecord


def finished_grids() -> QuerySet[Job]:
    """Like their checkpoints, these are shared by every researcher."""
    return Job.objects.filter(kind="tables", state=Job.State.DONE).order_by("-pk")


def job_curve(job: Job) -> dict[str, Any] | None:
    if job.kind == "train" and job.state == Job.State.DONE:
        found = Checkpoint.objects.filter(name=job.arguments["name"]).values_list("record__curve")
        saved = found.first()
        return curve_chart(Curve.model_validate(saved[0]), 0) if saved else None
    chunk = job.chunks.filter(key=CURVE).first()
    return curve_chart(Curve(**chunk.data["curve"]), chunk.data["steps"]) if chunk else None


@require_safe
def checkpoint_page(request: HttpRequest, checkpoint_id: int) -> HttpResponse:
    checkpoint = get_object_or_404(Checkpoint, pk=checkpoint_id)
    record = TrainingRecord.model_validate(checkpoint.record)
    context = {
        "checkpoint": checkpoint,
        "record": record,
        "chart": curve_chart(record.curve, 0),
        "facts": _facts(record.data, record.settings.model_dump(), record.versions),
    }
    return render(request, "checkpoint.html", context)


@require_safe
def tables_page(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(finished_grids(), pk=job_id)
    context = {
        "job": job,
        "tables": [table_context(table) for table in grid_tables(job.result)],
        "facts": _facts(*(job.result[part] for part in ("data", "settings", "decoding"))),
    }
    return render(request, "tables.html", context)


def _facts(*parts: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        nested = isinstance(value, dict)
        return ", ".join(f"{k} {v}" for k, v in value.items()) if nested else str(value)

    found = (fact for part in parts for fact in part.items() if fact[1] is not None)
    return [(name.replace("_", " "), text(value)) for name, value in found]
