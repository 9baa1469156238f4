"""The models extra: whether it is there, and what may be asked of it."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from corpora.errors import InputError

Device = Annotated[Literal["auto", "cpu", "cuda"], Field(description="auto, cpu or cuda")]


def has_models() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers", "bert_score"))


def require_models(feature: str) -> None:
    if not has_models():
        raise InputError(
            f"{feature} needs the models extra. In Rejoinder's folder, run `make setup` "
            'or `pip install ".[models]"`.'
        )
