"""Tables 1 and 2 of Costa (2021): their figures, with intervals.

An interval is the middle 95% of a bootstrap over test dialogues. Every system is scored on the
same resamples, so differences are paired. Nothing here varies the training seed.
"""

from collections.abc import Mapping

import numpy as np

from generation.grid import TABLES, Measured, TableFigures
from metrics.automatic.bleu import bleu_from
from metrics.statistics.estimate import LEVEL, Estimate

RESAMPLES = 2000


def resampled(
    measured: Mapping[str, Measured], rng: np.random.Generator
) -> dict[str, dict[str, np.ndarray]]:
    """By system and figure, what `estimate` takes."""
    count = len(next(iter(measured.values())).bleu)
    # How often each dialogue is drawn. The first row is the test split as it is.
    draws = np.vstack([np.ones(count), rng.multinomial(count, [1 / count] * count, RESAMPLES)])
    return {system: _figures(sums, draws) for system, sums in measured.items()}


def build_tables(measured: Mapping[str, Measured], rng: np.random.Generator) -> list[TableFigures]:
    count, figures = len(next(iter(measured.values())).bleu), resampled(measured, rng)
    tables = []
    for table in TABLES:
        rows = []
        for label, system in table.rows.items():
            row = dict(figures[system])
            if label != table.against:
                row["difference"] = row["combined"] - figures[table.rows[table.against]]["combined"]
            rows.append((label, {name: estimate(values, count) for name, values in row.items()}))
        tables.append(TableFigures(title=table.title, against=table.against, rows=rows))
    return tables


def _figures(sums: Measured, draws: np.ndarray) -> dict[str, np.ndarray]:
    found = {name: np.divide(*(draws @ pairs).T) for name, pairs in sums.means.items()}
    if "surprisal" in found:
        found["perplexity"] = np.exp(found.pop("surprisal"))
    found["bleu"] = np.array([bleu_from(row) for row in (draws @ sums.bleu).astype(int).tolist()])
    found["combined"] = found["bleu"] + (found["inform"] + found["success"]) / 2
    return found


def estimate(values: np.ndarray, count: int) -> Estimate:
    if count < 2:
        return Estimate(value=values[0], n=count, reason="one dialogue gives no interval")
    low, high = np.quantile(values[1:], [LEVEL / 2, 1 - LEVEL / 2])
    return Estimate(value=values[0], low=low, high=high, n=count)
