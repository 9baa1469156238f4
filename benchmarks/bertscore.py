"""Times BERTScore beside the bert-score package, on published MultiWOZ systems' replies.

    python -m benchmarks.bertscore DATA

Each side's time runs from texts to rescaled values, with its model loaded. The package is given
its tokenizer's correction, and is timed both as one call for each system and as one call in all.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
import torch
from bert_score import BERTScorer
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

from corpora.items import Item
from corpora.multiwoz.predictions import read_predictions
from corpora.multiwoz.reader import MultiWOZ
from metrics.automatic.base import Inputs
from metrics.automatic.bertscore import LAYERS
from metrics.automatic.network import network_for
from metrics.automatic.options import MetricOptions
from metrics.automatic.scoring import Scoring
from metrics.devices import pick_device

MODEL = "roberta-large"
SYSTEMS = ("augpt", "soloist", "dots", "ubar", "marco", "hdsa")

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    found = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return found, time.perf_counter() - start


def package_scorer(model: str) -> Any:
    baseline = str(files("bert_score") / f"rescale_baseline/en/{MODEL}.tsv")
    scorer = BERTScorer(
        model, LAYERS[MODEL], lang="en", rescale_with_baseline=True, baseline_path=baseline
    )
    scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    scorer.score(["Warm up."], ["Warm up too."])
    return scorer


def our_scoring(items: Sequence[Item], model: str, precision: str) -> Scoring:
    options = MetricOptions.model_validate({"bertscore_model": model, "precision": precision})
    inputs = Inputs(items, options)
    network = network_for(inputs, model, AutoModel, num_hidden_layers=LAYERS[MODEL])
    with network.running() as loaded:
        loaded(*network.padded(network.encode(["Warm up."], 9)[0]))
    scoring = Scoring(inputs)
    scoring.signature("bertscore")
    return scoring


def compare(items: Sequence[Item], model: str, precisions: Sequence[str]) -> None:
    systems = list(items[0].replies)
    keys = [(item.id, system) for system in systems for item in items]
    replies = [item.replies[system] for system in systems for item in items]
    references = [item.references[0] for item in items]
    distinct = len({*replies, *references})
    print(f"\n{len(systems)} × {len(items):,} replies, {distinct:,} distinct texts")

    scorer, loading = timed(lambda: package_scorer(model))
    expected, whole = timed(
        lambda: 100 * scorer.score(replies, references * len(systems))[2].numpy()
    )
    each = whole
    if len(systems) > 1:
        parts = [[item.replies[system] for item in items] for system in systems]
        each = timed(lambda: [scorer.score(part, references) for part in parts])[1]
    print(f"package: one call {whole:.2f} s, a call a system {each:.2f} s, loading {loading:.1f} s")
    for precision in precisions:
        scoring, loading = timed(lambda: our_scoring(items, model, precision))  # noqa: B023
        found, seconds = timed(lambda: scoring.score("bertscore").replies)  # noqa: B023
        gaps = (np.array([found[key] for key in keys]) - expected).reshape(len(systems), -1)
        print(
            f"ours, {precision}: {seconds:.2f} s, "
            f"{whole / seconds:.2f}× and {each / seconds:.2f}×, "
            f"loading {loading:.1f} s; largest gap {abs(gaps).max():.4f} by reply, "
            f"{abs(gaps.mean(axis=1)).max():.4f} by system",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--turns", type=int, help="default: all on a GPU, else 60")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--random-weights", action="store_true", help="needs no download of them")
    options = parser.parse_args()
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]

    paths = [options.data / f"multiwoz-systems/{system}.json" for system in SYSTEMS]
    items = read_predictions(paths, MultiWOZ(options.data / "multiwoz/2.1")).item_set.items
    # The package crashes on an empty text.
    items = [
        item for item in items if all(map(str.strip, [*item.replies.values(), *item.references]))
    ]
    on_gpu = pick_device().type == "cuda"
    items = Random(options.seed).sample(items, options.turns or (len(items) if on_gpu else 60))
    print(torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads")
    with tempfile.TemporaryDirectory() as folder:
        model = MODEL
        if options.random_weights:
            model = f"{folder}/{MODEL}"
            config = AutoConfig.from_pretrained(MODEL, num_hidden_layers=LAYERS[MODEL])
            AutoModel.from_config(config).save_pretrained(model)  # type: ignore[no-untyped-call]
            AutoTokenizer.from_pretrained(MODEL).save_pretrained(model)
        compare(items, model, ["auto", "float32" if on_gpu else "half"])
        if on_gpu:
            first = SYSTEMS[0]
            compare([replace(i, replies={first: i.replies[first]}) for i in items], model, ["auto"])


if __name__ == "__main__":
    main()
