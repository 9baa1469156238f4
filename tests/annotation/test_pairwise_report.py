import io
import json
import re
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pytest

from annotation.reports.methods import methods
from benchmarks import pairwise
from benchmarks.datasets import write_csv
from metrics.statistics.simulation import EFFECTS, Layout
from tests.annotation.conftest import run
from tests.metrics.tables import COLUMNS, PAIRED, numbers, report_of, vote_rows

CONFIG = 'protocol = "pairwise_dialogue"\n[systems]\ns5 = "reference"\n[exclude]\nmin_seconds = 5\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Simulated votes with an undefeated system and a hasty annotator, and their bundle."""
    folder, rng = tmp_path_factory.mktemp("pairwise"), np.random.default_rng(0)
    design = pairwise.Pairing(Layout(20, 5, 2), 3)
    rows = vote_rows(pairwise.vote(pairwise.SPREAD_OUT, design, EFFECTS["small"], rng))
    rows += [(f"i{n}", f"a{n % 5}", "<b>50% & up", "s0", "left") for n in range(10)]
    rows = [(*row, 2 if row[1] == "a0" else 30.5, "true") for row in rows]
    write_csv(folder / "votes.csv", (*PAIRED, "seconds", "simulated"), rows)
    scores = {(row[0], system): rng.random(2) for row in rows for system in row[2:4]}
    write_csv(
        folder / "scores.csv", ("item", "system", "m", "k"), [(*k, *v) for k, v in scores.items()]
    )
    (folder / "config.toml").write_text(CONFIG)
    options = ("--scores", folder / "scores.csv", "--config", folder / "config.toml")
    bundle = run("analyze", folder / "votes.csv", *options, "--format", "zip")
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(folder)
    return folder


def test_a_bundle_of_comparisons_recomputes_and_describes_its_protocol(folder, monkeypatch):
    monkeypatch.chdir(folder)
    read = {path.name: path.read_text("utf-8") for path in folder.iterdir() if path.is_file()}
    (command,) = re.findall(r"^    rejoinder (.*)$", read["README.md"], re.M)
    own = json.loads(read["report.json"])
    assert numbers(json.loads(run(*command.split()))) == pytest.approx(numbers(own))
    assert own["criteria"]["overall"]["without_exclusions"]
    assert re.search(
        "compared [0-9]+ pairs of conversations.*Bradley-Terry.*one tie was added",
        read["methods.txt"],
    )
    assert "two whole conversations side by side" in read["datasheet.md"]
    for heading in ("Head to head", "Wins, ties and losses", "picks the side that people picked"):
        assert heading in read["report.html"]
    assert "<b>" not in read["report.html"]
    assert "None" not in read["report.html"].partition("</style>")[2] + read["datasheet.md"]


def test_its_latex_compiles(folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    assert r"$\infty$" in (folder / "tables/strengths.tex").read_text("utf-8")


def test_a_workbook_sets_comparisons_beside_ratings(folder):
    ratings = write_csv(folder / "rated.csv", COLUMNS, [(i, "s1", "p", 1 + i) for i in range(5)])
    strength = json.loads(run("analyze", folder / "votes.csv"))["criteria"]["overall"]["systems"][
        "s1"
    ]
    book = run("analyze", folder / "votes.csv", "--beside", ratings, "--format", "xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(book))["beside-systems"]
    row = next(row for row in sheet.values if row[1] == "s1")
    assert row[2:5] == pytest.approx((strength["value"], strength["low"], strength["high"]))
    assert 3 in row[6:]


def test_the_methods_describe_live_ratings_of_whole_conversations():
    rows = [(i, "ab"[i % 2], i % 5, 1 + i % 3) for i in range(20)]
    text = methods(report_of(rows, protocol="single_dialogue", live=True))
    for part in ("rated 20 conversations", "chatted with a system and then", "are unpaired"):
        assert part in text
