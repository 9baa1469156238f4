from typing import Any

from annotation.actions.reports import store_bundle, store_report
from annotation.models import Job, Study
from annotation.queries.evidence import evidence_of
from annotation.reports.bundle import report_bundle
from annotation.reports.html import report_body, report_file
from corpora.progress import Progress
from metrics.statistics.build import build_report


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    study = Study.objects.get(jobs=job)
    progress(0, 3, "statistics")
    evidence = evidence_of(study)
    report = build_report(evidence)
    progress(1, 3, "charts")
    body = report_body(report)
    store_report(study, report.model_dump_json(indent=1), body)
    progress(2, 3, "bundle")
    html = report_file(report.title, body, simulated=report.simulated)
    store_bundle(study, report_bundle(report, evidence, html))
    progress(3, 3, f"{report.counts.ratings:,} ratings")
    return {}
