"""Makes a study: from items, from ratings that were collected elsewhere, or from another study."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import chain, islice
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.text import slugify
from filelock import FileLock

from annotation.actions.dealing import check_room, deal_afresh
from annotation.actions.items import check_replies, openings, store
from annotation.actions.locking import check_hosted, in_turn
from annotation.actions.scores import request_scores
from annotation.actions.studies import delete_study
from annotation.models import ImportedRow, Study
from annotation.queries.studies import config_of, item_parts
from annotation.rows import Rows
from corpora.config import StudyConfig, with_changes, without_prolific
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System, joined
from corpora.judgments import Judgments, replies_in, tidy_judgments
from corpora.protocols import protocol_for
from corpora.ratings_file import Ratings
from corpora.roles import with_roles
from corpora.sheets import cell_text
from metrics.automatic.registry import check_names

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}"
_LONGEST_IMPORT = timedelta(hours=6)
_IMPORTED, _ROWS_A_PART = Rows(ImportedRow), 5000


def create_study(
    name: str,
    parts: Iterable[ItemSet],
    config: StudyConfig,
    *,
    owner: User | None = None,
    state: Study.State = Study.State.OPEN,
    simulated: bool = False,
) -> Study:
    """Make a study, or raise and store nothing."""
    if config.live:
        config = config.model_copy(update={"metrics": ()})
        if strangers := [system for system in config.systems if system not in config.chat.systems]:
            raise InputError(f"`chat.systems` does not say what serves {strangers[0]}")
    with _hidden_meanwhile(name, config, owner=owner, simulated=simulated) as study:
        systems: dict[str, System] = {}
        for part in map(openings, parts) if config.live else _to_be_rated(parts, config):
            check_room(study, len(systems := part.systems))
            store(study, part)
        for system, declared in systems.items():  # Any line of a file may describe one.
            study.systems.filter(name=system).update(**vars(declared))
        deal_afresh(study)
        study.save()
        _add_live_systems(study, config)
        study.refresh_from_db()
        # A live study may have too few systems as yet.
        study.state = state if study.slots.exists() else Study.State.DRAFT
    return study


def import_ratings(name: str, ratings: Judgments, config: StudyConfig, owner: User | None) -> Study:
    """A closed study around ratings or comparisons that were collected elsewhere."""
    protocol = protocol_for(config.protocol, pairwise=not isinstance(ratings, Ratings))
    config = with_changes(config, protocol=protocol)
    item_set, columns = _judged_in(ratings), ratings.table.columns
    if unknown := [system for system in config.systems if system not in item_set.systems]:
        raise InputError(f"the ratings have no system {unknown[0]}")
    config = config.model_copy(update={"metrics": ()})
    given = {"owner": owner, "simulated": ratings.simulated, "imported_columns": columns}
    with _hidden_meanwhile(name, config, imported=True, **given) as study:
        store(study, with_roles(item_set, config.systems, config.seed))
        ids = dict(study.items.values_list("name", "pk"))
        rows = (
            (study.pk, ids.get(cell_text(row.get("item")).strip()), [*map(row.get, columns)])
            for row in tidy_judgments(ratings)
        )
        while part := list(islice(rows, _ROWS_A_PART)):
            with in_turn():
                _IMPORTED.insert_all(("study_id", "item_id", "cells"), part)
        study.state = Study.State.CLOSED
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
    copy = create_study(name, item_parts(study), config, owner=owner, state=Study.State.DRAFT)
    request_scores(copy, copy.metrics)
    return copy


@contextmanager
def _hidden_meanwhile(name: str, config: StudyConfig, **columns: Any) -> Iterator[Study]:
    """A new study, which is shown once the block ends, and deleted if it fails."""
    # This machine's imports take turns, so one of this name that is still `storing` was killed.
    with FileLock(settings.REJOINDER_HOME / "import.lock"):
        old = Q(created_at__lt=timezone.now() - _LONGEST_IMPORT)
        for abandoned in Study.objects.filter(Q(name=name) | old, storing=True):
            delete_study(abandoned, abandoned.name)
        study = _insert(name, config, storing=True, **columns)
        try:
            yield study
            study.storing = False
            study.save()
        except BaseException:
            with suppress(DatabaseError):  # It stays hidden, and a later import clears it away.
                delete_study(study, name)
            raise


def _to_be_rated(parts: Iterable[ItemSet], config: StudyConfig) -> Iterator[ItemSet]:
    first = next(parts := iter(parts))
    parts = chain([first], parts)
    # A system that the config names may yet come, or may have to be made from all the items.
    for part in parts if config.systems.keys() <= first.systems.keys() else [joined(parts)]:
        cast = with_roles(part, config.systems, config.seed)
        check_replies(cast)
        yield cast


def _add_live_systems(study: Study, config: StudyConfig) -> None:
    for system, spec in config.chat.systems.items():
        from annotation.actions.systems import add_live_system  # It is slow to import.

        add_live_system(study, system, spec)
        study.systems.filter(name=system).update(role=config.systems.get(system, "model"))


def _judged_in(ratings: Judgments) -> ItemSet:
    texts = {}
    if isinstance(ratings, Ratings):
        texts = dict(
            zip(zip(ratings.item, ratings.system, strict=True), ratings.text or (), strict=False)
        )
    replies: dict[str, dict[str, str]] = {item: {} for item in ratings.item}
    for item, system in sorted(replies_in(ratings)):
        replies[item][system] = texts.get((item, system), "")
    systems = sorted({system for by_system in replies.values() for system in by_system})
    return ItemSet(
        [Item(item, (), by_system) for item, by_system in replies.items()],
        {system: System(ratings.roles.get(system, "model")) for system in systems},
    )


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
