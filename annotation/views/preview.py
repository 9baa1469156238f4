"""The annotators' own pages, for a researcher. Nothing that is done in them is stored."""

from typing import Any, get_args

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt

from annotation.actions import entry
from annotation.actions.pages import Offer
from annotation.models import Annotator, Page, Study
from annotation.protocols.attention import draw_check
from annotation.queries.access import study_for
from annotation.queries.pages import order_for
from annotation.views.annotator.offers import TEMPLATE, feedback_json, offer_json, page_context
from annotation.views.annotator.protocol import respond, work_in
from annotation.views.annotator.screens import questions_form
from corpora.limits import MAX_SLOTS


def screen(request: HttpRequest, name: str) -> HttpResponse:
    study = study_for(request.user, name)
    visitor = Annotator(study=study)
    seen = [step for step in get_args(entry.Step) if step in request.GET]
    if "consent" in seen:
        visitor.consented_at = study.created_at
    visitor.briefed, visitor.background = "guidelines" in seen, {} if "questions" in seen else None
    step = entry.pending_step(visitor)
    with translation.override(study.briefing.language):
        context = page_context(study) | {"preview": True, "seen": [*seen, step]}
        context |= {"form": questions_form(study), "resume": visitor.briefed}
        template = f"annotator/{step}.html" if step else TEMPLATE
        return render(request, template, context)


@csrf_exempt  # It changes nothing.
def protocol(request: HttpRequest, name: str, number: int = 0, attempt: int = 0) -> HttpResponse:
    """Answers any request about page `number` with the page after it."""
    study = study_for(request.user, name)

    def handle() -> dict[str, Any]:
        practice = entry.practice_pages(study)
        feedback = {}
        if attempt:
            marks = entry.mark(study, number, work_in(request).answers)
            feedback = {"feedback": feedback_json(marks)}
        if (attempt or not number) and number < len(practice):
            exercise = entry.Exercise(1, number + 1, practice[number])
            return feedback | offer_json(Annotator(study=study), exercise)
        visitor = Annotator(pk=0, study=study, pages_opened=1 if attempt else number + 1)
        return feedback | offer_json(visitor, _page(study, visitor))

    with translation.override(study.briefing.language):
        return respond(handle)


@csrf_exempt
def say(request: HttpRequest, name: str, number: int) -> HttpResponse:
    study_for(request.user, name)
    cause = "A preview stores nothing, so it cannot chat. Try a link, and then erase its annotator."
    return JsonResponse({"error": cause}, status=400)


def _page(study: Study, visitor: Annotator) -> Offer:
    """As the first annotator would get it."""
    number, common = visitor.pages_opened, study.common_pages
    others = study.slots.filter(rank__gte=0).order_by("rank")
    index = min(number - common - 1, MAX_SLOTS) * (1 if study.budget else study.overlap)
    found = study.slots.filter(rank=-number) if number <= common else others[index : index + 1]
    if number > (study.quota or number) or not (slot := next(iter(found), None)):
        return "done"
    order = order_for(study, slot.item_id, slot.systems, slot.row)
    attention = draw_check(study, visitor, len(order))
    return Page(pk=number, item=slot.item, number=number, order=order, attention=attention)
