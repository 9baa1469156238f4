"""What a command, or a request to a running server, costs in time and memory."""

import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from tabulate import tabulate

# A child's peak starts from its parent's size, so a small process stands between.
_WATCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1000}")
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the most that one process had resident


Timed = tuple[str, str, Cost]  # the interface, the feature, and what it cost


def cost_of(command: Sequence[object], folder: Path, variables: Mapping[str, str]) -> Cost:
    watched = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    env = {**os.environ, **variables}
    done = subprocess.run(watched, env=env, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-2000:]}")
    return Cost(*map(float, done.stdout.splitlines()[-1].split()))


def cost_in(server: int, work: Callable[[], object]) -> Cost:
    """Of work that the server with this id does. Memory is that of its busiest process."""
    family, done = psutil.Process(server).children(recursive=True), threading.Event()
    most, before = (
        dict.fromkeys(family, 0),
        {process: process.cpu_times().user for process in family},
    )

    def watch() -> None:
        while True:
            most.update(
                {process: max(most[process], process.memory_info().rss) for process in family}
            )
            if done.wait(0.05):
                return

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    busiest = max(family, key=lambda process: process.cpu_times().user - before[process])
    return Cost(seconds, most[busiest] / 1e6)


def print_costs(sizes: Sequence[str], runs: Iterable[Iterable[Timed]]) -> None:
    """Seconds at each size, and memory at the last."""
    costs = defaultdict(list)
    for run in runs:
        for interface, feature, cost in run:
            costs[interface, feature].append(cost)
    rows = [
        [*key, *(f"{cost.seconds:.2f}" for cost in own), f"{own[-1].megabytes:,.0f}"]
        for key, own in costs.items()
    ]
    print(tabulate(rows, ["by", "feature", *sizes, "MB"], "github", disable_numparse=True))
