"""The record saved with a checkpoint: how it was trained, and on what."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from corpora.errors import InputError, first_fault
from corpora.files import read_text
from generation.settings import TrainingSettings

RECORD_FILE = "rejoinder.json"


class Curve(BaseModel):
    """(step, mean loss of a reply token). A training point covers the steps since the last."""

    training: list[tuple[int, float]] = []
    validation: list[tuple[int, float]] = []

    @property
    def best(self) -> tuple[int, float] | None:
        return min(self.validation, key=lambda point: point[1], default=None)


class TrainingRecord(BaseModel):
    settings: TrainingSettings
    data: dict[str, Any]
    turns: int
    validation_turns: int
    steps: int
    saved_step: int  # whose weights the checkpoint holds
    validation_loss: float | None
    stopped_early: bool
    last_batch_size: int
    seconds: float
    hardware: str
    precision: str
    versions: dict[str, str]
    curve: Curve

    def save(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")


def read_record(folder: Path) -> TrainingRecord:
    path = folder / RECORD_FILE
    if not path.is_file():
        raise InputError(f"has no {RECORD_FILE}, so `rejoinder train` did not make it", folder)
    try:
        return TrainingRecord.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(first_fault(error), path) from error
