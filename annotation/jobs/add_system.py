from typing import Any

from annotation.actions.systems import add_system
from annotation.jobs.writing import shortfalls, write_replies
from annotation.models import Job, Study
from annotation.queries.studies import items_of
from corpora.progress import Progress
from generation.settings import SystemSpec


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    study, name = Study.objects.get(jobs=job), job.arguments["name"]
    if job.attempt > 1 and study.systems.filter(name=name).exists():
        return {"system": name}  # The last attempt died after saving.
    items = items_of(study)
    spec = SystemSpec.model_validate(job.arguments["spec"])
    replies, system = write_replies(job, spec, name, items, progress)
    add_system(study, name, system, replies)
    notes = [f"{len(replies):,} replies for {len(items):,} items", *shortfalls(name, system)]
    progress(len(items), len(items), ". ".join(note.rstrip(".") for note in notes))
    return {"system": name}
