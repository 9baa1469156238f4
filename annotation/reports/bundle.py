"""The zip for a paper: tables, figures, the ratings, and what is needed to recompute them."""

import io
import json
import platform
import shutil
import zipfile
from importlib.metadata import version

from django.template.loader import render_to_string

from annotation.reports.exports import score_table, table_file
from annotation.reports.figures import charts
from annotation.reports.latex import escape, latex_document, latex_table
from annotation.reports.methods import adaptation, exclusions, methods, task
from annotation.reports.sections import all_tables
from corpora.config import without_prolific
from corpora.config_file import config_text
from corpora.judgments import tidy_judgments
from corpora.presets import THESIS_RUBRIC
from metrics.statistics.build import Evidence
from metrics.statistics.plan import typical_seconds
from metrics.statistics.report import Report


def report_bundle(report: Report, evidence: Evidence, html: str) -> bytes:
    tables = {
        f"tables/{table.key}.tex": latex_table(table, simulated=report.simulated)
        for table in all_tables(report)
        if table.for_paper
    }
    figures = {
        f"figures/{chart.key}.pdf": chart.render(report, "pdf")
        for found in charts(report).values()
        for chart in found
    }
    roles = {name: system.role for name, system in report.systems.items()}
    known = {
        "systems": roles,
        "title": report.title,
        "protocol": report.protocol,
        "live": report.live,
    }
    config = evidence.config.model_copy(update=known)
    scales = {(key, c.low, c.high) for key, c in report.criteria.items()}
    context = {
        "report": report,
        "config": config,
        "from_study": evidence.from_study,
        "rubric": config.criteria or [c for c in THESIS_RUBRIC if (c.key, c.low, c.high) in scales],
        "exclusions": exclusions(report),
        "task": task(report),
        "adaptation": adaptation(report.adaptive) if report.adaptive else "",
        "seconds": typical_seconds(report),
        "uncounted": evidence.ratings.uncounted,
    }
    files: dict[str, str | bytes] = {
        "README.md": render_to_string("report/bundle-readme.md", context),
        "datasheet.md": render_to_string("report/datasheet.md", context),
        "rubric.md": render_to_string("report/rubric.md", context),
        "methods.txt": methods(report) + "\n",
        "methods.tex": escape(methods(report)) + "\n",
        "report.html": html,
        "report.json": report.model_dump_json(indent=1),
        "report.tex": latex_document(tables, figures),
        "study.toml": config_text(without_prolific(config)),
        "manifest.json": json.dumps(_manifest(report, evidence), indent=2, ensure_ascii=False),
        **tables,
        **figures,
    }
    if evidence.scores:
        files["scores.jsonl"] = score_table(evidence.scores, "jsonl", simulated=report.simulated)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        columns, rows = evidence.ratings.table.columns, tidy_judgments(evidence.ratings)
        with (
            table_file(columns, rows, "jsonl", "ratings") as ratings,
            archive.open("ratings.jsonl", "w", force_zip64=True) as packed,
        ):
            shutil.copyfileobj(ratings, packed)
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def _manifest(report: Report, evidence: Evidence) -> dict[str, object]:
    return {
        "simulated": report.simulated,
        "seeds": {"study": evidence.config.seed if evidence.from_study else None, "analysis": None},
        "systems": {name: system.model_dump() for name, system in report.systems.items()},
        "metrics": {name: metric.model_dump() for name, metric in report.metrics.items()},
        "versions": report.versions
        | {"matplotlib": version("matplotlib"), "python": platform.python_version()},
    }
