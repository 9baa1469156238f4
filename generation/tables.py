"""Tables 1 and 2 of Costa (2021): the grid of systems, and their figures with intervals.

An interval is the middle 95% of a bootstrap over test dialogues. Every system is scored on the
same resamples, so differences are paired. Nothing here varies the training seed.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from generation.settings import Decoding, TrainingSettings
from metrics.automatic.bleu import bleu_from
from metrics.statistics.estimate import LEVEL, Estimate

RESAMPLES = 2000

# What each of the grid's models changes in the settings.
MODELS: dict[str, dict[str, Any]] = {
    "softmax": {},
    "entmax": {"loss": "entmax"},
    "no-belief": {"context": "no-belief"},
    "no-database": {"context": "no-database"},
    "last-utterance": {"context": "last-utterance"},
    "last-three": {"context": "last-three"},
}


class Table(NamedTuple):
    title: str
    rows: dict[str, str]  # label → system, which is a model and a strategy
    against: str  # the row that the others are compared with


TABLES = (
    Table(
        "Table 1: decoding strategies",
        {
            "Sampling": "softmax/sampling",
            "Greedy": "softmax/greedy",
            "Top-k": "softmax/top-k",
            "Nucleus": "softmax/nucleus",
            "α-entmax sampling": "entmax/sampling",
            "α-entmax greedy": "entmax/greedy",
        },
        "Greedy",
    ),
    Table(
        "Table 2: contexts, under nucleus sampling",
        {
            "Full context": "softmax/nucleus",
            "No belief state": "no-belief/nucleus",
            "No database state": "no-database/nucleus",
            "Only last utterance": "last-utterance/nucleus",
            "Last 3 utterances": "last-three/nucleus",
        },
        "Full context",
    ),
)


class Measured(BaseModel):
    """One system's sums, with an entry for each test dialogue."""

    epsilon: float
    cut_short: int
    bleu: list[list[int]]
    # By figure, a total and a count.
    means: dict[str, list[tuple[float, float]]]
    signatures: dict[str, str]


class TableFigures(BaseModel):
    title: str
    against: str
    rows: list[tuple[str, dict[str, Estimate]]]


def model_settings(model: str, shared: TrainingSettings) -> TrainingSettings:
    """`shared` gives the α of the entmax model, and everything that the models have in common."""
    changes = {"loss": "softmax", "context": "full"} | MODELS[model]
    if changes["loss"] == "softmax":
        changes["alpha"] = None
    return shared.model_copy(update=changes)


def decodings_of(model: str, shared: Decoding) -> dict[str, Decoding]:
    """By system, for the rows that use this model."""
    systems = (system for table in TABLES for system in table.rows.values())
    return {
        system: shared.model_copy(update={"strategy": system.partition("/")[2]})
        for system in systems
        if system.startswith(f"{model}/")
    }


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
