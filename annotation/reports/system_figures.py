"""The charts about systems: a panel for each criterion."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from annotation.reports.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    Chart,
    grid,
    room_for,
    short,
)
from annotation.reports.tables import system_label, system_order
from corpora.wording import listed
from metrics.statistics.arrays import Floats
from metrics.statistics.report import CriterionReport, Report

_PANELS_A_ROW = 6
_MOST_MEETINGS = 30


def system_charts(report: Report) -> Iterator[Chart]:
    if report.pairwise:
        caption = "Each strength with its 95% interval."
        if any(len(c.tiers) > len(c.groups) for c in report.criteria.values()):
            caption += " An arrow marks an interval with no end."
        if any(len(criterion.groups) > 1 for criterion in report.criteria.values()):
            caption += " Some systems never met, even through others: compare within a group only."
        yield Chart("strengths", "Strengths and intervals", caption, _means)
        caption = "The percentage of pairs that the first system won, tied and lost."
        if len(_meetings(report)) == _MOST_MEETINGS:
            caption += (
                f" At most {_MOST_MEETINGS} meetings are drawn, those of the strongest first."
            )
        yield Chart("outcomes", "Head to head", caption, _outcomes)
        return
    caption = (
        "Each mean with its 95% interval. Where they lie close, only part of the scale is shown."
    )
    if adjusted := [criterion.name for criterion in report.criteria.values() if criterion.adjusted]:
        caption += f" For {listed(adjusted)}, these are the means on equal items."
    yield Chart("means", "Means and intervals", caption, _means)
    caption = "Box plots of item means: median, quartiles, and whiskers to the lowest and highest."
    yield Chart("box-plots", "Spread over items", caption, _boxes)
    if any(_points(criterion) for criterion in report.criteria.values()):
        caption = "The percentage of each system's ratings at each point of the scale."
        yield Chart("distributions", "Ratings given", caption, _distributions)


def _by_criterion(
    report: Report, below: float = 0.35, rows: list[str] | None = None
) -> tuple[Figure, list[tuple[Axes, CriterionReport]], list[str]]:
    """A panel for each criterion, with a row for each system unless other `rows` are named."""
    systems = system_order(report)
    labels = rows or [short(system_label(report, name)) for name in systems]
    height, count = 0.27 * len(labels) + 0.1, len(report.criteria)
    figure, panels = grid(count, _PANELS_A_ROW, height, room_for(labels), below)
    for index, (panel, criterion) in enumerate(zip(panels, report.criteria.values(), strict=True)):
        panel.set_title(short(criterion.name, 120 // min(count, _PANELS_A_ROW)))
        panel.set_ylim(len(labels) - 0.4, -0.6)
        first = index % _PANELS_A_ROW == 0
        panel.set_yticks(range(len(labels)) if first else [], labels if first else [])
        panel.tick_params(length=0, pad=5)
        panel.spines["left"].set_visible(False)
    return figure, list(zip(panels, report.criteria.values(), strict=True)), systems


def _scale_axis(panel: Axes, criterion: CriterionReport) -> None:
    panel.grid(axis="x")
    if criterion.low is None or criterion.high is None:
        panel.margins(x=0.12)
        panel.axvline(0, color=GREY, linewidth=0.8)
        panel.xaxis.set_major_locator(MaxNLocator(5))
        return
    margin = 0.05 * (criterion.high - criterion.low) or 0.5
    panel.set_xlim(criterion.low - margin, criterion.high + margin)
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _means(report: Report) -> Figure:
    figure, panels, systems = _by_criterion(report)
    for panel, criterion in panels:
        _scale_axis(panel, criterion)
        for row, name in enumerate(systems):
            mean, role = criterion.standing[name], report.systems[name].role
            if mean.value is not None:
                ends = [mean.value if end is None else end for end in (mean.low, mean.high)]
                style: Any = {"marker": MARKERS[role], "markevery": [1], "color": COLOURS[role]}
                panel.plot([ends[0], mean.value, ends[1]], [row] * 3, markersize=5, **style)
                if (mean.low is None) != (mean.high is None):
                    edge = (int(mean.high is None), row)
                    arrow = {"arrowstyle": "->", "color": COLOURS[role], "linestyle": ":"}
                    along = panel.get_yaxis_transform()
                    panel.annotate("", edge, (mean.value, row), along, "data", arrowprops=arrow)
        if 0 < panel.dataLim.width < ((criterion.high or 0) - (criterion.low or 0)) / 4:
            # On the whole scale, intervals this close would hide behind their markers.
            panel.autoscale(axis="x")
            panel.xaxis.set_major_locator(MaxNLocator(3))
    return figure


def _boxes(report: Report) -> Figure:
    figure, panels, systems = _by_criterion(report)
    for panel, criterion in panels:
        _scale_axis(panel, criterion)
        rows = [row for row, name in enumerate(systems) if name in criterion.distributions]
        if rows:
            names, y = [systems[row] for row in rows], np.array(rows)
            low, q1, median, q3, high = np.array(
                [criterion.distributions[n].quartiles for n in names]
            ).T
            colours = [COLOURS[report.systems[name].role] for name in names]
            panel.hlines(y, low, high, colours, linewidth=1, zorder=2)
            panel.barh(y, q3 - q1, 0.55, left=q1, color="#dfe8f4", edgecolor=colours, zorder=3)
            panel.vlines(median, y - 0.36, y + 0.36, INK, linewidth=2.2, zorder=4, capstyle="butt")
    return figure


def _points(criterion: CriterionReport) -> list[str]:
    counts = [found.counts for found in criterion.distributions.values()]
    return list(counts[0]) if counts and all(counts) else []


def _distributions(report: Report) -> Figure:
    most = max(len(_points(criterion)) for criterion in report.criteria.values())
    figure, panels, systems = _by_criterion(report, below=0.35 + 0.2 * math.ceil(most / 5))
    for panel, criterion in panels:
        points = _points(criterion)
        _percent_axis(panel)
        shades = [mpl.colormaps["Blues"](x) for x in np.linspace(0.18, 0.95, len(points))]
        for row, name in enumerate(systems):
            if points and name in criterion.distributions:
                counts = np.array(list(criterion.distributions[name].counts.values()))
                _stack(panel, row, counts / counts.sum(), shades)
        if points:
            _legend(panel, shades, points)
    return figure


def _meetings(report: Report) -> list[tuple[str, str]]:
    met = {frozenset((m.first, m.second)) for c in report.criteria.values() for m in c.meetings}
    return [p for p in combinations(system_order(report), 2) if frozenset(p) in met][
        :_MOST_MEETINGS
    ]


def _outcomes(report: Report) -> Figure:
    pairs = _meetings(report)
    labels = [f"{short(first, 22)} v {short(second, 22)}" for first, second in pairs]
    figure, panels, _ = _by_criterion(report, below=0.55, rows=labels)
    shades = [BLUE, "#dde1e6", "#e0a458"]
    for panel, criterion in panels:
        _percent_axis(panel)
        for found in criterion.meetings:
            rates = [rate.value or 0 for rate in (found.win, found.tie, found.loss)]
            for pair, way in (((found.first, found.second), 1), ((found.second, found.first), -1)):
                if pair in pairs:
                    _stack(panel, pairs.index(pair), np.array(rates[::way]), shades)
        _legend(panel, shades, ["won", "tied", "lost"])
    return figure


def _percent_axis(panel: Axes) -> None:
    panel.set_xlim(0, 1)
    panel.set_xticks([0, 0.5, 1], ["0", "50", "100"])


def _stack(panel: Axes, row: int, shares: Floats, shades: Sequence[Any]) -> None:
    spans = list(zip(np.cumsum(shares) - shares, shares, strict=True))
    panel.broken_barh(
        spans, (row - 0.36, 0.72), facecolors=shades, edgecolor="white", linewidth=0.5
    )


def _legend(panel: Axes, shades: Sequence[Any], labels: list[str]) -> None:
    spacing: Any = {"handlelength": 0.8, "handletextpad": 0.2, "columnspacing": 0.5}
    panel.legend(
        [Patch(color=shade) for shade in shades],
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=1.7,
        ncols=5,
        frameon=False,
        **spacing,
    )
