import csv
import io
import json
import re
import shutil
import subprocess
import zipfile
from random import Random

import openpyxl
import pytest
import sacrebleu
from django.core.management import CommandError

from annotation.models import Item, Study
from benchmarks.datasets import usr_ratings
from tests.annotation.conftest import exported, raters, run
from tests.inputs import CASES, CRITERIA, item_records, read_ratings, write_lines
from tests.metrics.tables import numbers

AWKWARD = CASES / "awkward-replies.jsonl"
ROLES = '[systems]\noriginal = "reference"\ncontrol = "control"\n'
ODD_NAMES = ("=1+1", "<script>x</script>", "$x$ & 50% #1_a", "\\input{x}", "[前台] é", "_hidden")


def rate_at_random(count, study="pilot"):
    rng = Random(0)
    for rater in raters(count, study):
        while isinstance(page := rater.next(), dict):
            answers = {r["key"]: {c: rng.randint(1, 3) for c in CRITERIA} for r in page["replies"]}
            body = {"answers": answers, "seconds": rng.randint(20, 90), "comment": "-fine"}
            assert rater.call("POST", f"pages/{page['id']}", body).status_code == 200


def figures(report):
    """What can be recomputed from files: all but the title, the provenance and corpus BLEU."""
    found = json.loads(report)
    return numbers(
        {key: found[key] for key in ("criteria", "annotators", "counts", "notes", "simulated")}
    )


@pytest.mark.parametrize(
    ("items", "options", "config", "message"),
    [
        (CASES / "lone-surrogate.jsonl", (), None, "line 2"),
        (2, ("--common", 3), None, "3 common items, but there are only 2"),
        (3, ("--common", 2, "--quota", 1), None, "quota counts the common items"),
        (3, ("--common", 2, "--quota", 2), None, "use up the quota"),
        (2, (), "[systems]\nAlder = 'control'", "'Alder' is also spelled 'alder'"),
        (2, (), "[systems]\nghost = 'model'", "ghost, which has no replies"),
        (2, (), "metrics = ['blue']", "no metric blue"),
        (1, (), "[systems]\nbad = 'control'", "no other dialogue"),
    ],
)
def test_a_bad_study_is_refused_and_nothing_is_stored(create, items, options, config, message):
    with pytest.raises(CommandError, match=message):
        create(items, *options, config=config)
    assert (Study.objects.count(), Item.objects.count()) == (0, 0)


def test_a_name_cannot_be_used_twice(create):
    create(2)
    with pytest.raises(CommandError, match="already exists"):
        create(5)
    assert Item.objects.count() == 2


def test_the_config_adds_the_reference_and_a_control_from_another_dialogue(create):
    create(item_records(3, "ab"), config=ROLES)
    rate_at_random(1)
    texts = {(row["item"], row["system"]): (row["role"], row["text"]) for row in exported()}
    references = [f"Yes, there is a table for {n} people." for n in range(3)]
    assert texts["i1", "original"] == ("reference", references[1])
    assert texts["i1", "control"] in {("control", references[0]), ("control", references[2])}


def test_a_rubric_of_ones_own_is_enforced(create):
    create(1, config="[[criteria]]\nkey = 'On topic'\nlevels = {0 = 'No', 1 = 'Yes'}")
    (rater,) = raters(1)
    page = rater.next()
    for value, status in ((2, 400), (0, 200)):
        answers = {reply["key"]: {"on_topic": value} for reply in page["replies"]}
        assert rater.call("POST", f"pages/{page['id']}", {"answers": answers}).status_code == status
    assert (
        json.loads(run("report", "pilot"))["criteria"]["on_topic"]["systems"]["fir"]["value"] == 0
    )


def test_exports_keep_text_exactly_and_only_csv_escapes_formulas(create):
    create(AWKWARD, "--overlap", 3)
    rate_at_random(3)
    records = [json.loads(line) for line in AWKWARD.read_text(encoding="utf-8").splitlines()]
    expected = sorted([(r["id"], s, text) for r in records for s, text in r["replies"].items()] * 3)
    assert sorted((row["item"], row["system"], row["text"]) for row in exported()) == expected

    header, *rows = openpyxl.load_workbook(
        io.BytesIO(run("export", "pilot", "--format", "xlsx"))
    ).active
    text = [cell.value for cell in header].index("text")
    assert sorted((row[0].value, row[1].value, row[text].value) for row in rows) == expected
    assert "f" not in {cell.data_type for row in rows for cell in row}

    rows = csv.DictReader(
        io.StringIO(run("export", "pilot", "--format", "csv").decode("utf-8-sig"))
    )
    changed = {row["text"] for row in rows} - {text for *_, text in expected}
    assert changed == {"'=1+1", "'@front desk", "'-5"}


def test_text_that_looks_like_a_workbooks_own_markup_stays_text(create, tmp_path):
    texts = ["<r><t>x</t></r></is><f>1+1</f><is><r></r>", "_x0041_", " padded "]
    create([{"id": 1, "context": [], "replies": dict(zip("abc", texts, strict=True))}])
    rate_at_random(1)
    run("export", "pilot", "-o", tmp_path / "ratings.xlsx")
    assert sorted(read_ratings(tmp_path / "ratings.xlsx").text) == sorted(texts)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "xlsx"])
