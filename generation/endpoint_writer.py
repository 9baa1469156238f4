"""Writes replies through an OpenAI-compatible endpoint. It needs no torch."""

from collections.abc import Generator, Sequence
from contextlib import closing
from random import Random
from typing import Any

from corpora.errors import InputError
from corpora.items import Item
from generation.replies import Written, chat_messages
from generation.settings import Decoding
from metrics.endpoint import Endpoint, Failure, chat

# With no reply yet, this many failures mean a wrong address, key or model, not a bad item.
_FAILURES_TO_GIVE_UP = 12


class EndpointWriter:
    def __init__(self, endpoint: Endpoint, model: str, instructions: str) -> None:
        self._endpoint, self._model, self._instructions = endpoint, model, instructions

    def provenance(self, decoding: Decoding) -> dict[str, Any]:
        return decoding.in_effect()

    def write(self, items: Sequence[Item], decoding: Decoding, seed: str) -> Generator[Written]:
        requests = [self._request(item, decoding, seed) for item in items]
        replied = False
        with closing(chat(self._endpoint, requests)) as results:
            for count, (index, result) in enumerate(results, 1):
                name = items[index].id
                if not isinstance(result, Failure) and (text := result.text.strip()):
                    replied = True
                    yield Written(name, text, result.finish_reason == "length")
                    continue
                cause = f"the endpoint {self._endpoint.name} sent an empty reply"
                cause = result.cause if isinstance(result, Failure) else cause
                if not replied and count >= _FAILURES_TO_GIVE_UP:
                    raise InputError(f"the first {count} requests all failed: {cause}")
                yield Written(name, None, failure=cause)

    def _request(self, item: Item, decoding: Decoding, seed: str) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": chat_messages(item, self._instructions),
            "max_tokens": decoding.max_tokens,
            "temperature": 0,
        }
        if decoding.strategy != "greedy":
            body["temperature"] = decoding.temperature
            body["top_p"] = decoding.top_p if decoding.strategy == "nucleus" else 1
            body["seed"] = Random(f"{seed}/{item.id}").getrandbits(31)
        if decoding.strategy == "top-k":
            body["top_k"] = decoding.top_k
        return body
