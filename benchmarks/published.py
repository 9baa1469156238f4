"""Sets our figures beside published ones.

python -m benchmarks.published DATA
"""

import gzip
import json
import re
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

from corpora.items import Item
from metrics.automatic.base import Inputs
from metrics.automatic.bleu import bleu_counts, sentence_bleu
from metrics.automatic.scoring import Scores, Scoring

DSTC9 = {"bleu_1": "bleu-1", "bleu_4": "bleu-4", "meteor": "meteor", "rouge_l": "rouge_l"}
_DROPPED = re.compile(r"[!\"#$%&()*+,\-./:;<=>?@\[\]\\^`{|}~_']")


def dstc9_pairs(data: Path, entry: str) -> tuple[list[tuple[str, str]], float]:
    """Replies and references where both sides answer, and the F1 of deciding when to answer."""
    labels, given = (_load(data, f"{name}.json.gz") for name in ("labels", entry))
    pairs = [
        (own["response"], label["response"])
        for own, label in zip(given, labels, strict=True)
        if own["target"] and label["target"]
    ]
    return pairs, 2 * len(pairs) / sum(turn["target"] for turn in (*labels, *given))


def dstc9_conventions(data: Path, entry: str) -> dict[str, float]:
    """Our scorers, used as the challenge's script uses its own.

    It drops case, punctuation and articles, averages over replies, does not smooth BLEU, and
    multiplies by the detection F1.
    """
    pairs, detection = dstc9_pairs(data, entry)
    plain = [(_plain(reply), _plain(reference)) for reply, reference in pairs]
    found = {name: fmean(_score(name, plain).replies.values()) for name in DSTC9}
    counts = bleu_counts([reply for reply, _ in plain], [[reference] for _, reference in plain])
    found["bleu_4"] = float((sentence_bleu(counts) * (counts[:, 5] > 0)).mean())
    return {name: detection * value for name, value in found.items()}


def dstc9_published(data: Path, entry: str) -> dict[str, float]:
    found = _load(data, f"{entry}.score.json")["generation"]
    return {name: 100 * found[theirs] for name, theirs in DSTC9.items()}


def _plain(text: str) -> str:
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", _DROPPED.sub(" ", text.lower())).split())


def _score(name: str, pairs: list[tuple[str, str]]) -> Scores:
    items = [Item(str(n), (), {"a": a}, (b,)) for n, (a, b) in enumerate(pairs)]
    return Scoring(Inputs(items)).score(name)


def _load(data: Path, name: str) -> Any:
    content = (data / "ratings/dstc9" / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


def main(data: Path) -> None:
    entry = "baseline_entry0"
    pairs, theirs = dstc9_pairs(data, entry)[0], dstc9_conventions(data, entry)
    rows = [
        [name, _score(name, pairs).systems["a"].value, theirs[name], published]
        for name, published in dstc9_published(data, entry).items()
    ]
    print(tabulate(rows, ["DSTC9 baseline", "ours", "their way", "published"], floatfmt=".2f"))

    from metrics.automatic.bartscore import BartScore

    example = ("This is interesting.", "This is fun.")
    found = BartScore(Inputs([])).likelihoods([example])[0][example]
    print(f"\nBARTScore on its authors' example: {found:.6f}, published -2.510653")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
