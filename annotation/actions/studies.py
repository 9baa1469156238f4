"""What becomes of a study: it is opened, stopped, shared and deleted."""

from django.db.models import Max
from django.utils import timezone

from annotation.actions.locking import check_hosted, in_turn, lock
from annotation.models import Study
from annotation.queries.access import researcher_named
from annotation.rows import fetch
from corpora.errors import InputError
from corpora.items import ITEMS_A_PART

# Django's own cascade would load every row, and hold the database throughout.
_OF_AN_ITEM = ("page", "slot", "reply", "importedrow")
_OF_A_ROW_OF_AN_ITEM = {"score": "reply", "revision": "page", "turn": "page"}


def set_state(study: Study, state: Study.State) -> None:
    check_hosted(study)
    if state == Study.State.OPEN and not study.slots.exists():
        raise InputError("there is nothing to judge yet; add a system, or two for pairs")
    reopened = {"archived": False} if state != Study.State.CLOSED else {}
    Study.objects.filter(pk=study.pk).update(state=state, **reopened)


def set_archived(study: Study, archived: bool) -> None:
    """An archived study is closed and out of the list. Nothing in it is lost."""
    closed = {"state": Study.State.CLOSED} if archived else {}
    Study.objects.filter(pk=study.pk).update(archived=archived, **closed)


def share(study: Study, username: str) -> None:
    if (user := researcher_named(username)) != study.owner:
        study.shared_with.add(user)


def unshare(study: Study, username: str) -> None:
    study.shared_with.remove(researcher_named(username))


def delete_study(study: Study, confirmation: str) -> None:
    """It is hidden at once, and then goes in parts, as an import comes."""
    if confirmation.strip() != study.name:
        raise InputError(f"to delete the study and all its ratings, give its name: {study.name}")
    with in_turn():
        lock(study.pk)
        Study.objects.filter(pk=study.pk).update(storing=True, token=None)
        study.annotators.update(revoked_at=timezone.now())
        study.jobs.all().delete()
    part = "SELECT id FROM annotation_item WHERE study_id = %s AND number < %s"
    last = study.items.aggregate(last=Max("number"))["last"] or 0
    for stop in range(ITEMS_A_PART, last + ITEMS_A_PART + 1, ITEMS_A_PART):
        with in_turn():
            study.search_texts.filter(first__lt=stop).only("pk").delete()
            for table, owner in _OF_A_ROW_OF_AN_ITEM.items():
                rows = f"SELECT id FROM annotation_{owner} WHERE item_id IN ({part})"
                fetch(
                    f"DELETE FROM annotation_{table} WHERE {owner}_id IN ({rows})", study.pk, stop
                )
            for table in _OF_AN_ITEM:
                fetch(f"DELETE FROM annotation_{table} WHERE item_id IN ({part})", study.pk, stop)
            fetch(f"DELETE FROM annotation_item WHERE id IN ({part})", study.pk, stop)
    study.delete()
