"""Writes one part of another job's replies. sharing.py hands these out."""

from itertools import count
from typing import Any

from annotation.jobs.sharing import AS_JSON, ITEMS
from annotation.jobs.writing import collect, writer_for
from annotation.models import Job
from corpora.errors import InputError
from corpora.progress import Progress
from generation.settings import CommandSystemSpec, Hardware


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    task, items = job.arguments, AS_JSON.validate_json(job.chunks.get(key=ITEMS).data)
    spec, whole = CommandSystemSpec(**task["spec"]), Job.objects.get(pk=task["job"])
    writer, _ = writer_for(spec, Hardware(**task["hardware"]))
    if writer.provenance(spec) != task["provenance"]:
        raise InputError("this worker's device or model differs, so its replies might")
    done = count(1)

    def show(saved: int, total: int, note: str) -> None:
        progress(next(done), len(items), note)

    written = collect(whole, writer, spec, task["seed"], task["name"], items, show)
    progress(len(items), len(items), f"{len(items):,} replies")
    return {"failed": [reply for reply in written.values() if reply.text is None]}
