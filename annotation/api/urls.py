from django.urls import path, re_path

from annotation.api import (
    annotators,
    contents,
    experiments,
    jobs,
    models,
    reference,
    results,
    studies,
    uploads,
)

_STUDY = "studies/<slug:name>"

urlpatterns = [
    path("", reference.page, name="api"),
    path("openapi.json", reference.SchemaFile.as_view(), name="openapi"),
    path("uploads", uploads.Uploads.as_view()),
    path("uploads/<slug:upload_id>/preview", uploads.UploadPreview.as_view()),
    path("studies", studies.Studies.as_view()),
    path(_STUDY, studies.OneStudy.as_view()),
    path(f"{_STUDY}/config", studies.Config.as_view()),
    path(f"{_STUDY}/clone", studies.Clone.as_view()),
    path(f"{_STUDY}/researchers/<str:username>", studies.Sharing.as_view()),
    path(f"{_STUDY}/items", contents.Items.as_view()),
    path(f"{_STUDY}/systems", contents.Systems.as_view()),
    path(f"{_STUDY}/annotators", annotators.Annotators.as_view()),
    path(f"{_STUDY}/annotators/<slug:pseudonym>", annotators.OneAnnotator.as_view()),
    path(f"{_STUDY}/open-link", annotators.Joining.as_view()),
    path(f"{_STUDY}/metrics", results.StudyMetrics.as_view()),
    path(f"{_STUDY}/scores", results.Scores.as_view()),
    path(f"{_STUDY}/report", results.StudyReport.as_view()),
    path(f"{_STUDY}/exports/<slug:table>.<slug:kind>", results.Export.as_view()),
    path("metrics", results.Metrics.as_view()),
    path("jobs", jobs.Jobs.as_view()),
    path("jobs/<int:job_id>", jobs.OneJob.as_view()),
    path("jobs/<int:job_id>/cancel", jobs.Cancel.as_view()),
    path("jobs/<int:job_id>/retry", jobs.Retry.as_view()),
    path("jobs/<int:job_id>/items.jsonl", experiments.JobItems.as_view()),
    path("self-chats", experiments.SelfChats.as_view()),
    path("target-guided-chats", experiments.TargetGuidedChats.as_view()),
    path("extrinsic-evaluations", experiments.Extrinsics.as_view()),
    path("corpora", models.Corpora.as_view()),
    path("checkpoints", models.Checkpoints.as_view()),
    re_path("", reference.Unknown.as_view()),
]
