"""Serving, importing and exporting, beside Pearmut.

python -m benchmarks.serving [--pearmut PYTHON] [--label-studio PROGRAM] [--postgres URL]

PYTHON is a Python 3.12 with pearmut, and URL an empty database. The peers and PostgreSQL are
measured at 10,000 items. Only loopback is used.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks import label_studio, load
from benchmarks.servers import ANNOTATORS, Pearmut, Rejoinder, Server, made_up_items

USUAL_ITEMS = 10_000
_PAGES_ALONE, _PAGES_IN_A_CROWD = 25, 81  # 3,000 pages in all, with the warm-up


def measure(name: str, items: int, make: Callable[[Path], Server]) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        server = make(Path(folder))
        os.sync()  # Or the first commits would also wait for the files written just now.
        with server.serving("serve" if isinstance(server, Rejoinder) else "run") as pid:
            time.sleep(2)  # For its workers to start.
            load.run(server.port, server.annotators, 3)
            alone = [
                seconds
                for annotator in server.annotators[:12]
                for seconds in load.run(server.port, [annotator], _PAGES_ALONE)[0]
            ]
            share = _PAGES_IN_A_CROWD if items >= USUAL_ITEMS else 60
            crowd, seconds = load.run(server.port, server.annotators, share)
            memory = _web_megabytes(pid)
            pages, export = min((server.export() for _ in range(3)), key=lambda found: found[1])
            stall = _worst_during_import(server) if isinstance(server, Rejoinder) else None
    if pages != 3 * ANNOTATORS + len(alone) + len(crowd):
        raise RuntimeError(f"{name} exported {pages} pages, which is not what it was sent")
    return {
        "server": name,
        "items": items,
        "page, median ms": round(load.median_ms(alone), 2),
        f"pages/s, {ANNOTATORS} at once": round(len(crowd) / seconds),
        "their 99th percentile, ms": round(1000 * sorted(crowd)[len(crowd) * 99 // 100]),
        "import, s": round(server.import_seconds, 2),
        "slowest page meanwhile, ms": stall,
        "pages": pages,
        "export, s": round(export, 3),
        "memory, MB": round(memory),
    }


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
    rows = []
    for count in options.items:
        items = made_up_items(count)
        servers: dict[str, Callable[[Path], Server]] = {"SQLite": partial(Rejoinder, items=items)}
        if count == USUAL_ITEMS and options.pearmut:
            servers["Pearmut"] = partial(Pearmut, items=items, python=options.pearmut)
        if count == USUAL_ITEMS and options.postgres:
            servers["PostgreSQL"] = partial(Rejoinder, items=items, database=options.postgres)
        rows += [measure(name, count, make) for name, make in servers.items()]
        if count == USUAL_ITEMS and options.label_studio:
            seconds = round(label_studio.import_seconds(options.label_studio, items), 2)
            rows.append({"server": "Label Studio", "items": count, "import, s": seconds})
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main()
