"""Writes replies through an OpenAI-compatible endpoint. It needs no torch."""

from collections.abc import Generator, Sequence
from contextlib import closing
from random import Random
from typing import Any

from corpora.items import Item
from generation.replies import Written, chat_messages
from generation.settings import Decoding
from metrics.chat_client import Failure, chat
from metrics.endpoint import Endpoint


class EndpointWriter:
    def __init__(self, endpoint: Endpoint, model: str, instructions: str) -> None:
        self._endpoint, self._model, self._instructions = endpoint, model, instructions

    def provenance(self, decoding: Decoding) -> dict[str, Any]:
        return decoding.in_effect()

    def write(self, items: Sequence[Item], decoding: Decoding, seed: str) -> Generator[Written]:
        requests = [self._request(item, decoding, seed) for item in items]
        with closing(chat(self._endpoint, requests)) as results:
            for index, result in results:
                name = items[index].id
                if isinstance(result, Failure):
                    yield Written(name, None, failure=result.cause)
                elif text := result.text.strip():
                    yield Written(name, text, result.finish_reason == "length")
                else:
                    cause = f"the endpoint {self._endpoint.name} sent an empty reply"
                    yield Written(name, None, failure=cause)

    def _request(self, item: Item, decoding: Decoding, seed: str) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": chat_messages(item, self._instructions),
            "max_tokens": decoding.max_tokens,
            "temperature": 0,
        }
        if decoding.strategy != "greedy":
            seeded = {"seed": Random(f"{seed}/{item.id}").getrandbits(31)}
            body |= {"temperature": decoding.temperature, "top_p": 1, **seeded}
            body |= decoding.cut.model_dump() if decoding.cut else {}
        return body
