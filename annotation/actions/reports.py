from importlib.metadata import version

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation.actions.jobs import add_job
from annotation.actions.locking import lock
from annotation.models import Job, StoredReport, Study

SOFTWARE = version("rejoinder")


def is_current(stored: StoredReport, study: Study) -> bool:
    return (stored.study_version, stored.software_version) == (study.version, SOFTWARE)


@transaction.atomic
def request_report(study: Study, *, retry: bool = False) -> Job:
    """The job that will refresh the report. One that failed on the same ratings stands, unless
    `retry` is set."""
    current = lock(study.pk).version
    last = study.jobs.filter(kind="report").order_by("pk").last()
    if last and not last.finished_at:
        return last
    if last and last.state != Job.State.DONE and last.arguments["version"] == current and not retry:
        return last
    study.jobs.filter(kind="report", state=Job.State.DONE).delete()
    return add_job("report", "Compute the report", Job.Queue.CPU, {"version": current}, study)


@transaction.atomic
def store_report(study: Study, json: str, body: str) -> None:
    """`study` must have been read before its ratings, so that newer ones leave this stale."""
    if study.version < lock(study.pk).purged_version:
        return
    StoredReport.objects.update_or_create(
        study=study,
        defaults={
            "study_version": study.version,
            "software_version": SOFTWARE,
            "json": json,
            "body": body,
            "built_at": timezone.now(),
            "bundle": None,
        },
    )


def purge_report(study: Study) -> None:
    """Drop the stored report, whose bundle holds every rating, and any that is being computed."""
    Study.objects.filter(pk=study.pk).update(
        version=F("version") + 1, purged_version=F("version") + 1
    )
    StoredReport.objects.filter(study=study).delete()


def store_bundle(study: Study, bundle: bytes) -> None:
    StoredReport.objects.filter(study=study, study_version=study.version).update(bundle=bundle)
