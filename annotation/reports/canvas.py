"""What all charts share: their style, their layout, and how they are saved."""

import io
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from metrics.statistics.report import Report

WIDTH = 10.5  # inches

INK, BLUE, GREY = "#1d2530", "#23599c", "#69727e"
COLOURS = {"model": BLUE, "reference": INK, "control": GREY}
MARKERS = {"model": "o", "reference": "D", "control": "s"}
_FALLBACK_FONTS = {"Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS"}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.edgecolor": "#b9c0c9",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "text.parse_math": False,  # A system may be called "$x$".
    "pdf.fonttype": 42,  # Venues reject Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "rejoinder",
}
_MAX_LABEL = 38


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    caption: str
    draw: Callable[[Report], Figure]

    def render(self, report: Report, kind: Literal["svg", "pdf"]) -> bytes:
        # A browser finds its own fonts for other scripts; a PDF must embed them.
        others = (
            ["sans-serif"]
            if kind == "svg"
            else sorted(_FALLBACK_FONTS.intersection(fontManager.get_font_names()))
        )
        fonts = ["DejaVu Sans", *others]
        with mpl.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure, file = self.draw(report), io.BytesIO()
            if report.simulated:
                figure.text(0.003, 0.995, "Simulated ratings", va="top", color="#8a4b00")
            undated = {"Date": None} if kind == "svg" else {"CreationDate": None}
            figure.savefig(file, format=kind, metadata=undated)
        return file.getvalue()


def short(text: str, limit: int = _MAX_LABEL) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    # Names of runs often differ only at the end.
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def room_for(labels: list[str]) -> float:
    return 0.25 + 0.072 * max(sum(1 + (ord(c) > 0x2E7F) for c in label) for label in labels)


def grid(
    count: int, across: int, height: float, left: float, below: float, right: float = 0.2
) -> tuple[Figure, list[Axes]]:
    """Margins are in inches and fixed, because automatic layout takes longer than the drawing."""
    across, above, gap = min(count, across), 0.45, 0.32
    down = math.ceil(count / across)
    total = down * (above + height + below)
    figure = Figure((WIDTH, total))
    width = (WIDTH - left - right + gap) / across - gap
    panels = []
    for index in range(count):
        row, column = divmod(index, across)
        x, y = left + column * (width + gap), (down - 1 - row) * total / down + below
        panels.append(figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total)))
    return figure, panels