def test_an_export_gives_the_studys_own_report(create, tmp_path, kind):
    records = item_records(8, ODD_NAMES[:3])
    records[3]["replies"][ODD_NAMES[0]] = records[3]["replies"][ODD_NAMES[1]]
    records[4]["replies"][ODD_NAMES[0]] = "=SUM(A1)"
    create(records, "--overlap", 2, "--common", 2, "--quota", 6, config=ROLES)
    rate_at_random(3)
    own = run("report", "pilot")
    for table in ("ratings", "scores"):
        run("export", "pilot", "--table", table, "-o", tmp_path / f"{table}.{kind}")
    again = run("analyze", tmp_path / f"ratings.{kind}", "--scores", tmp_path / f"scores.{kind}")
    assert figures(again) == pytest.approx(figures(own))
    assert (
        json.loads(own)["criteria"]["overall"]["correlation"]["bleu"]["models"]["system"][
            "pearson"
        ]["n"]
        == 3
    )


def test_the_report_holds_corpus_bleu_with_its_signature(create):
    create(4)
    records = item_records(4)
    expected = sacrebleu.corpus_bleu(
        [r["replies"]["elder"] for r in records], [[r["reference"] for r in records]]
    )
    report = json.loads(run("report", "pilot"))
    found = report["metrics"]["bleu"]["systems"]["elder"]
    assert (found["value"], found["n"]) == (expected.score, 4)
    assert "nrefs:1|case:mixed|eff:no|tok:13a" in found["signature"]
    assert report["criteria"]["overall"]["verdict"] == ["There are no ratings yet."]


@pytest.mark.parametrize("kind", ["html", "xlsx", "zip"])
@pytest.mark.parametrize("pages", [0, 1])
def test_a_study_that_has_barely_begun_has_a_report(create, kind, pages):
    create(2)
    raters(1)[0].rate(pages)
    assert run("report", "pilot", "--format", kind).startswith(
        b"<!doctype" if kind == "html" else b"PK"
    )


@pytest.fixture
def bundle(create, tmp_path):
    rules = "title = '<b>50% & more</b>'\n[exclude]\nmin_seconds = 55\n"
    create(item_records(6, ODD_NAMES), "--overlap", 4, config=rules + ROLES)
    rate_at_random(4)
    zipfile.ZipFile(io.BytesIO(run("report", "pilot", "--format", "zip"))).extractall(
        tmp_path / "zip"
    )
    return tmp_path / "zip"


def test_the_command_in_the_bundles_readme_gives_the_same_numbers(bundle, monkeypatch):
    monkeypatch.chdir(bundle)
    (command,) = re.findall(
        r"^    rejoinder (.*)$", (bundle / "README.md").read_text("utf-8"), re.M
    )
    own = (bundle / "report.json").read_bytes()
    assert figures(run(*command.split())) == pytest.approx(figures(own))
    assert json.loads(own)["criteria"]["overall"]["without_exclusions"]
    assert "each other item rated by 4" in (bundle / "datasheet.md").read_text("utf-8")
    assert "under 55 seconds" in (bundle / "methods.txt").read_text("utf-8")
    html = (bundle / "report.html").read_text("utf-8")
    assert "&lt;script&gt;x" in html
    assert not re.search(r"<script|<b>|(src|href)=\"(?!data:|#)", html)


def test_the_bundles_latex_compiles_and_names_stay_text(bundle):
    if not all(map(shutil.which, ("pdflatex", "pdftotext", "pdffonts"))):
        pytest.skip("pdflatex or poppler is not installed")

    def output(*command):
        return subprocess.run(command, cwd=bundle, capture_output=True, check=True).stdout.decode(
            errors="replace"
        )

    output("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex")
    text = output("pdftotext", "-l", "1", "report.pdf", "-")
    assert [name for name in (*ODD_NAMES[:4], "[[U+524D][U+53F0]] é") if name not in text] == []
    chart = output("pdftotext", "figures/means.pdf", "-")
    assert [name for name in (*ODD_NAMES[:4], "_hidden") if name not in chart] == []
    assert "Type 3" not in output("pdffonts", "figures/means.pdf")


def test_the_workbook_holds_the_reports_numbers(create):
    create(item_records(6, ODD_NAMES), "--overlap", 2)
    rate_at_random(2)
    mean = json.loads(run("report", "pilot"))["criteria"]["overall"]["systems"]["=1+1"]
    workbook = openpyxl.load_workbook(io.BytesIO(run("report", "pilot", "--format", "xlsx")))
    row = next(row for row in workbook["means"].values if row[0] == "=1+1")
    assert row[-4:] == pytest.approx((mean["value"], mean["low"], mean["high"], mean["n"]))
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet for cell in row}


