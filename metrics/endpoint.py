"""OpenAI-compatible endpoints, which the operator configures in the environment.

`REJOINDER_ENDPOINT_LAB_URL` makes an endpoint named `lab`. Its key is read from beside its address,
so no request can pair a key with another address.
"""

import os
import re

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError, field_validator

from corpora.errors import InputError, first_fault

_ADDRESS = re.compile(r"REJOINDER_ENDPOINT_([A-Z0-9_]+)_URL")


class Endpoint(BaseModel, frozen=True, allow_inf_nan=False, hide_input_in_errors=True):
    name: str
    url: HttpUrl = Field(repr=False)
    key: SecretStr = SecretStr("")
    concurrency: int = Field(4, ge=1, le=256)
    timeout: float = Field(120, gt=0)
    attempts: int = Field(5, ge=1, le=20)

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password or url.query:
            raise ValueError("should hold no password or query; the key has its own variable")
        return url

    @field_validator("key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        # An HTTP library's complaint about a bad header would quote the key.
        if not re.fullmatch(r"[!-~]*", key.get_secret_value()):
            raise ValueError("should be printable ASCII with no spaces")
        return key


def endpoint_names() -> list[str]:
    found = (_ADDRESS.fullmatch(variable) for variable, value in os.environ.items() if value)
    return sorted(match[1].lower() for match in found if match)


def find_endpoint(name: str) -> Endpoint:
    prefix = f"REJOINDER_ENDPOINT_{name.upper()}_"
    if name not in (names := endpoint_names()):
        known = f"choose from {', '.join(names)}, or " if names else ""
        raise InputError(f"no endpoint is named {name}; {known}set {prefix}URL on the server")
    given = {field: os.environ.get(prefix + field.upper(), "") for field in Endpoint.model_fields}
    try:
        return Endpoint.model_validate(
            {k: v.strip() for k, v in given.items() if v} | {"name": name}
        )
    except ValidationError as error:
        raise InputError(f"the endpoint {name} is set up wrongly: {first_fault(error)}") from None
