"""The client for OpenAI-compatible endpoints."""

import random
import re
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx
from pydantic import BaseModel, Field, ValidationError

from corpora.errors import first_fault
from metrics.endpoint import Endpoint

_WORTH_REPEATING = {408, 409, 425, 429, 500, 502, 503, 504, 529}
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 300  # seconds
_MOST_BYTES = 16 * 1024**2
_NEW_LIMIT = "max_completion_tokens"
_NO_CREDIT = b"insufficient_quota"  # It comes as 429, but waiting does not help.


class Token(BaseModel, frozen=True):
    token: str
    logprob: float
    top_logprobs: list["Token"] | None = None  # the likeliest tokens in its place


@dataclass(frozen=True)
class Answer:
    text: str
    finish_reason: str | None
    tokens: list[Token]  # empty unless `logprobs` was asked for and given


@dataclass(frozen=True)
class Failure:
    cause: str  # safe to store and show
    status: int | None = None  # of the last HTTP response, if there was one


def chat(
    endpoint: Endpoint, requests: Sequence[Mapping[str, Any]]
) -> Generator[tuple[int, Answer | Failure]]:
    """Post each body to `chat/completions`, and yield its number and result as they come.

    Requests that have not started are dropped when the iterator is closed.
    """
    key = endpoint.key.get_secret_value()
    http = httpx.Client(
        base_url=str(endpoint.url),
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=endpoint.timeout,
        limits=httpx.Limits(max_connections=endpoint.concurrency),
        follow_redirects=False,
        trust_env=endpoint.url.scheme == "https",  # A proxy could read the key of a plain request.
    )
    caller, pool = _Caller(endpoint, http), ThreadPoolExecutor(endpoint.concurrency)
    try:
        numbers = {pool.submit(caller.ask, body): number for number, body in enumerate(requests)}
        for future in as_completed(numbers):
            yield numbers[future], future.result()
    finally:
        caller.stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
        http.close()


class _Message(BaseModel):
    content: str | None  # None after a refusal, or when reasoning used up the tokens
    refusal: str | None = None


class _Logprobs(BaseModel):
    content: list[Token] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Caller:
    def __init__(self, endpoint: Endpoint, http: httpx.Client) -> None:
        self.stopped = threading.Event()
        self._endpoint, self._http = endpoint, http
        self._quiet_until = 0.0  # Retry-After holds back every thread, not only the one told.

    def ask(self, body: Mapping[str, Any]) -> Answer | Failure:
        failure, wait = Failure("the request was cancelled"), 0.0
        for attempt in range(self._endpoint.attempts):
            if self.stopped.wait(max(wait, self._quiet_until - time.monotonic())):
                break
            wait = min(_FIRST_WAIT * 2**attempt, 30) * random.uniform(0.5, 1)
            try:
                response, content = self._post(body)
            except httpx.TimeoutException:
                failure = self._failure(f"gave no answer in {self._endpoint.timeout:g} seconds")
                continue
            except httpx.HTTPError as error:
                failure = self._failure(f"could not be reached ({type(error).__name__})")
                continue
            status = response.status_code
            if response.is_success:
                return self._answer(content, status)
            failure = self._failure(
                f"answered {status}: {content.decode(errors='replace')}", status
            )
            if status == 400 and "max_tokens" in body and _NEW_LIMIT.encode() in content:
                # OpenAI's reasoning models know only the new name, and some servers only the old.
                return self.ask(
                    {_NEW_LIMIT if k == "max_tokens" else k: v for k, v in body.items()}
                )
            asked = _seconds(response.headers.get("Retry-After", ""))
            if status not in _WORTH_REPEATING or asked > _LONGEST_WAIT or _NO_CREDIT in content:
                break
            self._quiet_until = max(self._quiet_until, time.monotonic() + asked)
        return failure

    def _post(self, body: Mapping[str, Any]) -> tuple[httpx.Response, bytes]:
        # httpx times each read, so a server that dribbles would never time out.
        deadline, content = time.monotonic() + self._endpoint.timeout, bytearray()
        with self._http.stream("POST", "chat/completions", json=body) as response:
            for part in response.iter_bytes():
                content += part
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(content) > _MOST_BYTES:
                    break
        return response, bytes(content)

    def _answer(self, content: bytes, status: int) -> Answer | Failure:
        try:
            choice = _Completion.model_validate_json(content).choices[0]
        except ValidationError as error:
            return self._failure(f"sent no chat completion: {first_fault(error)}", status)
        if choice.finish_reason == "content_filter":  # Any text that came is only a part.
            return self._failure("withheld its reply because of a content filter", status)
        if choice.message.content is None:
            cause = choice.message.refusal or f"it stopped for the reason {choice.finish_reason}"
            return self._failure(f"sent no text: {cause}", status)
        tokens = choice.logprobs.content if choice.logprobs else None
        return Answer(choice.message.content, choice.finish_reason, tokens or [])

    def _failure(self, cause: str, status: int | None = None) -> Failure:
        if key := self._endpoint.key.get_secret_value():
            cause = cause.replace(key, "[key]")
        if status in (401, 403):  # Some servers quote a part of the key that they refuse.
            cause = f"answered {status}: it refuses the key"
        printable = "".join(filter(str.isprintable, " ".join(cause[:1000].split())))
        return Failure(f"the endpoint {self._endpoint.name} {printable[:300]}", status)


def _seconds(retry_after: str) -> float:
    """The header gives seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date else 0
