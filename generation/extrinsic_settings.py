"""What an extrinsic evaluation compares. Free of NumPy, as the web process imports it."""

from pydantic import Field

from corpora.strict import Strict

MODELS = ("real", "synthetic", "both")
DIFFERENCES = (("synthetic", "real"), ("both", "real"), ("both", "synthetic"))


class Extrinsic(Strict):
    systems: tuple[str, ...] = Field(
        default=(),
        description="whose replies to learn from; unless given, every model's, or the references "
        "if the file has no model",
    )
    learn_contexts: bool = Field(
        default=False, description="the contexts are synthetic too, so also learn their replies"
    )
    synthetic_turns: int | None = Field(
        default=None, ge=1, description="train on a random sample of the synthetic turns"
    )
    test_dialogues: int | None = Field(
        default=None, ge=2, description="score a random sample of the test dialogues"
    )
