"""A study's life: made, copied, shared, stopped and deleted."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import Max, Q
from django.utils import timezone
from django.utils.text import slugify
from filelock import FileLock

from annotation.actions import contents
from annotation.actions.dealing import deal_afresh
from annotation.actions.locking import check_hosted, in_turn, lock
from annotation.actions.scores import request_scores
from annotation.models import ImportedRatings, Page, Study
from annotation.queries.access import researcher_named
from annotation.queries.studies import config_of, item_set_of
from annotation.rows import fetch
from corpora.config import StudyConfig, with_changes, without_prolific
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System
from corpora.judgments import Judgments, replies_in, tidy_judgments
from corpora.limits import MAX_NAME
from corpora.ratings_file import Ratings
from metrics.automatic.registry import check_names

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}"
_LONGEST_IMPORT = timedelta(hours=6)


def create_study(
    name: str,
    item_set: ItemSet,
    config: StudyConfig,
    *,
    owner: User | None = None,
    state: Study.State = Study.State.OPEN,
    simulated: bool = False,
) -> Study:
    """Make a study, or raise and store nothing."""
    if config.live:
        item_set, config = contents.openings(item_set), config.model_copy(update={"metrics": ()})
        if strangers := [system for system in config.systems if system not in config.chat.systems]:
            raise InputError(f"`chat.systems` does not say what serves {strangers[0]}")
    else:
        item_set = contents.with_roles(item_set, config.systems, config.seed)
        contents.check_replies(item_set)
    # This machine's imports take turns, so one of this name that is still `storing` was killed.
    with FileLock(settings.REJOINDER_HOME / "import.lock"):
        old = Q(created_at__lt=timezone.now() - _LONGEST_IMPORT)
        for abandoned in Study.objects.filter(Q(name=name) | old, storing=True):
            delete_study(abandoned, abandoned.name)
        study = _insert(name, config, owner=owner, state=state, simulated=simulated, storing=True)
        try:
            _fill(study, item_set, config)
        except BaseException:
            with suppress(DatabaseError):  # It stays hidden, and a later import clears it away.
                delete_study(study, name)
            raise
    return study


def _fill(study: Study, item_set: ItemSet, config: StudyConfig) -> None:
    contents.check_room(study, len(item_set.systems))
    contents.store(study, item_set)
    deal_afresh(study)
    study.save()
    for system, spec in config.chat.systems.items():
        contents.add_live_system(study, system, spec)
        study.systems.filter(name=system).update(role=config.systems.get(system, "model"))
    study.refresh_from_db()
    # A live study may have too few systems as yet.
    study.state, study.storing = study.state if study.slots.exists() else Study.State.DRAFT, False
    study.save(update_fields=["state", "storing"])


@transaction.atomic
def import_ratings(name: str, ratings: Judgments, config: StudyConfig, owner: User | None) -> Study:
    """A closed study around ratings or comparisons that were collected elsewhere."""
    texts = {}
    if isinstance(ratings, Ratings):
        texts = dict(
            zip(zip(ratings.item, ratings.system, strict=True), ratings.text or (), strict=False)
        )
    if isinstance(ratings, Ratings) == config.pairwise:
        config = with_changes(
            config, protocol="single_turn" if config.pairwise else "pairwise_turn"
        )
    replies: dict[str, dict[str, str]] = {item: {} for item in ratings.item}
    for item, system in sorted(replies_in(ratings)):
        replies[item][system] = texts.get((item, system), "")
    systems = sorted({system for by_system in replies.values() for system in by_system})
    if long := [text for text in (*replies, *systems) if len(text) > MAX_NAME]:
        raise InputError(f"the name {long[0][:40]}… is longer than {MAX_NAME} characters")
    item_set = ItemSet(
        [Item(item, (), by_system) for item, by_system in replies.items()],
        {system: System(ratings.roles.get(system, "model")) for system in systems},
    )
    if unknown := [system for system in config.systems if system not in item_set.systems]:
        raise InputError(f"the ratings have no system {unknown[0]}")
    study = _insert(
        name,
        config.model_copy(update={"metrics": ()}),
        owner=owner,
        state=Study.State.CLOSED,
        simulated=ratings.simulated,
        imported=True,
    )
    contents.store(study, contents.with_roles(item_set, config.systems, config.seed))
    study.save()
    columns = ratings.table.columns
    rows = [[row.get(column) for column in columns] for row in tidy_judgments(ratings)]
    ImportedRatings.objects.create(study=study, columns=columns, rows=rows)
    return study


def columns_for(config: StudyConfig, *, imported: bool) -> dict[str, Any]:
    """A config as the columns of a study. Imported ratings need no rubric."""
    criteria = config.criteria if imported else config.rubric
    return {
        "rubric": [criterion.model_dump(mode="json") for criterion in criteria],
        "metrics": check_names(config.metrics),
        "exclusions": config.exclude.model_dump(exclude_none=True),
        "instructions": config.briefing.model_dump(mode="json", exclude_defaults=True),
        "protocol": config.protocol,
        "live": config.live,
        "chat": config.chat.model_dump(exclude={"systems"}, exclude_defaults=True),
        "seed": config.seed,
        **config.design.model_dump(),
    }


def free_name(title: str) -> str:
    """A name for a study that was given only a title."""
    stem = slugify(title)[:70].strip("-_") or "study"
    taken = set(Study.objects.filter(name__startswith=stem).values_list("name", flat=True))
    numbered = (f"{stem}-{number}" for number in range(2, len(taken) + 2))
    return next(name for name in (stem, *numbered) if name not in taken)


def clone(study: Study, owner: User | None, name: str = "") -> Study:
    """A draft with the same items and settings, and no annotators or ratings."""
    check_hosted(study)
    title = f"{study.title[:190]} (copy)"
    config = without_prolific(config_of(study)).model_copy(update={"title": title})
    name = name or free_name(f"{study.name}-copy")
    copy = create_study(name, item_set_of(study), config, owner=owner, state=Study.State.DRAFT)
    request_scores(copy, copy.metrics)
    return copy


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
        # Pages protect what they point to, so that nothing else can delete a rating.
        Page.objects.filter(annotator__study=study).only("pk").delete()
        study.annotators.all().delete()
        study.jobs.all().delete()
    part = "SELECT id FROM annotation_item WHERE study_id = %s AND number < %s"
    last = study.items.aggregate(last=Max("number"))["last"] or 0
    step = contents.ITEMS_A_PART
    for stop in range(step, last + step + 1, step):
        with in_turn():
            replies = f"SELECT id FROM annotation_reply WHERE item_id IN ({part})"
            fetch(f"DELETE FROM annotation_score WHERE reply_id IN ({replies})", study.pk, stop)
            for table, column in (("reply", "item_id"), ("slot", "item_id"), ("item", "id")):
                fetch(f"DELETE FROM annotation_{table} WHERE {column} IN ({part})", study.pk, stop)
    study.delete()


def _insert(name: str, config: StudyConfig, *, imported: bool = False, **columns: Any) -> Study:
    if not re.fullmatch(NAME, name):
        raise InputError(
            "a study's name should be up to 80 letters, digits, hyphens or underscores"
        )
    columns |= columns_for(config, imported=imported)
    try:
        with transaction.atomic():
            title = config.title or name
            return Study.objects.create(name=name, title=title, imported=imported, **columns)
    except IntegrityError as error:
        raise InputError(f"a study named {name} already exists") from error
