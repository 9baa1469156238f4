"""Who may come in from Prolific, and which code they leave with."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext as _

from annotation.models import Annotator
from annotation.protocols.attention import FAILURES_THAT_COUNT
from corpora.briefing import Prolific
from corpora.errors import InputError

ENTRY_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
_EXIT = "https://app.prolific.com/submissions/complete?cc="


def participant(prolific: Prolific | None, query: Mapping[str, object]) -> str:
    """The participant's id; empty for a study that does not use Prolific."""
    given = str(query.get("PROLIFIC_PID", "")).strip()
    if prolific is None:
        if given:  # They could not be given a code, and so would work unpaid.
            raise InputError(
                _("This study is not set up for Prolific. Please tell the researcher.")
            )
        return ""
    if not re.fullmatch(r"[A-Za-z0-9]{1,64}", given):
        raise InputError(_("Your Prolific ID is missing from this link. Open it from Prolific."))
    if str(query.get("STUDY_ID", "")).strip() != prolific.study_id:
        raise InputError(_("This link is for another Prolific study. Please tell the researcher."))
    return given


def exit_link(annotator: Annotator, reason: str) -> str | None:
    """Only failed attention checks can cost anyone their pay, however poor their ratings are."""
    prolific = annotator.study.briefing.prolific
    if prolific is None or not annotator.prolific_id or reason == "entry":
        return None
    if reason in ("withdrawn", "not_passed"):
        return _EXIT + prolific.returned
    if not annotator.pages.exclude(submitted_at=None).exists():
        return _EXIT + prolific.returned
    inattentive = annotator.pages.filter(attentive=False).count() >= FAILURES_THAT_COUNT
    return _EXIT + ((inattentive and prolific.inattentive) or prolific.completed)
