"""What to train and how to decode. Free of torch, so that the web process can validate a job."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from corpora.strict import Strict
from corpora.wording import listed
from generation.cuts import CUTS
from generation.cuts.base import Cut
from metrics.extras import Device

Loss = Literal["softmax", "entmax"]
Context = Literal["full", "no-belief", "no-database", "last-utterance", "last-three"]
STRATEGIES = ("greedy", "sampling", *CUTS)
if TYPE_CHECKING:
    Strategy = str
else:
    Strategy = Annotated[Literal[STRATEGIES], Field(description=listed(STRATEGIES, "or"))]
Precision = Literal["auto", "float32", "bfloat16"]

MAX_REPLY_TOKENS = 96
SMALL = "small"
HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)


class TrainingSettings(Strict):
    base: str = Field(
        default="distilgpt2",
        min_length=1,
        description=f"GPT-2 to start from, or `{SMALL}` for a small model trained from scratch",
    )
    loss: Loss = Field(default="softmax", description="softmax (cross-entropy) or entmax")
    alpha: float | None = Field(
        default=None, ge=1, le=2, description="α of the entmax loss, from 1 to 2; 1.3 unless given"
    )
    context: Context = Field(
        default="full",
        description="what the model reads: full, no-belief, no-database, last-utterance or "
        "last-three",
    )
    epochs: int | None = Field(
        default=None,
        ge=1,
        le=10_000,
        description=f"most passes over the turns; 3 unless given, or 12 for `{SMALL}`",
    )
    batch_size: int = Field(
        default=8, ge=1, le=4096, description="turns at once; halved when memory runs out"
    )
    accumulation: int = Field(
        default=1, ge=1, le=4096, description="batches whose gradients make a step"
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        description=f"peak learning rate; 0.0002 unless given, or 0.001 for `{SMALL}`",
    )
    dropout: float = Field(default=0.1, ge=0, lt=1, description="dropout")
    context_tokens: int = Field(
        default=512, ge=16, description="longest input; older turns are dropped"
    )
    hold_out: int = Field(
        default=100,
        ge=0,
        description="dialogues kept back to validate on and choose the best checkpoint",
    )
    patience: int = Field(
        default=3, ge=1, description="stop after this many epochs without a better validation loss"
    )
    max_turns: int | None = Field(
        default=None, ge=1, description="train on a random sample of turns"
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="seed of every random choice")
    device: Device = "auto"
    precision: Precision = Field(
        default="auto",
        description="float32 or bfloat16; auto is bfloat16 where the hardware has it",
    )

    @model_validator(mode="after")
    def _alpha_needs_entmax(self) -> Self:
        if self.loss == "softmax" and self.alpha not in (None, 1):
            raise ValueError("alpha applies only with the entmax loss")
        return self

    @property
    def loss_alpha(self) -> float:
        """Softmax is entmax with α = 1."""
        return self.alpha or (1.3 if self.loss == "entmax" else 1.0)

    @property
    def most_epochs(self) -> int:
        return self.epochs or (12 if self.base == SMALL else 3)

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (1e-3 if self.base == SMALL else 2e-4)

    def filled(self) -> Self:
        """With the values that stand in for those left out."""
        return self.model_copy(
            update={
                "alpha": self.loss_alpha,
                "epochs": self.most_epochs,
                "learning_rate": self.peak_rate,
            }
        )


class _Drawing(Strict):
    strategy: Strategy = "greedy"
    temperature: float = Field(
        default=1.0,
        ge=0.01,
        le=100,
        description="divides the scores; under 1 makes sampling sharper",
    )
    alpha: float | None = Field(
        default=None,
        ge=1,
        le=2,
        description="α of entmax, from 1 (softmax) to 2; unless given, what the model trained with",
    )
    max_tokens: int = Field(default=MAX_REPLY_TOKENS, ge=1, le=4096, description="longest reply")


_CUT_FIELDS: dict[str, Any] = {
    name: (field.annotation, field)
    for cut in CUTS.values()
    for name, field in cut.model_fields.items()
}
if TYPE_CHECKING:
    _WithCuts = _Drawing
else:
    _WithCuts = create_model("_WithCuts", __base__=_Drawing, **_CUT_FIELDS)


class Decoding(_WithCuts):
    @classmethod
    def tunings(cls) -> list[str]:
        """The fields that only some strategies use."""
        return ["temperature", "alpha", *_CUT_FIELDS]

    @property
    def cut(self) -> Cut | None:
        if kind := CUTS.get(self.strategy):
            return kind(**{name: getattr(self, name) for name in kind.model_fields})
        return None

    def in_effect(self) -> dict[str, Any]:
        """The settings that this strategy uses, for a system's provenance."""
        used = {"strategy", "max_tokens", *dict(self.cut or {})}
        if self.strategy != "greedy":
            used |= {"temperature", "alpha"}
        return self.model_dump(include=used, exclude_none=True)


class SystemSpec(Decoding):
    """What writes a system's replies: a checkpoint, a chat model, or a model at an endpoint."""

    checkpoint: str = Field(default="", max_length=120, description="name of a trained checkpoint")
    model: str = Field(
        default="",
        max_length=200,
        description="a chat model's name on the Hugging Face hub, or at the endpoint",
    )
    endpoint: str = Field(
        default="",
        pattern=r"^\w{0,60}$",
        description="name of an endpoint that the server has configured",
    )
    instructions: str = Field(
        default="", max_length=10_000, description="a chat model's system prompt"
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="seed of the random draws")

    @field_validator("endpoint")
    @classmethod
    def _in_lower_case(cls, name: str) -> str:
        return name.lower()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.checkpoint) == bool(self.model) or (self.checkpoint and self.endpoint):
            raise ValueError("give a checkpoint, or a model, or an endpoint and its model")
        if self.checkpoint and self.instructions:
            raise ValueError("instructions apply only to chat models")
        if self.endpoint and self.alpha not in (None, 1):
            raise ValueError("an endpoint cannot decode with entmax")
        if self.model and not self.endpoint and not self._may_load(self.model):
            raise ValueError("the model should be a hub name, such as owner/model")
        return self

    def _may_load(self, model: str) -> bool:
        return bool(HUB_NAME.fullmatch(model))


class CommandSystemSpec(SystemSpec):
    """From the command line, where a chat model may also be a folder on the server."""

    def _may_load(self, model: str) -> bool:
        return True


class Hardware(Strict):
    """Where and how a local model decodes."""

    device: Device = "auto"
    precision: Precision = Field(
        default="auto",
        description="float32 or bfloat16; auto is float32 on a CPU and bfloat16 on a GPU",
    )
    batch_size: int | None = Field(
        default=None,
        ge=1,
        le=8192,
        description="replies written at once; suits the device unless given",
    )
