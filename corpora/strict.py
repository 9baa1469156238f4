from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Settings that a user gives. A misspelt name is refused, not passed over."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
