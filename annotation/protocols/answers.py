"""Checks ratings against the rubric."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from annotation.models import Study
from corpora.errors import InputError

TAGS = "tags"

Answers = dict[str, dict[str, Any]]  # by reply key: a value for each criterion, and any tags
Allowed = Mapping[str, Sequence[Any]]  # by criterion


def reply_key(position: int) -> str:
    return f"r{position}"


def check_answers(
    study: Study, keys: Sequence[str], allowed: Allowed, answers: object, *, whole: bool
) -> Answers:
    """Return valid answers, or raise InputError. A draft need not be whole."""
    if not isinstance(answers, dict) or not all(isinstance(v, dict) for v in answers.values()):
        raise InputError(_("`answers` should map each reply's key to its ratings."))
    for key, ratings in answers.items():
        if key not in keys:
            raise InputError(_("This page has no reply %r.") % key)
        for name, value in ratings.items():
            if name == TAGS:
                ratings[name] = _tags(study, value)
            elif name not in allowed:
                raise InputError(_("This study has no criterion %r.") % name)
            elif type(value) is not type(allowed[name][0]) or value not in allowed[name]:
                raise InputError(_off_the_scale(name, key, allowed[name]))
    for key in keys if whole else ():
        if missing := ", ".join(name for name in allowed if name not in answers.get(key, {})):
            cause = _("Reply %(key)s has no rating for %(missing)s.")
            raise InputError(cause % {"key": key, "missing": missing})
        if not answers[key].get(TAGS):
            answers[key].pop(TAGS, None)  # So that equal answers compare equal.
    return answers


def _off_the_scale(name: str, key: str, allowed: Sequence[Any]) -> str:
    if isinstance(allowed, range):
        cause = _("%(name)s of reply %(key)s should be a whole number from %(low)s to %(high)s.")
        return cause % {"name": name, "key": key, "low": allowed[0], "high": allowed[-1]}
    cause = _("%(name)s should be one of: %(choices)s.")
    return cause % {"name": name, "choices": ", ".join(allowed)}


def _tags(study: Study, given: object) -> list[str]:
    known = study.briefing.tags
    if not isinstance(given, list) or any(tag not in known for tag in given):
        raise InputError(_("`tags` should be a list of this study's fault tags."))
    return [tag for tag in known if tag in given]
