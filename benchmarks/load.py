"""A load generator that is light enough to share two cores with the server that it measures."""

import asyncio
import statistics
import time
from collections.abc import Sequence
from typing import Any, Protocol

from pydantic_core import from_json, to_json


class Connection:
    """Kept-alive HTTP/1.1 on loopback."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def post(self, path: str, body: object) -> Any:
        data = to_json(body)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self._writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        headers = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        length = int(headers.partition(b"content-length:")[2].partition(b"\r")[0])
        answer = await self._reader.readexactly(length)
        if not headers.startswith(b"http/1.1 200"):
            raise RuntimeError(f"{headers[:12]!r}: {answer[:200]!r}")
        return from_json(answer)

    def close(self) -> None:
        self._writer.close()


class Annotator(Protocol):
    """A simulated one, with no thinking time."""

    async def begin(self, connection: Connection) -> None: ...

    async def submit(self, connection: Connection) -> None:
        """Send a page's answers, and get the next page."""


def run(port: int, annotators: Sequence[Annotator], pages_each: int) -> tuple[list[float], float]:
    """Each page's seconds, and the seconds for all. The annotators work at once."""

    async def work(annotator: Annotator, connection: Connection) -> list[float]:
        times = []
        for _ in range(pages_each):
            start = time.perf_counter()
            await annotator.submit(connection)
            times.append(time.perf_counter() - start)
        connection.close()
        return times

    async def everyone() -> tuple[list[float], float]:
        links = [Connection(*await asyncio.open_connection("127.0.0.1", port)) for _ in annotators]
        for annotator, connection in zip(annotators, links, strict=True):
            await annotator.begin(connection)
        start = time.perf_counter()
        found = await asyncio.gather(*map(work, annotators, links))
        return [seconds for times in found for seconds in times], time.perf_counter() - start

    return asyncio.run(everyone())


def median_ms(times: Sequence[float]) -> float:
    return 1000 * statistics.median(times)
