"""Everything that a training run needs to carry on, in one file that is replaced whole."""

import time
import uuid
from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from generation.record import Curve

SAVE_SECONDS = 30.0
_TIME_FOR_SAVING = 0.05


class Position(BaseModel):
    fingerprint: str  # of the settings and the examples
    batch_size: int
    step: int = 0
    seconds: float = 0
    curve: Curve = Curve()


class RunState:
    def __init__(
        self, path: Path | None, position: Position, optimiser: torch.optim.Optimizer
    ) -> None:
        self.position = position
        self.best: list[Tensor] = []  # the weights at the lowest validation loss
        self._path, self._optimiser = path, optimiser
        self._weights: list[Tensor] = optimiser.param_groups[0]["params"]
        self._due = time.monotonic() + SAVE_SECONDS
        if path and path.exists():
            self._load(path)

    def keep_best(self) -> None:
        self.best = [weight.detach().to("cpu", copy=True) for weight in self._weights]

    @torch.no_grad()
    def restore(self, weights: list[Tensor]) -> None:
        for target, source in zip(self._weights, weights, strict=True):
            target.copy_(source)

    def save_if_due(self) -> None:
        if not self._path or (started := time.monotonic()) < self._due:
            return
        tensors = {f"best/{index}": weight for index, weight in enumerate(self.best)}
        for index, weight in enumerate(self._weights):
            tensors[f"weights/{index}"] = weight.detach()
            tensors |= {f"{k}/{index}": v for k, v in self._optimiser.state[weight].items()}
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            save_file(tensors, draft, {"position": self.position.model_dump_json()})
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
        if SAVE_SECONDS:
            pause = max(SAVE_SECONDS, (time.monotonic() - started) / _TIME_FOR_SAVING)
            self._due = time.monotonic() + pause

    def _load(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            position = Position.model_validate_json(file.metadata()["position"])
            if position.fingerprint != self.position.fingerprint:
                return
            self.position, indices = position, range(len(self._weights))
            self.restore([file.get_tensor(f"weights/{index}") for index in indices])
            if position.curve.best:
                self.best = [file.get_tensor(f"best/{index}").clone() for index in indices]
            names = ("step", "exp_avg", "exp_avg_sq")
            moments = {i: {n: file.get_tensor(f"{n}/{i}").clone() for n in names} for i in indices}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
