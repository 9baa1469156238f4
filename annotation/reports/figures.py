"""The report's charts. Shape and lightness carry the meaning, so they survive greyscale."""

from collections.abc import Iterator
from functools import partial

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from annotation.reports.canvas import COLOURS, INK, MARKERS, WIDTH, Chart, grid, room_for, short
from annotation.reports.cells import Cell
from annotation.reports.system_figures import system_charts
from annotation.reports.tables import system_label, system_order
from metrics.statistics.report import Report


def charts(report: Report) -> dict[str, list[Chart]]:
    """By the section of the report that they belong to."""
    if not report.counts.ratings:
        return {}
    found = {"Systems": system_charts, "Agreement": _agreement_charts, "Metrics": _metric_charts}
    return {section: list(of(report)) for section, of in found.items()}


def _agreement_charts(report: Report) -> Iterator[Chart]:
    main = report.criteria[report.main_criterion]
    if any(pair.kappa.value is not None for pair in main.annotator_pairs):
        caption = (
            "Cohen's κ with quadratic weights. A blank pair has no value, and a pair that shares "
            "one dialogue has no interval. The workbook and the JSON have every criterion's."
        )
        yield Chart("annotator-pairs", f"Pairs of annotators, on {main.name}", caption, _heat_map)


def _metric_charts(report: Report) -> Iterator[Chart]:
    main, systems = report.criteria[report.main_criterion], system_order(report)
    if not any(main.metric_means.values()) or len(main.groups) > 1:
        return
    title = f"Metrics against {main.name}"
    figure = "strength" if report.pairwise else "mean rating"
    caption = f"Each system's mean score, and its {figure} with the 95% interval."
    models = [name for name in systems if report.systems[name].role == "model"]
    # Beside a reference that scores 100 against itself, the models would be one blot.
    if 1 < len(models) < len(systems):
        yield Chart("metrics-models", f"{title}, models only", caption, partial(_scatter, models))
        title += ", all systems"
    yield Chart("metrics", title, caption, partial(_scatter, systems))


def _heat_map(report: Report) -> Figure:
    pairs = report.criteria[report.main_criterion].annotator_pairs
    names = sorted({name for pair in pairs for name in (pair.first, pair.second)})
    place = {name: index for index, name in enumerate(names)}
    kappa = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        kappa[place[pair.second], place[pair.first]] = (
            np.nan if pair.kappa.value is None else pair.kappa.value
        )
    kappa, count = kappa[1:, :-1], len(names) - 1
    side, labels = min(0.85 * count + 0.2, 7), [short(name) for name in names]
    size = min(9, 62 * side / count)
    room = room_for(labels) * size / 9
    left = max(room, (WIDTH - side) / 2 - 0.5)
    figure, (panel,) = grid(1, 1, side, left, room + 0.1, right=WIDTH - left - side)
    lowest = min(0, np.nanmin(kappa))
    edges = np.arange(count + 1) - 0.5
    shades = mpl.colormaps["YlGnBu"].resampled(10)
    mesh = panel.pcolormesh(edges, edges, kappa, cmap=shades, vmin=lowest, vmax=1)
    panel.set_ylim(count - 0.5, -0.5)
    panel.set_xticks(range(count), labels[:-1], rotation=90, fontsize=size, color=INK)
    panel.set_yticks(range(count), labels[1:], fontsize=size)
    panel.tick_params(length=0)
    for pair in pairs if count <= 16 else ():
        if (value := pair.kappa.value) is not None:
            cell, at = Cell(pair.kappa), (place[pair.first], place[pair.second] - 1)
            ink = "white" if (value - lowest) / (1 - lowest) > 0.6 else INK
            text = f"{cell.text}\n{cell.interval}".strip() if count <= 8 else cell.text
            panel.text(*at, text, ha="center", va="center", color=ink, size=7.5)
    figure.colorbar(mesh, panel.inset_axes((1 + 0.2 / side, 0, 0.14 / side, 1)), label="weighted κ")
    return figure


def _scatter(systems: list[str], report: Report) -> Figure:
    main = report.criteria[report.main_criterion]
    metrics = {name: means for name, means in main.metric_means.items() if means}
    labels = [f"{n}  {short(system_label(report, s))}" for n, s in enumerate(systems, 1)]
    height = max(2.6, 0.17 * len(systems))
    figure, panels = grid(len(metrics), 3, height, 0.6, 0.5, right=room_for(labels) + 0.2)
    for index, (panel, (metric, scores)) in enumerate(zip(panels, metrics.items(), strict=True)):
        panel.set_xlabel(short(report.metrics[metric].name))
        panel.set_ylabel("" if index % 3 else short(main.name))
        if index:
            panel.sharey(panels[0])
        panel.tick_params(labelleft=index % 3 == 0)
        panel.locator_params(nbins=5)
        panel.margins(0.1)
        panel.grid()
        for number, name in enumerate(systems, 1):
            mean, role = main.systems[name], report.systems[name].role
            if name in scores and mean.value is not None:
                x, colour = scores[name], COLOURS[role]
                if mean.low is not None and mean.high is not None:
                    panel.plot([x, x], [mean.low, mean.high], color=colour, linewidth=0.8)
                panel.plot(
                    x,
                    mean.value,
                    MARKERS[role],
                    color=colour,
                    markersize=11,
                    mec="white",
                    mew=0.6,
                    zorder=3 + number,
                )
                panel.text(
                    x,
                    mean.value,
                    str(number),
                    ha="center",
                    va="center_baseline",
                    color="white",
                    size=7,
                    zorder=3.5 + number,
                )
    x, top = 1 - room_for(labels) / WIDTH, 1 - 0.45 / figure.get_figheight()
    figure.text(x, top, "\n".join(labels), va="top", linespacing=1.35)
    return figure
