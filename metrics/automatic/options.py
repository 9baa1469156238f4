"""What a user may choose about how metrics are computed."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from corpora.strict import Strict
from metrics.extras import Device

# Where a turn's active domains come from. This choice moves Success by up to 5 points.
Domains = Literal["given", "states", "placeholders"]


class MetricOptions(Strict):
    """A model is a hub name or a folder. `REJOINDER_JUDGE_MODEL` and its like set the defaults."""

    corpus: Path | None = Field(
        default=None, description="the corpus that the replies answer, for its goals and states"
    )
    db: Path | None = Field(default=None, description="folder of *_db.json, if not with the corpus")
    domains: Domains = Field(
        default="given",
        description="where Inform and Success take a turn's domain from: given (by the system, "
        "or else states), states or placeholders",
    )
    full_system: str | None = Field(
        default=None, description="the fully trained system that zero-shot coverage divides by"
    )
    sample_ngrams: int = Field(
        default=250, ge=1, le=10**7, description="n-grams behind a controlled Dist-n or Ent-n"
    )
    sample_replies: int = Field(
        default=20, ge=2, le=10**6, description="replies behind a controlled Self-BLEU"
    )
    bertscore_model: str = Field(default="roberta-large", description="a BERT or RoBERTa")
    bertscore_rescale: bool = Field(default=True, description="yes or no")
    bartscore_model: str = Field(default="facebook/bart-large-cnn", description="a BART")
    sent_bert_model: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2", description="a mean-pooled encoder"
    )
    usr_model: str | None = Field(default=None, description="what `rejoinder train_usr` made")
    unieval_model: str = Field(default="MingZhong/unieval-dialog", description="a T5")
    judge_model: str | None = Field(
        default=None, description="a chat model, or the model's name at the judge's endpoint"
    )
    judge_endpoint: str | None = Field(
        default=None, description="the name of an endpoint that the operator has configured"
    )
    device: Device = "auto"
    precision: Literal["auto", "float32", "half"] = Field(
        default="auto", description="float32, half, or auto: half on a GPU and float32 on the CPU"
    )

    @model_validator(mode="before")
    @classmethod
    def _with_the_operators_defaults(cls, given: Any) -> Any:
        names = [name for name in cls.model_fields if name.endswith(("_model", "_endpoint"))]
        found = {name: os.environ.get(f"REJOINDER_{name.upper()}") for name in names}
        return {name: value for name, value in found.items() if value} | given
