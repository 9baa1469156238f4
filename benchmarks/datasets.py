"""Public rating sets as tidy tables. docs/development.md says where they come from."""

import csv
import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from corpora.fields import context_of
from corpora.items import Item, Message

USR_CRITERIA = (
    "Understandable",
    "Natural",
    "Maintains Context",
    "Engaging",
    "Uses Knowledge",
    "Overall",
)
USR_HUMANS = ("Original Ground Truth", "New Human Generated")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def usr_ratings(data: Path, path: Path) -> Path:
    """Topical-Chat, rated by the annotators of Mehri and Eskenazi (2020)."""
    contexts = json.loads((data / "ratings/usr/tc_usr_data.json").read_text(encoding="utf-8"))
    rows = (
        [
            item,
            reply["model"],
            annotator,
            *(reply[c][k] for c in USR_CRITERIA),
            reply["response"].strip(),
        ]
        for item, context in enumerate(contexts)
        for reply in context["responses"]
        for k, annotator in enumerate(context["annotators"])
    )
    return write_csv(path, ["item", "system", "annotator", *USR_CRITERIA, "text"], rows)


def dstc9_ratings(data: Path, path: Path) -> Path:
    """DSTC9 Track 1, rated by Amazon Alexa's crowd workers, who are not identified."""
    rows = (
        [item, file.name.partition(".")[0], *scores]
        for file in sorted((data / "ratings/dstc9").glob("*.human_eval.json"))
        for item, turn in enumerate(json.loads(file.read_text(encoding="utf-8")))
        if turn
        for scores in zip(turn["accuracy"], turn["appropriateness"], strict=True)
    )
    return write_csv(path, ["item", "system", "accuracy", "appropriateness"], rows)


def fed_dialogues(data: Path, path: Path) -> Path:
    """FED's whole conversations, rated by the unnamed annotators of Mehri and Eskenazi (2020)."""
    entries = json.loads(gzip.decompress((data / "ratings/fed/fed_data.json.gz").read_bytes()))
    whole = [entry for entry in entries if "response" not in entry]
    criteria = list(whole[0]["annotations"])
    rows = (
        [item, entry["system"], *scores]
        for item, entry in enumerate(whole)
        for scores in zip(*(entry["annotations"][c] for c in criteria), strict=True)
    )
    return write_csv(path, ["item", "system", *criteria], rows)


def marco_comparisons(data: Path, path: Path) -> Path:
    """MarCo against HDSA and against the human reply, from Wang et al. (2020)."""
    file = data / "pairwise/marco_multiwoz.json.gz"
    sides = {"MarCo": "left", "Tie": "tie", "HDSA": "right", "System": "right"}
    rows = (
        [f"{dialogue['file']}-{turn['turn_num']}", dialogue["file"], "MarCo", name]
        + [sides[vote] for vote in votes]
        for dialogue in json.loads(gzip.decompress(file.read_bytes()))
        for turn in dialogue["info"]
        for key, name in (("MarCo vs. HDSA", "HDSA"), ("MarCo vs. system", "human"))
        for votes in zip(turn[key]["Completion"], turn[key]["Readability"], strict=True)
    )
    return write_csv(path, ["item", "dialogue", "left", "right", "completion", "readability"], rows)


def usr_items(data: Path) -> list[Item]:
    """The rated replies to Topical-Chat. The corpus's own reply is also the reference."""
    contexts = json.loads((data / "ratings/usr/tc_usr_data.json").read_text(encoding="utf-8"))
    return [
        Item(
            id=str(number),
            context=_alternating(context["context"].split("\n")),
            replies={reply["model"]: reply["response"].strip() for reply in context["responses"]},
            references=tuple(
                r["response"].strip() for r in context["responses"] if r["model"] == USR_HUMANS[0]
            ),
            grounding={"fact": context["fact"].strip()},
        )
        for number, context in enumerate(contexts)
    ]


def fed_items(data: Path) -> list[Item]:
    """The whole chats of Mehri and Eskenazi's (2020) FED set, without their ratings."""
    records = json.loads(gzip.decompress((data / "ratings/fed/fed_data.json.gz").read_bytes()))
    return [
        Item(f"fed-{n}", _alternating([t.partition(": ")[2] for t in r["context"].split("\n")]))
        for n, r in enumerate(records)
        if "response" not in r
    ]


def _alternating(lines: Sequence[str]) -> tuple[Message, ...]:
    return context_of([line.strip() for line in lines if line.strip()])
