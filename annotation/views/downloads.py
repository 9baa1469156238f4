"""Files, as the dashboard and the API both serve them."""

from typing import IO

from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header

from annotation.models import StoredReport, Study
from annotation.queries.studies import config_of, item_parts
from annotation.reports.exports import TABLE_FORMATS, TABLES, spooled, study_table
from annotation.reports.html import report_file
from annotation.reports.workbook import report_workbook
from corpora.config_file import config_text
from corpora.items_file import item_lines
from metrics.statistics.report import Report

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
    name = f"{study.name}-{table}.{kind}"
    if (table, kind) == ("study", "toml"):
        return attachment(name, config_text(config_of(study)))
    if (table, kind) == ("items", "jsonl"):
        return attachment(name, spooled(map(str.encode, item_lines(item_parts(study)))))
    if table in TABLES and kind in TABLE_FORMATS:
        return attachment(name, study_table(study, table, kind, address))
    raise Http404(f"There is no export named {table}.{kind}.")


def stored_file(study: Study, stored: StoredReport, kind: str) -> str | bytes:
    if kind == "html":
        return report_file(study.title, stored.body, simulated=study.simulated)
    if kind == "xlsx":
        return report_workbook(Report.model_validate_json(stored.json))
    return bytes(stored.bundle or b"") if kind == "zip" else stored.json


def attachment(name: str, content: str | bytes | IO[bytes]) -> HttpResponseBase:
    kind = _TYPES[name.rpartition(".")[2]]
    if isinstance(content, str | bytes):
        disposition = content_disposition_header(True, name)
        return HttpResponse(content, kind, headers={"Content-Disposition": disposition})
    response = FileResponse(content, as_attachment=True, filename=name, content_type=kind)
    response.block_size = 1024**2
    return response
