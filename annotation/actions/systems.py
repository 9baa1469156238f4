"""Adds systems to a study."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from annotation.actions.dealing import DEALT, check_room, deal, deal_afresh
from annotation.actions.generating import check_system, system_name
from annotation.actions.items import store_system
from annotation.actions.jobs import add_job
from annotation.actions.locking import check_hosted, lock, mark_changed
from annotation.actions.scores import outdate_scores, request_scores
from annotation.models import Job, Study, System
from annotation.queries.studies import has_started
from corpora import items as values
from corpora.errors import InputError, validated
from corpora.limits import MAX_NAME
from corpora.names import check_label
from corpora.roles import check_spellings
from generation.settings import SystemSpec


def request_system(study: Study, spec: SystemSpec, name: str = "") -> Job | None:
    """Queue a job that writes a reply to each of the study's items. A live study needs none."""
    check_system(spec)
    check_label(name := name.strip() or system_name(spec), "a system's name", MAX_NAME)
    if study.live:
        add_live_system(study, name, spec.model_dump())
        return None
    check_new_system(study, name)
    if study.jobs.filter(kind="add_system", finished_at=None, arguments__name=name).exists():
        raise InputError(f"a system named {name} is being added already")
    arguments = {"name": name, "spec": spec.model_dump()}
    return add_job("add_system", f"Add the system {name}", Job.Queue.GPU, arguments, study)


def check_new_system(study: Study, name: str) -> None:
    check_hosted(study)
    names = list(study.systems.values_list("name", flat=True))
    if name in names:
        raise InputError(f"the study already has a system named {name}")
    check_spellings([*names, name])
    check_room(study, len(names) + 1)
    if study.budget and has_started(study):
        raise InputError("the budget is already being spent on the other systems; clone the study")


@transaction.atomic
def add_system(study: Study, name: str, system: values.System, replies: Mapping[str, str]) -> None:
    """`replies` is by item. Pages that have been opened stay as they are."""
    study = lock(study.pk)
    check_new_system(study, name)
    row = System.objects.create(study=study, name=name, **vars(system))
    store_system(study, row.pk, replies)
    _deal_for_new_system(study)
    outdate_scores(study)
    request_scores(study, study.metrics)


@transaction.atomic
def add_live_system(study: Study, name: str, given: Mapping[str, Any]) -> None:
    study = lock(study.pk)
    check_new_system(study, name)
    spec = checked_spec(name, given)
    study.systems.create(name=name, spec=spec, provenance=spec)
    _deal_for_new_system(study)
    mark_changed(study)


def checked_spec(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    spec = validated(SystemSpec, given, f"in the system {name}, ")
    check_system(spec)
    return spec.model_dump(exclude_defaults=True)


def _deal_for_new_system(study: Study) -> None:
    (deal if has_started(study) else deal_afresh)(study)
    study.save(update_fields=DEALT)