def test_two_studies_can_be_set_side_by_side(create):
    for name in ("pilot", "main"):
        create(4, "--overlap", 2, name=name)
        rate_at_random(2, name)
    alone = json.loads(run("report", "pilot"))
    assert json.loads(run("report", "main", "--beside", "pilot"))["beside"] == [alone]
    assert b"Agreement, side by side" in run(
        "report", "main", "--beside", "pilot", "--format", "html"
    )


def test_scores_of_ones_own_join_the_report_or_change_nothing(create, tmp_path):
    create(4)
    raters(1)[0].rate()
    rows = [
        {"item": row["item"], "system": row["system"], "Mine": row["overall"]} for row in exported()
    ]
    with pytest.raises(CommandError, match="no reply from ghost for item i0"):
        run(
            "attach",
            "pilot",
            write_lines(tmp_path / "s.jsonl", [*rows, {**rows[0], "system": "ghost"}]),
        )
    assert "mine" not in json.loads(run("report", "pilot"))["metrics"]
    run("attach", "pilot", write_lines(tmp_path / "s.jsonl", rows))
    found = json.loads(run("report", "pilot"))["criteria"]["overall"]["correlation"]["mine"]
    assert found["models"]["reply"]["kendall"]["value"] == 1


def test_analyze_refuses_roles_and_scores_that_match_nothing(tmp_path):
    ratings = CASES / "ratings-missing.csv"
    with pytest.raises(CommandError, match="has no system b, only a"):
        run("analyze", ratings, "--reference", "b")
    with pytest.raises(CommandError, match="no `m` value has the item and system"):
        run(
            "analyze",
            ratings,
            "--scores",
            write_lines(tmp_path / "s.jsonl", [{"item": 9, "system": "a", "m": 1}]),
        )


def test_score_gives_each_system_a_value_and_a_signature():
    found = json.loads(run("score", AWKWARD, "--metrics", "BLEU,meteor", "--format", "json"))[
        "systems"
    ]
    assert list(found) == list("abcdef")
    assert found["f"]["meteor"]["value"] > found["a"]["meteor"]["value"]
    assert found["f"]["bleu"]["signature"].startswith("sacrebleu|")
    assert f"{found['f']['bleu']['value']:.2f}" in run("score", AWKWARD).decode()


def test_score_reads_multiwoz_predictions_and_checks_their_turns(small_corpus, tmp_path):
    turns = [
        {"response": "The train [value_id] leaves at [value_leave] ."},
        {"response": "have a nice trip ."},
    ]
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"sng0024": turns}))
    found = json.loads(run("score", path, "--corpus", small_corpus, "--format", "json"))["systems"][
        "mine"
    ]["bleu"]
    assert (round(found["value"], 6), found["n"]) == (100, 2)
    with pytest.raises(CommandError, match="--corpus"):
        run("score", path)
    path.write_text(json.dumps({"sng0024": turns * 2}))
    with pytest.raises(CommandError, match="SNG0024 has 4 responses for its 2"):
        run("score", path, "--corpus", small_corpus)


def test_a_plan_comes_from_stated_assumptions_or_from_a_pilot(data, tmp_path):
    # With one pair and no annotator effect this is a paired t-test: d = 0.25 needs 128 items.
    options = [
        "--systems",
        2,
        "--difference",
        0.25,
        "--annotator-sd",
        0,
        "--residual-sd",
        0,
        "--annotators",
        128,
    ]
    (option,) = json.loads(run("plan", *options, "--format", "json"))["options"]
    assert 128 <= option["items"] <= 140
    piloted = json.loads(
        run("plan", "--pilot", usr_ratings(data, tmp_path / "usr.csv"), "--format", "json")
    )
    assert 0.8 < piloted["assumptions"]["item_sd"] < 1.2
    with pytest.raises(CommandError, match="`difference`: should be greater than 0"):
        run("plan", "--difference", 0)


def test_train_and_generate_write_an_items_file_that_makes_a_study(
    small_corpus, small_gpt2, create, tmp_path
):
    training = [
        "--corpus",
        small_corpus,
        "--base",
        small_gpt2,
        "--hold-out",
        2,
        "--learning-rate",
        0.004,
    ]
    for loss in ("softmax", "entmax"):
        record = json.loads(run("train", loss, "--loss", loss, "--epochs", 20, *training))
        assert (record["turns"], record["validation_turns"]) == (36, 4)
    with pytest.raises(CommandError, match="already exists"):
        run("train", "softmax", *training)
    run(
        "generate",
        "softmax",
        "entmax",
        "--corpus",
        small_corpus,
        "--count",
        6,
        "-o",
        tmp_path / "made.jsonl",
    )
    study = create(tmp_path / "made.jsonl")
    assert dict(study.systems.values_list("name", "role")) == {
        "original": "reference",
        "control": "control",
        **{
            f"{loss}-{how}": "model"
            for loss in ("softmax", "entmax")
            for how in ("greedy", "sampling")
        },
    }
    assert (
        study.systems.get(name="entmax-sampling").provenance["training"]["settings"]["alpha"] == 1.3
    )
    for item in study.items.all():
        assert item.replies.get(system__name="entmax-greedy").text == item.references[0]
