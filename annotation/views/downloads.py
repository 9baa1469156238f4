"""Files, as the dashboard and the API both serve them."""

from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header

from annotation.models import StoredReport, Study
from annotation.queries.studies import config_of, item_set_of
from annotation.reports.exports import TABLE_FORMATS, TABLES, study_table
from annotation.reports.html import report_file
from annotation.reports.workbook import report_workbook
from corpora.config import config_text
from corpora.items_file import item_lines
from metrics.statistics.report import Report

REPORT_FORMATS = ("json", "html", "xlsx", "zip")

_TYPES = {
    "json": "application/json",
    "jsonl": "application/jsonl",
    "html": "text/html; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "toml": "application/toml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}


def export(study: Study, table: str, kind: str, address: str | None) -> HttpResponseBase:
    if (table, kind) == ("study", "toml"):
        content = config_text(config_of(study))
    elif (table, kind) == ("items", "jsonl"):
        content = "".join(item_lines(item_set_of(study)))
    elif table in TABLES and kind in TABLE_FORMATS:
        file = study_table(study, table, kind, address)
        name = f"{study.name}-{table}.{kind}"
        response = FileResponse(file, as_attachment=True, filename=name, content_type=_TYPES[kind])
        response.block_size = 1024**2
        return response
    else:
        raise Http404(f"There is no export named {table}.{kind}.")
    return attachment(study, table, kind, content)


def stored_file(study: Study, stored: StoredReport, kind: str) -> str | bytes:
    if kind == "html":
        return report_file(study.title, stored.body, simulated=study.simulated)
    if kind == "xlsx":
        return report_workbook(Report.model_validate_json(stored.json))
    return bytes(stored.bundle or b"") if kind == "zip" else stored.json


def attachment(study: Study, what: str, kind: str, content: str | bytes) -> HttpResponse:
    disposition = content_disposition_header(True, f"{study.name}-{what}.{kind}")
    return HttpResponse(content, _TYPES[kind], headers={"Content-Disposition": disposition})
