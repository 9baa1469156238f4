"""What an annotator can do: get a page, save a draft, submit, edit and skip."""

from dataclasses import dataclass
from typing import Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.actions import slots
from annotation.actions.entry import Exercise, pending_exercise, pending_step
from annotation.actions.locking import in_turn, lock, mark_changed
from annotation.models import Annotator, Page, Revision, Study
from annotation.protocols.answers import Answers
from annotation.protocols.attention import draw_check
from annotation.queries.pages import (
    ANNOTATORS,
    PAGES,
    checked_answers,
    is_attentive,
    order_for,
    own_page,
)
from corpora.errors import InputError

NoPage = Literal["done", "wait", "paused", "closed", "entry", "not_passed", "withdrawn"]
Offer = Page | Exercise | NoPage


class ConflictError(Exception):
    """The page already holds other work, which this request must not overwrite."""

    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message)
        self.revision = revision


@dataclass(frozen=True)
class Work:
    answers: object  # unchecked, as it came
    comment: str | None = None
    flagged: bool | None = None
    seconds: float | None = None
    revision: int = 1


@in_turn()
def next_page(annotator: Annotator) -> Offer:
    return _next(_begin(annotator), annotator)


@in_turn()
def save_draft(annotator: Annotator, page_id: int, work: Work) -> None:
    study = _begin(annotator)
    page = own_page(annotator, page_id)
    if page.submitted_at:
        raise ConflictError(_("This page has already been submitted."), page.revision)
    # Merged, not replaced, so that a second tab cannot wipe the first one's ratings.
    for key, ratings in checked_answers(study, page, work.answers, whole=False).items():
        page.answers.setdefault(key, {}).update(ratings)
    _remark(page, work)
    page.seconds = max(page.seconds or 0, work.seconds or 0) or None
    PAGES.update(page, "answers", "comment", "flagged", "seconds")
    _renew(study, annotator, page)


@in_turn()
def submit(annotator: Annotator, page_id: int, work: Work) -> Offer:
    """Store the answers and return the next page. Repeating a submit changes nothing."""
    study = _begin(annotator)
    page = own_page(annotator, page_id)
    answers = checked_answers(study, page, work.answers, whole=True)
    reason = page.comment if work.comment is None else work.comment
    if study.briefing.reason and not reason.strip():
        raise InputError(_("Please give your reason."))
    if work.revision <= page.revision:
        _check_replay(page, answers, work)
    elif work.revision > page.revision + 1:
        raise ConflictError(_("The next revision is %d.") % (page.revision + 1), page.revision)
    elif page.submitted_at:
        _edit(study, page, answers, work)
    else:
        _store(study, annotator, page, answers, work)
    return _next(study, annotator)


@in_turn()
def skip(annotator: Annotator, page_id: int, work: Work) -> Offer:
    """Give the item back, with any comment. It does not count towards the quota."""
    study = _begin(annotator)
    page = own_page(annotator, page_id)
    if not study.briefing.skipping:
        raise InputError(_("This study does not allow skipping."))
    if page.submitted_at:
        raise ConflictError(_("This page has already been submitted."), page.revision)
    if page.status == Page.Status.OPEN:
        slots.release(study, annotator.pages.filter(pk=page.pk))
        _remark(page, work)
        page.status = Page.Status.SKIPPED
        page.save(update_fields=["status", "comment", "flagged"])
        annotator.pages_skipped += 1
        annotator.save(update_fields=["pages_skipped"])
    return _next(study, annotator)


def _begin(annotator: Annotator) -> Study:
    study = lock(annotator.study_id)
    # It may have changed while this request waited for its turn.
    vars(annotator).update(vars(ANNOTATORS.get("WHERE id = %s", annotator.pk)))
    annotator.study = study
    return study


def _next(study: Study, annotator: Annotator) -> Offer:
    if annotator.withdrawn_at:
        return "withdrawn"
    if annotator.passed is False:
        return "not_passed"
    if study.state != Study.State.OPEN:
        return "closed" if study.state == Study.State.CLOSED else "paused"
    if annotator.excluded_at:
        return "done"
    if pending_step(annotator):
        return "entry"
    if exercise := pending_exercise(annotator):
        return exercise
    if page := PAGES.first("WHERE annotator_id = %s AND status = 'open'", annotator.pk):
        _renew(study, annotator, page)
        return page
    if study.quota and annotator.pages_taken >= study.quota:
        return "done"
    if common := annotator.pages_opened < study.common_pages:
        slot = study.slots.get(rank=-1 - annotator.pages_opened)
        # A pair's sides alternate from one person to the next.
        slot.row = annotator.pk + annotator.pages_opened if slot.systems else study.orders_dealt
        study.orders_dealt += 1
        study.save(update_fields=["orders_dealt"])
    elif leased := slots.lease_next(study, annotator):
        slot = leased
    else:
        return "wait" if slots.more_may_come(study, annotator) else "done"
    annotator.pages_opened += 1
    ANNOTATORS.update(annotator, "pages_opened", "next_rank", "hand")
    # The order belongs to the slot, so abandoned pages do not upset the balance.
    order = order_for(study, slot.item_id, slot.systems, slot.row)
    page = Page(
        annotator_id=annotator.pk,
        item_id=slot.item_id,
        slot_id=None if common else slot.pk,
        opened_at=timezone.now(),
        systems=slot.systems,
        round=slot.round,
        number=annotator.pages_opened,
        order=order,
        attention=draw_check(study, annotator, len(order)),
    )
    return PAGES.insert(page)


def _renew(study: Study, annotator: Annotator, page: Page) -> None:
    if page.status == Page.Status.OPEN and not annotator.left_out:
        slots.renew(study, page)


def _remark(page: Page, work: Work) -> None:
    page.comment = page.comment if work.comment is None else work.comment
    page.flagged = page.flagged if work.flagged is None else work.flagged


def _store(study: Study, annotator: Annotator, page: Page, answers: Answers, work: Work) -> None:
    if page.status == Page.Status.SKIPPED:  # In another tab. Work that was done is kept.
        annotator.pages_skipped -= 1
        annotator.save(update_fields=["pages_skipped"])
    page.answers, page.revision, page.submitted_at = answers, 1, timezone.now()
    page.attentive = is_attentive(study, page)
    _remark(page, work)
    elapsed = round((page.submitted_at - page.opened_at).total_seconds(), 1)
    page.seconds = elapsed if work.seconds is None else work.seconds
    if annotator.left_out:
        page.status = Page.Status.EXCLUDED
        PAGES.update(page, *slots.SUBMITTED)
    else:
        slots.seat(study, page)
    mark_changed(study)


def _edit(study: Study, page: Page, answers: Answers, work: Work) -> None:
    if study.state == Study.State.CLOSED:
        raise ConflictError(_("The study is closed, so its ratings cannot change."), page.revision)
    Revision.objects.create(
        page=page,
        number=page.revision,
        answers=page.answers,
        comment=page.comment,
        flagged=page.flagged,
    )
    page.answers, page.revision = answers, work.revision
    _remark(page, work)
    page.save(update_fields=["answers", "revision", "comment", "flagged"])
    mark_changed(study)


def _check_replay(page: Page, answers: Answers, work: Work) -> None:
    stored = page if work.revision == page.revision else page.revisions.get(number=work.revision)
    same = work.comment in (None, stored.comment) and work.flagged in (None, stored.flagged)
    if stored.answers != answers or not same:
        raise ConflictError(_("This page was already submitted with other answers."), page.revision)
