"""The report as HTML: a body for the dashboard, and one self-contained file around that body."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from annotation.reports.cells import Cell, ReportTable
from annotation.reports.methods import methods
from annotation.reports.sections import sections
from metrics.statistics.report import Report


def report_body(report: Report) -> str:
    from annotation.reports.figures import charts  # The web process never needs matplotlib.

    drawn = charts(report)
    parts = [
        {
            "title": title,
            "tables": [table_context(table) for table in tables],
            "charts": [
                (chart, b64encode(chart.render(report, "svg")).decode())
                for chart in drawn.get(title, ())
            ],
        }
        for title, tables in sections(report).items()
    ]
    main = report.criteria[report.main_criterion]
    context = {
        "report": report,
        "criteria": [main, *(c for c in report.criteria.values() if c is not main)],
        "sections": parts,
        "methods": methods(report),
        "signatures": [
            (metric.name, metric.signature, sorted({s.signature for s in metric.systems.values()}))
            for metric in report.metrics.values()
            if metric.signature
        ],
        "provenance": [
            (name, json.dumps(system.provenance, ensure_ascii=False, sort_keys=True))
            for name, system in report.systems.items()
            if system.provenance
        ],
    }
    return render_to_string("report/body.html", context)


def report_file(title: str, body: str, *, simulated: bool) -> str:
    sheets = (Path(str(finders.find(name))) for name in ("app.css", "dashboard.css"))
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    context = {"title": title, "simulated": simulated}
    return render_to_string(
        "report/file.html", context | {"style": mark_safe(style), "body": mark_safe(body)}
    )


def table_context(table: ReportTable) -> dict[str, Any]:
    # Cells are built here: a template loop over a crowd's thousands of them takes seconds.
    rows = format_html_join(
        "\n",
        "<tr{}>{}</tr>",
        (
            (
                mark_safe(' class="more"') if table.repeats_label(index) else "",
                format_html_join(
                    "", "{}", ((_cell(table, cell, c),) for c, cell in enumerate(row))
                ),
            )
            for index, row in enumerate(table.rows)
        ),
    )
    kinds = ["text" if cell.is_text else "number" for cell in table.rows[0]] if table.rows else []
    return {"table": table, "rows": rows, "heads": list(zip(table.columns, kinds, strict=False))}


def _cell(table: ReportTable, cell: Cell, column: int) -> SafeString:
    if column < table.labels:
        return format_html('<th scope="row"><bdi>{}</bdi></th>', cell.text)
    if cell.is_text:
        return format_html('<td class="text" dir="auto">{}</td>', cell.text)
    return format_html(
        "<td{}>{}{}{}</td>",
        format_html(' title="n = {}"', cell.estimate.n)
        if cell.estimate and cell.estimate.n
        else "",
        format_html("<strong>{}</strong>", cell.text) if cell.strong else cell.text,
        format_html("<sup>{}</sup>", table.footnotes[cell.reason]) if cell.reason else "",
        format_html_join(
            "", "<small>{}</small>", ((t,) for t in (cell.interval, cell.p_text) if t)
        ),
    )
