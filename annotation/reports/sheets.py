"""Writes xlsx. Text is always stored as text, so that "=1+1" never becomes a formula."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO

from xlsxwriter import Workbook

from corpora.errors import InputError

Value = str | float | bool | None


def write_workbook(file: IO[bytes], sheets: Mapping[str, Iterable[Sequence[Value]]]) -> None:
    """The first row of each sheet is its heading."""
    with Workbook(file, {"constant_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name[:31])
            sheet.set_column(0, 200, 16)
            sheet.freeze_panes(1, 0)
            for index, row in enumerate(rows):
                style = None if index else bold
                for column, value in enumerate(row):
                    if isinstance(value, bool):
                        failed = sheet.write_boolean(index, column, value, style)
                    elif (
                        isinstance(value, str)
                        and value.startswith("<r>")
                        and value.endswith("</r>")
                    ):
                        # XlsxWriter would take this for its own markup, and write it unescaped.
                        failed = sheet.write_rich_string(index, column, *value.partition("r"))
                    elif isinstance(value, str):
                        failed = sheet.write_string(index, column, value, style)
                    else:
                        failed = value is not None and sheet.write_number(
                            index, column, value, style
                        )
                    if failed:  # XlsxWriter returns a code, and drops or cuts the cell.
                        raise InputError(
                            f"row {index + 1:,} does not fit in xlsx; use jsonl or csv"
                        )
