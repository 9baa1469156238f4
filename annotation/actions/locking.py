"""Changes to one study take turns."""

from django.db.models import F

from annotation.models import Study
from corpora.errors import InputError


def lock(study_id: int) -> Study:
    """Take the study's turn for the rest of the transaction. SQLite has taken it at BEGIN."""
    return Study.objects.select_for_update(no_key=True).get(pk=study_id)


def mark_changed(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(version=F("version") + 1)


def check_hosted(study: Study) -> None:
    if study.imported:
        raise InputError("this study only holds ratings that were collected elsewhere")
