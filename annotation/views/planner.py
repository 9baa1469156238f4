from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from pydantic import BaseModel, ValidationError

from annotation.actions.reports import request_report
from annotation.queries.access import study_for, visible_studies
from annotation.queries.reports import latest_report
from annotation.reports.plans import PLAN_COLUMNS, plan_rows, plan_summary
from corpora.errors import InputError, first_fault
from metrics.statistics.plan import Assumptions, Question, from_pilot

_LABELS = {
    "difference": "Difference",
    "systems": "Systems",
    "overlap": "Overlap",
    "annotators": "Annotators",
    "seconds": "Time",
    "rate": "Rate",
    "item_sd": "By item",
    "annotator_sd": "By annotator",
    "residual_sd": "By chance",
}


@require_safe
def planner(request: HttpRequest) -> HttpResponse:
    from metrics.statistics.planning import plan  # Few requests need SciPy.

    given: dict[str, Any] = {key: value for key, value in request.GET.dict().items() if value}
    errors: dict[str, str] = {}
    pilot = study_for(request.user, given["pilot"]) if "pilot" in given else None
    if pilot:
        try:
            if (report := latest_report(pilot)) is None:
                request_report(pilot)
                raise InputError("its report is being computed; try again in a moment")
            given = from_pilot(report) | given
        except InputError as error:
            errors["pilot"] = f"This study cannot be used yet: {error}."

    def validated(model: type[BaseModel]) -> Any:
        try:
            return model.model_validate({k: given[k] for k in model.model_fields if k in given})
        except ValidationError as error:
            location = error.errors()[0]["loc"]
            errors[str(location[0]) if location else "form"] = first_fault(error).rpartition("`: ")[
                2
            ]
            return None

    def fields(model: type[BaseModel]) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "label": _LABELS[name],
                "help": field.description,
                "value": given.get(name, field.default),
                "error": errors.get(name),
            }
            for name, field in model.model_fields.items()
        ]

    question, assumed = validated(Question), validated(Assumptions)
    context: dict[str, Any] = {
        "studies": visible_studies(request.user).order_by("name"),
        "pilot": pilot,
        "groups": [
            ("The study", fields(Question)),
            (
                "Standard deviation of the difference between two systems on a page",
                fields(Assumptions),
            ),
        ],
        "errors": errors,
    }
    if not errors:
        found = plan(question, assumed)
        context |= {
            "summary": plan_summary(found),
            "columns": PLAN_COLUMNS,
            "rows": plan_rows(found),
        }
    return render(request, "planner.html", context, status=400 if errors else 200)
