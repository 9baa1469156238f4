"""A Report rendered as HTML, LaTeX, figures or a workbook; and the ratings as files."""

from typing import Literal, get_args

ReportFormat = Literal["json", "html", "xlsx", "zip"]
REPORT_FORMATS: tuple[str, ...] = get_args(ReportFormat)
