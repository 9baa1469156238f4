"""A new metric, strategy or protocol is one file and one line, in a copy of the source."""

import json
import shutil
from pathlib import Path

import pytest

from tests.inputs import item_records, write_lines
from tests.system.services import Site

ROOT = Path(__file__).parents[2]
METRIC = """
from metrics.automatic.base import PairScorer

class Gap(PairScorer):
    signature = "gap"

    def rows(self, cases):
        yield {pair: {"value": abs(len(pair.reply) - len(pair.references[0]))} for pair in cases}
"""
STRATEGY = """
from pydantic import Field
from generation.cuts.base import Cut

class MinP(Cut):
    min_p: float = Field(default=0.1, gt=0, le=1, description="share of the likeliest word")

    def least(self, p):
        return self.min_p * p.amax(-1, keepdim=True)
"""
PROTOCOL = """
from annotation.protocols.single_turn import SingleTurn

class OneAtATime(SingleTurn):
    label = "Rate one reply a page"
    tasks = ("annotators rated one reply at a time",) * 2

    def groups(self, texts):
        return [(system,) for system in sorted(texts)]
"""
ADDED = (
    ("metrics/automatic/gap.py", METRIC),
    ("metrics/automatic/registry.py", '"Overlap": {', '"gap": Entry("Gap", "gap:Gap", _TEXT),'),
    ("generation/cuts/min_p.py", STRATEGY),
    ("generation/cuts/__init__.py", "_CLASSES = {", '"min-p": "min_p:MinP",'),
    ("annotation/protocols/one_at_a_time.py", PROTOCOL),
    ("corpora/protocols.py", "SHAPES = {", '"one_at_a_time": Shape(),'),
)


@pytest.fixture
def extended(tmp_path):
    """`python -m rejoinder` finds the copy first, since it is in the current folder."""
    for name in (
        "rejoinder",
        "annotation",
        "generation",
        "metrics",
        "corpora",
        "templates",
        "static",
    ):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name, text, *line in ADDED:
        path = tmp_path / name
        path.write_text(path.read_text().replace(text, f"{text}\n{line[0]}") if line else text)
    write_lines(tmp_path / "items.jsonl", item_records(4, ("alder", "birch")))
    return Site(tmp_path)


def test_a_new_protocol_and_a_new_metric_reach_the_report(extended):
    extended.run("create", "pilot", "items.jsonl", "--protocol", "one_at_a_time")
    (link,) = extended.invite("pilot", 1)
    rating = f"module('tests.annotation.conftest').Rater({link!r}).rate()"
    extended.env |= {"REJOINDER_HOSTS": "testserver", "PYTHONPATH": str(ROOT)}
    assert extended.query(rating) == 8
    report = json.loads(extended.run("report", "pilot", "--metrics", "gap"))
    overall = report["criteria"]["overall"]
    assert (report["protocol"], overall["systems"]["birch"]["value"]) == ("one_at_a_time", 2)
    assert overall["metric_means"]["gap"] == {"alder": 22, "birch": 17}


def test_a_new_strategy_gets_its_option_and_is_used(extended, small_corpus, small_gpt2):
    code = f"""
from django.core.management import call_command as run
run("train", "m", corpus="{small_corpus}", base="{small_gpt2}", hold_out=0, epochs=1)
options = ["m", "--items=items.jsonl", "--max-tokens=5", "--strategy=greedy", "--strategy=min-p"]
run("generate", *options, "--min-p=1", "-o", "narrow.jsonl")
run("generate", *options, "-o", "wide.jsonl")
"""
    extended.run("shell", "-c", code)
    narrow, wide = (
        json.loads((extended.folder / f"{name}.jsonl").read_text().splitlines()[0])
        for name in ("narrow", "wide")
    )
    assert (
        narrow["replies"]["m-min-p"] == narrow["replies"]["m-greedy"] != wide["replies"]["m-min-p"]
    )
    assert wide["systems"]["m-min-p"]["provenance"]["min_p"] == 0.1
