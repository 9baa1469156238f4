"""Times metrics beside their reference packages, and at ten times the size.

    python -m benchmarks.metrics DATA

The replies are published MultiWOZ systems'. Each gets a mark of its own, so none is repeated.
"""

import argparse
import gc
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import sacrebleu
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from tabulate import tabulate

from benchmarks.nltk_wordnet import nltk_wordnet
from corpora.items import Item
from corpora.multiwoz.predictions import read_predictions
from corpora.multiwoz.reader import MultiWOZ
from metrics.automatic import words
from metrics.automatic.base import Inputs
from metrics.automatic.registry import check_names
from metrics.automatic.scoring import Scoring

SMALL, LARGE = 7000, 70_000
STANDARD = "bleu,inform,success,combined,richness"
OTHERS = ("dist_1", "dist_1_controlled", "self_bleu", "msttr", "span_f1", "pronoun_f1")

Peer = Callable[[list[str], list[str]], object]


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The best of `runs`, each with the tokenisers' caches empty."""
    found = []
    for _ in range(runs):
        for cached in (Tokenizer13a.__call__, TokenizerRegexp.__call__, words._cut):
            cached.cache_clear()
        gc.collect()
        start = time.perf_counter()
        work()
        found.append(time.perf_counter() - start)
    return min(found)


def nltk_meteor(replies: list[str], references: list[str]) -> object:
    with tempfile.TemporaryDirectory() as scratch:
        wordnet, cut = nltk_wordnet(Path(scratch)), sacrebleu.BLEU().tokenizer
        pairs = zip(replies, references, strict=True)
        return [meteor_score([cut(b).split()], cut(a).split(), wordnet=wordnet) for a, b in pairs]


PEERS: dict[str, Peer] = {
    "bleu": lambda replies, references: sacrebleu.corpus_bleu(replies, [references], force=True),
    "chrf": lambda replies, references: sacrebleu.corpus_chrf(replies, [references]),
    "meteor": nltk_meteor,
    "rouge_l": lambda replies, references: list(
        map(RougeScorer(["rougeL"]).score, references, replies)
    ),
}


def score(items: Sequence[Item], name: str) -> None:
    Scoring(Inputs(items)).score(name)


def families(data: Path) -> None:
    paths = sorted((data / "multiwoz-systems").glob("*.json"))
    turns = read_predictions(paths, MultiWOZ(data / "multiwoz/2.1")).item_set.items
    pairs = [
        (i.replies[p.stem], i.references[0]) for p in paths for i in turns if p.stem in i.replies
    ]
    items = [
        Item(str(n), (), {"a": f"{reply} r{n}"}, (f"{reference} s{n}",))
        for n, (reply, reference) in enumerate(islice(cycle(pairs), LARGE))
    ]
    small = items[::10]
    texts = [item.replies["a"] for item in small], [item.references[0] for item in small]
    rows = []
    for name in (*PEERS, *OTHERS):
        ours, large = seconds(partial(score, small, name), 2), seconds(partial(score, items, name))
        peer = seconds(partial(PEERS[name], *texts), 2) if name in PEERS else None
        rows.append([name, peer, ours, peer and peer / ours, large, large / ours])
    headers = ["metric", "package", f"{SMALL:,}", "faster by", f"{LARGE:,}", "growth"]
    print(tabulate(rows, headers, floatfmt=".2f"))


def standard_scoring(data: Path, system: str) -> None:
    """From the files, the corpus included, against sacreBLEU alone on the finished texts."""
    path, corpus = data / f"multiwoz-systems/{system}.json", data / "multiwoz/2.1"

    def ours() -> list[Item]:
        found = read_predictions([path], MultiWOZ(corpus))
        scoring = Scoring(Inputs(found.item_set.items, predictions=found))
        for name in check_names(STANDARD.split(",")):
            scoring.score(name)
        return [item for item in found.item_set.items if item.replies]

    items = ours()
    texts = [item.replies[system] for item in items], [item.references[0] for item in items]
    own, peer = seconds(ours, 3), seconds(partial(PEERS["bleu"], *texts), 3)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("replies", "references")]
        for file, lines in zip(files, texts, strict=True):
            file.write_text("\n".join(lines) + "\n", encoding="utf-8")
        commands = (
            ["rejoinder", "score", path, "--corpus", corpus, "--metrics", STANDARD],
            ["sacrebleu", files[1], "-i", files[0], "--force"],
        )
        run = partial(subprocess.run, check=True, capture_output=True)
        whole, theirs = (seconds(partial(run, [sys.executable, "-m", *c]), 3) for c in commands)
    print(
        f"{system}: in Python {own:.2f} s against {peer:.2f} s ({own / peer:.2f}×); "
        f"as commands {whole:.2f} s against {theirs:.2f} s ({whole / theirs:.2f}×)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("standard", "families"))
    options = parser.parse_args()
    gc.set_threshold(100_000)  # As the `rejoinder` command does; here for both sides.
    if options.only != "families":
        for system in ("ubar", "marco"):
            standard_scoring(options.data, system)
    if options.only != "standard":
        families(options.data)


if __name__ == "__main__":
    main()
