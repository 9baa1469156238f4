from pathlib import PurePath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound=BaseModel)


class InputError(Exception):
    """Something the user can put right. The message is shown as it is, with no traceback."""

    def __init__(
        self, cause: str, source: str | PurePath | None = None, line: int | None = None
    ) -> None:
        place = f"{source}, line {line}" if line else source
        super().__init__(f"{place}: {cause}" if place else cause)


def validated(model: type[Model], given: Any, about: str = "") -> Model:
    """`given` is a mapping, or JSON as bytes. `about` opens the message, as in "in --column, "."""
    try:
        if isinstance(given, bytes):
            return model.model_validate_json(given)
        return model.model_validate(given)
    except ValidationError as error:
        raise InputError(about + first_fault(error)) from error


def first_fault(error: ValidationError) -> str:
    """Word pydantic's first complaint for someone who wrote a file, not a Python program."""
    fault = error.errors()[0]
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "missing":
        return f"`{field}` is missing"
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"`{field}` is not a known setting"
    return f"`{field}`: {worded(fault)}" if field else worded(fault)


def worded(fault: ErrorDetails) -> str:
    if fault["type"] == "missing":
        return "this is needed"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return message.replace("valid tuple", "list").replace("valid dictionary", "mapping")
