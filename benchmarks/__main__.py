"""Reruns the figures of docs/performance.md, one benchmark after another.

python -m benchmarks DATA [--only NAME ...] [--pearmut PYTHON] [--label-studio PROGRAM]
    [--postgres URL]
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

_RUNS = (
    "serving",
    "pages",
    "features",
    "model_features DATA",
    "report DATA",
    "generation DATA/multiwoz/2.1",
    "bertscore DATA --turns 28",
    "metrics DATA",
    "coverage",
    "pairwise --studies 1000",
    "uneven --studies 600",
    "power --studies 10000",
    "adaptive replay DATA --studies 10000",
    "adaptive simulated",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    names = list(dict.fromkeys(run.split()[0] for run in _RUNS))
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    for peer in ("--pearmut", "--label-studio", "--postgres"):
        parser.add_argument(peer, dest=peer, metavar="…", help="passed to `serving`")
    options, failed = parser.parse_args(), []
    peers = [f"{name}={value}" for name, value in vars(options).items() if "--" in name and value]
    for name, *words in map(str.split, _RUNS):
        if name in options.only:
            print(f"\n## {shlex.join([name, *words])}\n", flush=True)
            arguments = [word.replace("DATA", str(options.data)) for word in words]
            arguments += peers if name == "serving" else []
            if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments]):
                failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
