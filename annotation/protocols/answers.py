"""Checks ratings against the rubric."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.models import Study
from corpora.errors import InputError

TAGS = "tags"

Answers = dict[str, dict[str, Any]]  # by reply key: a number for each criterion, and any tags


def reply_key(position: int) -> str:
    return f"r{position}"


def check_answers(study: Study, replies: int, answers: object, *, whole: bool) -> Answers:
    """Return valid answers, or raise InputError. A draft need not be whole."""
    if not isinstance(answers, dict) or not all(isinstance(v, dict) for v in answers.values()):
        raise InputError(_("`answers` should map each reply's key to its ratings."))
    keys = [reply_key(position) for position in range(1, replies + 1)]
    points = {criterion.key: criterion.points for criterion in study.criteria}
    for key, ratings in answers.items():
        if key not in keys:
            raise InputError(_("This page has no reply %r.") % key)
        for name, value in ratings.items():
            if name == TAGS:
                ratings[name] = _tags(study, value)
            elif name not in points:
                raise InputError(_("This study has no criterion %r.") % name)
            elif type(value) is not int or value not in points[name]:
                cause = _(
                    "%(name)s of reply %(key)s should be a whole number from %(low)s to %(high)s."
                )
                ends = {"low": points[name][0], "high": points[name][-1]}
                raise InputError(cause % {"name": name, "key": key, **ends})
    for key in keys if whole else ():
        if missing := ", ".join(name for name in points if name not in answers.get(key, {})):
            cause = _("Reply %(key)s has no rating for %(missing)s.")
            raise InputError(cause % {"key": key, "missing": missing})
        if not answers[key].get(TAGS):
            answers[key].pop(TAGS, None)  # So that equal answers compare equal.
    return answers


def _tags(study: Study, given: object) -> list[str]:
    known = study.briefing.tags
    if not isinstance(given, list) or any(tag not in known for tag in given):
        raise InputError(_("`tags` should be a list of this study's fault tags."))
    return [tag for tag in known if tag in given]
