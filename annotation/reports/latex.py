"""The report's tables as booktabs tables, and a document that shows them all."""

from collections.abc import Iterable, Iterator

from annotation.reports.cells import Cell, ReportTable

_ROWS_A_PAGE = 20
_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as options of the `\\` before them.
        "[": "{[}",
        "*": "{*}",
        "-": "{-}",
        "α": r"$\alpha$",
        "κ": r"$\kappa$",
        "ρ": r"$\rho$",
        "∞": r"$\infty$",
        "×": r"$\times$",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
        **dict.fromkeys([*map(chr, range(32)), "\x7f"], " "),
    }
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def latex_table(table: ReportTable, *, simulated: bool) -> str:
    """Needs booktabs and graphicx. A long table is cut into several."""
    caption = (
        f"{table.title.rstrip('?')}{'?' if table.title.endswith('?') else '.'} {table.caption}"
    )
    caption = escape(("Simulated ratings. " if simulated else "") + caption)
    caption += "".join(
        f" $^{{{mark}}}$~{escape(reason)}." for reason, mark in table.footnotes.items()
    )
    return "".join(
        "\n".join(
            _float(table, start, caption if start == 0 else escape(f"{table.title}, continued"))
        )
        for start in range(0, len(table.rows), _ROWS_A_PAGE)
    )


def latex_document(tables: dict[str, str], figures: Iterable[str]) -> str:
    foreign = sorted({ord(c) for text in tables.values() for c in text if ord(c) > 0x7F})
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx,iftex}",
        r"\ifPDFTeX",
        r"\usepackage[T1]{fontenc}\usepackage{lmodern}",
        "% pdfLaTeX has no glyphs for most scripts, so it shows their code points.",
        "% XeLaTeX or LuaLaTeX with a suitable font shows the characters.",
        *(
            rf"\ifcsname u8:\detokenize{{{chr(code)}}}\endcsname\else"
            rf"\DeclareUnicodeCharacter{{{code:04X}}}{{[U+{code:04X}]}}\fi"
            for code in foreign
        ),
        r"\fi",
        r"\begin{document}",
        *(rf"\input{{{name}}}\clearpage" for name in tables),
        *(
            rf"\noindent\includegraphics[width=\linewidth]{{{name}}}\par\bigskip"
            for name in figures
        ),
        r"\mbox{}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _float(table: ReportTable, start: int, caption: str) -> Iterator[str]:
    alignment = "".join("l" if cell.is_text else "r" for cell in table.rows[0])
    if start and start % (8 * _ROWS_A_PAGE) == 0:
        yield r"\clearpage"  # LaTeX holds only so many floats at once.
    yield r"\begin{table}[htbp]\centering\small"
    yield rf"\caption{{{caption}}}" + ("" if start else rf"\label{{tab:{table.key}}}")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{alignment}}}\toprule"
    if table.groups:
        yield _row(rf"\multicolumn{{{n}}}{{c}}{{{escape(name)}}}" for name, n in table.groups)
        first = 1
        for name, width in table.groups:
            if name:
                yield rf"\cmidrule(lr){{{first}-{first + width - 1}}}"
            first += width
    yield _row(escape(column.heading) for column in table.columns) + r"\midrule"
    for index, row in enumerate(table.rows[start : start + _ROWS_A_PAGE], start):
        cells = [_cell(table, cell) for cell in row]
        yield _row(["", *cells[1:]] if index > start and table.repeats_label(index) else cells)
    yield "\\bottomrule\\end{tabular}}\n\\end{table}\n"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(table: ReportTable, cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.strong else escape(cell.text)
    if cell.reason:
        text += f"$^{{{table.footnotes[cell.reason]}}}$"
    small = [rf"\scriptsize {escape(part)}" for part in (cell.interval, cell.p_text) if part]
    if not small:
        return text
    return r"\begin{tabular}[t]{@{}r@{}}" + r"\\[-2pt]".join([text, *small]) + r"\end{tabular}"
