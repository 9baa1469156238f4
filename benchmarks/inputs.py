"""One made-up study in each form that users bring. Its words are as varied as a language's."""

import json
from collections.abc import Iterable
from itertools import accumulate, combinations
from pathlib import Path
from random import Random
from typing import Any

from xlsxwriter import Workbook

from benchmarks.datasets import write_csv
from benchmarks.servers import CRITERIA

_SYSTEMS = ("alder", "birch", "cedar", "damson", "elder", "fir")
_ANNOTATORS = 40


def varied_items(count: int, prefix: str = "i") -> list[dict[str, Any]]:
    rng = Random(f"{prefix}{count}")
    letters = "etaoinshrdlucmfwypé"
    words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text() -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 30))) + "."

    def context(turns: int) -> list[dict[str, str]]:
        return [{"role": ("user", "assistant")[n % 2], "content": text()} for n in range(turns)]

    return [
        {
            "id": f"{prefix}{number}",
            "dialogue": f"{prefix}{number // 3}",
            "context": context(rng.choice((1, 3, 5, 9))),
            "reference": text(),
            "replies": {system: text() for system in _SYSTEMS},
        }
        for number in range(count)
    ]


def write_lines(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def write_forms(items: list[dict[str, Any]], folder: Path) -> None:
    rng = Random(len(items))
    said = {i["id"]: "\n".join(f"{m['role']}: {m['content']}" for m in i["context"]) for i in items}
    replies = [(i["id"], system, text) for i in items for system, text in i["replies"].items()]
    write_lines(folder / "more.jsonl", varied_items(len(items), "more"))
    wide = [["prompt", *_SYSTEMS], *([said[i["id"]], *i["replies"].values()] for i in items)]
    write_csv(folder / "wide.csv", wide[0], wide[1:])
    with Workbook(folder / "wide.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(wide):
            sheet.write_row(number, 0, row)
    long = ((item, said[item], system, text) for item, system, text in replies)
    write_csv(folder / "long.csv", ["item", "context", "system", "reply"], long)
    logs = (
        {"model": system, "messages": [*i["context"], {"role": "assistant", "content": text}]}
        for i in items
        for system, text in i["replies"].items()
    )
    write_lines(folder / "logs.jsonl", logs)
    scores = ((item, system, rng.random()) for item, system, _ in replies)
    write_csv(folder / "scores.csv", ["item", "system", "own"], scores)
    people = {i["id"]: rng.sample(range(_ANNOTATORS), 3) for i in items}
    ratings = (
        (item, system, person, *(rng.randint(1, top) for top in CRITERIA.values()))
        for item, system, _ in replies
        for person in people[item]
    )
    write_csv(folder / "ratings.csv", ["item", "system", "annotator", *CRITERIA], ratings)
    votes = (
        (item, rng.choice(people[item]), *rng.sample(pair, 2), rng.choice(("left", "tie", "right")))
        for item in people
        for pair in combinations(_SYSTEMS, 2)
    )
    write_csv(folder / "votes.csv", ["item", "annotator", "left", "right", "overall"], votes)
