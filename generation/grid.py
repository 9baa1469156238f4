"""The systems of Costa's (2021) Tables 1 and 2. Free of NumPy, as the web process imports it."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from generation.settings import Decoding, TrainingSettings
from metrics.statistics.estimate import Estimate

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
