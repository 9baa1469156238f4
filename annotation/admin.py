"""The admin manages accounts and shows the rows. Only actions may change those."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from annotation import models
from annotation.queries.access import visible_jobs, visible_studies

admin.site.site_header = admin.site.site_title = "Rejoinder admin"


class ReadOnly(admin.ModelAdmin):  # type: ignore[type-arg]
    show_full_result_count = False
    exclude = ("token", "prolific_id")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """Even a superuser sees only the studies that the dashboard shows them."""
        if self.model is models.Job:
            return visible_jobs(request.user)
        rows: QuerySet[Any] = super().get_queryset(request)
        path = _PATH_TO_STUDY[self.model]
        return rows.filter(**{f"{path}__in": visible_studies(request.user)}) if path else rows

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


_PATH_TO_STUDY: dict[Any, str | None] = {
    models.Study: "pk",
    **dict.fromkeys((models.System, models.Item, models.Annotator, models.Slot), "study"),
    **dict.fromkeys((models.Reply, models.Score), "system__study"),
    models.Page: "annotator__study",
    models.Revision: "page__annotator__study",
    **dict.fromkeys((models.Corpus, models.Checkpoint)),
}
_COLUMNS: dict[Any, tuple[str, ...]] = {
    models.Study: ("name", "title", "state", "simulated", "created_at"),
    models.System: ("name", "study", "role"),
    models.Item: ("name", "study", "dialogue"),
    models.Reply: ("__str__", "item", "system"),
    models.Annotator: ("pseudonym", "study", "pages_opened", "excluded_at", "revoked_at"),
    models.Slot: ("__str__", "study", "item", "filled", "leased_until"),
    models.Page: ("__str__", "annotator", "item", "status", "revision", "submitted_at"),
    models.Revision: ("__str__", "page", "replaced_at"),
    models.Score: ("metric", "system", "value", "n"),
    models.Job: ("title", "queue", "state", "attempt", "worker", "created_at"),
    models.Corpus: ("name", "digest", "created_at"),
    models.Checkpoint: ("name", "digest", "created_at"),
}
for model, columns in _COLUMNS.items():
    admin.site.register(model, ReadOnly, list_display=columns)
