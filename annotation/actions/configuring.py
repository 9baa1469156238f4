"""Changes a study's settings, except those that would change what its ratings mean."""

from django.db import transaction

from annotation.actions import contents, dealing
from annotation.actions.locking import lock, mark_changed
from annotation.actions.scores import request_scores
from annotation.actions.studies import columns_for
from annotation.models import Study
from annotation.queries.studies import has_started, item_set_of, ratings_table
from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.ratings_file import ratings_from


@transaction.atomic
def configure(study: Study, config: StudyConfig) -> Study:
    old, study = lock(study.pk), Study.objects.get(pk=study.pk)
    columns = columns_for(config, imported=study.imported) | {"title": config.title or study.title}
    for name, value in columns.items():
        setattr(study, name, value)
    if study.imported:
        ratings_from(ratings_table(study), config.criteria)  # They must fit the rubric.
    else:
        _redesign(old, study)
    if old.briefing.practice != study.briefing.practice:
        study.annotators.filter(passed=None).update(practice=[])
    study.save(update_fields=[*columns, "orders_dealt", "hands_dealt"])
    _set_roles(study, config)
    mark_changed(study)
    request_scores(study, study.metrics)
    return study


def _redesign(old: Study, study: Study) -> None:
    dealing.check_design(study)
    if not has_started(study):
        if (old.common, old.overlap, old.quota) != (study.common, study.overlap, study.quota):
            dealing.deal_afresh(study)
        return
    frozen = {
        "the rubric": old.criteria != study.criteria,
        "the seed": old.seed != study.seed,
        "the number of common items": old.common != study.common,
        "the fault tags": old.briefing.tags != study.briefing.tags,
        "whether the grounding is shown": old.briefing.grounding != study.briefing.grounding,
    }
    for what in (what for what, changed in frozen.items() if changed):
        raise InputError(f"rating has begun, so {what} cannot change; clone the study instead")
    if study.overlap < old.overlap:
        raise InputError(f"rating has begun, so the overlap cannot go below {old.overlap}")
    if study.overlap > old.overlap:
        dealing.deal(study)
    if study.quota != old.quota:
        dealing.recut(study)


def _set_roles(study: Study, config: StudyConfig) -> None:
    """A system that the config leaves out keeps its role."""
    known = set(study.systems.values_list("name", flat=True))
    for name, role in config.systems.items():
        if name in known:
            study.systems.filter(name=name).update(role=role)
        else:
            made = contents.with_roles(item_set_of(study), {name: role}, study.seed)
            replies = {item.id: item.replies[name] for item in made.items}
            contents.add_system(study, name, made.systems[name], replies)
