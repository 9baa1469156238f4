"""A loss curve laid out for an SVG template. It is redrawn every second, so without matplotlib."""

import math
from collections.abc import Sequence
from typing import Any

from generation.record import Curve


def curve_chart(curve: Curve, steps: int) -> dict[str, Any] | None:
    """Places are percentages, so that the chart stretches and its text does not."""
    if not curve.training:
        return None
    losses = [loss for _, loss in curve.training]
    # The first few losses dwarf the rest, and may run off the top.
    top = max([*losses[len(losses) // 25 :], *(loss for _, loss in curve.validation), 1e-3])
    loss_ticks = _ticks(top)
    top, steps = loss_ticks[-1], max(steps, curve.training[-1][0])

    def place(step: float, loss: float) -> tuple[str, str]:
        return f"{100 * step / steps:.2f}", f"{100 - 100 * loss / top:.2f}"

    def line(points: Sequence[tuple[int, float]]) -> str:
        return " ".join(",".join(place(*point)) for point in points)

    return {
        "training": line(curve.training),
        "validation": line(curve.validation),
        "dots": [(*place(*point), point == curve.best) for point in curve.validation],
        "loss_ticks": [(place(0, tick)[1], f"{tick:g}") for tick in loss_ticks],
        "step_ticks": [
            (place(tick, 0)[0], f"{tick:,.0f}")
            for tick in _ticks(steps)
            if tick <= steps and tick.is_integer()
        ],
        "last": curve.training[-1],
        "best": curve.best,
    }


def _ticks(top: float) -> list[float]:
    """Up to five round intervals from 0 that cover `top`."""
    unit = 10.0 ** math.floor(math.log10(top / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= top)
    return [gap * count for count in range(math.ceil(top / gap) + 1)]
