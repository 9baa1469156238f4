"""Changes a study's settings, except those that would change what its ratings mean."""

from django.db import transaction

from annotation.actions import dealing, systems
from annotation.actions.creating import columns_for
from annotation.actions.locking import lock, mark_changed
from annotation.actions.scores import request_scores
from annotation.models import Study
from annotation.queries.studies import has_started, item_parts, ratings_table
from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.items import joined
from corpora.judgments import judgments_from
from corpora.roles import with_roles

_DEALT_BY = ("protocol", "seed", "common", "overlap", "quota", "budget", "page_size")


@transaction.atomic
def configure(study: Study, config: StudyConfig) -> Study:
    old, study = lock(study.pk), Study.objects.get(pk=study.pk)
    columns = columns_for(config, imported=study.imported) | {"title": config.title or study.title}
    for name, value in columns.items():
        setattr(study, name, value)
    if study.live != old.live:
        raise InputError("a study cannot change between stored replies and live chat")
    if study.imported:
        judgments_from(ratings_table(study), config)  # They must fit the rubric.
    else:
        _redesign(old, study)
    if (old.briefing.practice, old.protocol) != (study.briefing.practice, study.protocol):
        study.annotators.filter(passed=None).update(practice=[])
    study.save(update_fields=[*columns, *dealing.DEALT])
    _set_live_systems(study, config)
    _set_roles(study, config)
    mark_changed(study)
    request_scores(study, study.metrics)
    return study


def _redesign(old: Study, study: Study) -> None:
    dealing.check_room(study, study.systems.count())
    if not has_started(study):
        if any(getattr(old, name) != getattr(study, name) for name in _DEALT_BY):
            dealing.deal_afresh(study)
        return
    frozen = {
        "the rubric": old.criteria != study.criteria,
        "the protocol": old.protocol != study.protocol,
        "the budget": (old.budget, old.page_size) != (study.budget, study.page_size),
        "whether ties are allowed": old.briefing.ties != study.briefing.ties,
        "the fewest turns in a chat": old.chatting.turns != study.chatting.turns,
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
        elif study.live:
            raise InputError(f"`chat.systems` does not say what serves {name}")
        else:
            made = with_roles(joined(item_parts(study)), {name: role}, study.seed)
            replies = {item.id: item.replies[name] for item in made.items}
            systems.add_system(study, name, made.systems[name], replies)
    if study.budget and not has_started(study):  # The first round depends on the roles.
        dealing.deal_afresh(study)
        study.save(update_fields=dealing.DEALT)


def _set_live_systems(study: Study, config: StudyConfig) -> None:
    known = {system.name: system for system in study.systems.all()}
    for name, given in config.chat.systems.items():
        if name not in known:
            systems.add_live_system(study, name, given)
        elif (
            given != known[name].spec
            and (spec := systems.checked_spec(name, given)) != known[name].spec
        ):
            if has_started(study):
                raise InputError(f"rating has begun, so {name} cannot change; add another system")
            study.systems.filter(name=name).update(spec=spec, provenance=spec, latencies=[])
