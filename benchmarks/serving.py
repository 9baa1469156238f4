"""Serving, importing and exporting, beside Pearmut.

python -m benchmarks.serving [--pearmut PYTHON] [--label-studio PROGRAM] [--postgres URL]

PYTHON is a Python 3.12 with pearmut, and URL an empty database. The peers and PostgreSQL are
measured at 10,000 items. Only loopback is used.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks import label_studio, load
from benchmarks.servers import ANNOTATORS, OVERLAP, Pearmut, Rejoinder, Server, made_up_items

USUAL_ITEMS = 10_000
_WARM_UP, _TURNS, _PAGES_A_TURN = 3, 44, 15  # With the crowd's, about 3,000 pages.


def alone(servers: Sequence[Server]) -> list[list[float]]:
    """One annotator's pages. The servers take short turns, so a slow minute slows them all."""
    times: list[list[float]] = [[] for _ in servers]
    with ExitStack() as running:
        for server in servers:
            running.enter_context(_warm(server))
        for turn in range(_TURNS):
            for server, own in zip(servers, times, strict=True):
                annotator = server.annotators[turn % ANNOTATORS]
                own += load.run(server.port, [annotator], _PAGES_A_TURN)[0]
    return times


def measure(name: str, items: int, server: Server, alone: list[float]) -> dict[str, object]:
    """With the machine to itself."""
    with _warm(server) as pid:
        share = 67 if items >= USUAL_ITEMS else 50
        crowd, seconds = load.run(server.port, server.annotators, share)
        memory = _web_megabytes(pid)
        pages, export = min((server.export() for _ in range(3)), key=lambda found: found[1])
        ours: dict[str, float] = {}
        if isinstance(server, Rejoinder):
            ours["slowest page during an import, ms"] = _worst_during_import(server)
            ours["import by HTTP, s"] = round(_import_by_http(server), 2)
    if pages != 2 * _WARM_UP * ANNOTATORS + len(alone) + len(crowd):
        raise RuntimeError(f"{name} exported {pages} pages, which is not what it was sent")
    return {
        "server": name,
        "items": items,
        "page, median ms": round(load.median_ms(alone), 2),
        f"pages/s, {ANNOTATORS} at once": round(len(crowd) / seconds),
        "import by command, s": round(server.imported.seconds, 2),
        "its MB": round(server.imported.megabytes),
        "export, s": round(export, 3),
        "memory, MB": round(memory),
        **ours,
    }


@contextmanager
def _warm(server: Server) -> Iterator[int]:
    with server.serving("serve" if isinstance(server, Rejoinder) else "run") as pid:
        time.sleep(2)  # For its workers to start.
        load.run(server.port, server.annotators, _WARM_UP)
        yield pid


def _import_by_http(server: Rejoinder) -> float:
    with server.api() as api, (server.folder / "items.jsonl").open("rb") as file:
        api.get("studies").raise_for_status()  # As for the peers, the server is warm.
        start = time.perf_counter()
        upload = api.post("uploads", files={"files": file}).raise_for_status().json()["id"]
        body = {"upload": upload, "config": {"design": {"overlap": OVERLAP}}}
        api.post("studies", json=body).raise_for_status()
        return time.perf_counter() - start


def _worst_during_import(server: Rejoinder) -> int:
    """One annotator works steadily while the same items become a second study."""
    times: list[float] = []
    with ThreadPoolExecutor(1) as apart:
        importing = apart.submit(server.call, "create", f"{server.study}-2", "items.jsonl")
        while not importing.done():
            start = time.perf_counter()
            load.run(server.port, server.annotators[-1:], 1)
            times.append(time.perf_counter() - start)
            time.sleep(0.02)
        importing.result()
    return round(1000 * max(times))


def _web_megabytes(pid: int) -> float:
    """Resident memory, with the pages that processes share divided among them."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return float(sum(p.memory_full_info().pss for p in family if "worker" not in p.cmdline()) / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pearmut", metavar="PYTHON")
    parser.add_argument("--label-studio", metavar="PROGRAM", help="only its import is timed")
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--items", type=int, nargs="+", default=[1000, USUAL_ITEMS, 100_000])
    options = parser.parse_args()
    with ExitStack() as running:
        started: list[tuple[str, int, Server]] = []
        for count in options.items:
            items = made_up_items(count)
            makers: dict[str, Callable[[Path], Server]] = {
                "SQLite": partial(Rejoinder, items=items)
            }
            if count == USUAL_ITEMS and options.pearmut:
                makers["Pearmut"] = partial(Pearmut, items=items, python=options.pearmut)
            if count == USUAL_ITEMS and options.postgres:
                makers["PostgreSQL"] = partial(Rejoinder, items=items, database=options.postgres)
            for name, make in makers.items():
                folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
                started.append((name, count, make(folder)))
        os.sync()  # Or the first commits would also wait for the files written just now.
        times = alone([server for *_, server in started])
        rows = [measure(*one, own) for one, own in zip(started, times, strict=True)]
    if options.label_studio:
        seconds = label_studio.import_seconds(options.label_studio, made_up_items(USUAL_ITEMS))
        rows.append(
            {"server": "Label Studio", "items": USUAL_ITEMS, "import by HTTP, s": round(seconds, 2)}
        )
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
