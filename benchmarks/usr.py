"""Correlates metrics with the Overall ratings of USR's Topical-Chat set.

    python -m benchmarks.usr DATA bleu,meteor
    python -m benchmarks.usr DATA --dialogues dialogues.jsonl
    python -m benchmarks.usr DATA usr --set usr_model=FOLDER

The second writes what `rejoinder train_usr` may learn from: USR's contexts and FED's chats,
without any rated reply.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scipy.stats import pearsonr, spearmanr

from benchmarks.datasets import USR_HUMANS, fed_items, usr_items, usr_ratings
from corpora.items import ItemSet
from corpora.items_file import write_items
from corpora.presets import PRESETS
from corpora.sources import load_ratings
from metrics.automatic.base import Inputs, ReplyValues
from metrics.automatic.options import MetricOptions
from metrics.automatic.registry import check_names
from metrics.automatic.scoring import Scores, Scoring
from metrics.automatic.usr.data import overall_ratings


def rated(data: Path) -> ReplyValues:
    with tempfile.TemporaryDirectory() as folder:
        return overall_ratings(load_ratings(usr_ratings(data, Path(folder, "usr.csv"))))


def by_reply(values: ReplyValues, ratings: ReplyValues, *, original: bool) -> tuple[float, float]:
    """Pearson and Spearman. The original reply is also the reference."""
    keys = [key for key in values if original or key[1] != USR_HUMANS[0]]
    return _correlations([values[key] for key in keys], [ratings[key] for key in keys])


def by_system(found: Scores, ratings: ReplyValues) -> tuple[float, float]:
    means = [fmean(v for key, v in ratings.items() if key[1] == name) for name in found.systems]
    return _correlations([score.value for score in found.systems.values()], means)


def _correlations(x: list[float], y: list[float]) -> tuple[float, float]:
    return float(pearsonr(x, y)[0]), float(spearmanr(x, y)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("metrics", nargs="?", default="")
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--dialogues", type=Path)
    options = parser.parse_args()
    items, ratings = usr_items(options.data), rated(options.data)
    if options.dialogues:
        unrated = [replace(item, replies={}, references=()) for item in items]
        write_items(ItemSet(unrated + fed_items(options.data), {}), options.dialogues)

    chosen = MetricOptions.model_validate(dict(pair.split("=", 1) for pair in options.set))
    scoring = Scoring(Inputs(items, chosen, PRESETS["usr"].criteria, ratings.copy))
    for name in check_names(options.metrics.split(",")):
        found = scoring.score(name)
        figures = {"6 systems": by_system(found, ratings)}
        if found.replies:
            figures = {
                "without the original": by_reply(found.replies, ratings, original=False),
                "with it": by_reply(found.replies, ratings, original=True),
            }
        cut = sum(score.truncated for score in found.systems.values())
        shown = "; ".join(f"{key} r {r:.3f} ρ {rho:.3f}" for key, (r, rho) in figures.items())
        print(f"{name}: {shown}; {len(found.replies)} replies, {cut} truncated", flush=True)


if __name__ == "__main__":
    main()
