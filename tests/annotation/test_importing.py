"""Uploads, and the forms for corpora, training and new systems."""

import io
import json
import os
import re
import time
from html import unescape

import openpyxl
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from annotation.models import Checkpoint, Corpus, Item, Job, Reply, Study
from corpora.limits import MAX_UPLOAD_BYTES
from tests.annotation.conftest import exported, raters, run, work
from tests.annotation.forms import Fields
from tests.inputs import CASES, item_records, write_lines

WIDE = "Prompt,Model A,Model B\nAny hotels?,Ten of them.,NA\nA train?,=1+1,At nine.\n"


def as_file(source, name="replies.csv"):
    if isinstance(source, str):
        return SimpleUploadedFile(name, source.encode())
    return SimpleUploadedFile(source.name, source.read_bytes())


def preview(client, *files, query=""):
    return client.post(f"/uploads/{query}", {"files": list(files)}, follow=True)


def send(client, page, **changes):
    path = page.redirect_chain[-1][0] if getattr(page, "redirect_chain", None) else page.path
    changed = {name.replace("__", "-").rstrip("_"): value for name, value in changes.items()}
    response = client.post(path, Fields(page.text).values | changed, follow=True)
    response.path = path
    return response


def replies():
    return sorted(Reply.objects.values_list("system__name", "text"))


def staged():
    return [path for path in (settings.REJOINDER_HOME / "uploads").rglob("*") if path.is_file()]


@pytest.fixture(autouse=True)
def _own_folder(settings, tmp_path):
    settings.REJOINDER_HOME, settings.ARTIFACTS = tmp_path / "home", tmp_path / "home" / "artifacts"


def test_a_spreadsheet_is_previewed_before_it_is_stored_and_then_as_written(admin_client):
    page = preview(admin_client, as_file(WIDE))
    assert ("Preview: 2 items, 2 systems" in page.text, Study.objects.count()) == (True, 0)
    assert "Make an open link" in send(admin_client, page, import_="").text
    assert replies() == [
        ("Model A", "=1+1"),
        ("Model A", "Ten of them."),
        ("Model B", "At nine."),
        ("Model B", "NA"),
    ]
    study = Study.objects.get()
    assert (study.owner.username, study.overlap, bool(study.briefing.consent)) == ("admin", 3, True)
    assert staged() == []
    again = send(admin_client, preview(admin_client, as_file(WIDE)), import_="")
    assert again.redirect_chain[-1][0] == "/studies/replies-2/"


def test_a_workbook_with_unknown_headings_is_mapped_by_hand(admin_client):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["wer", "was", "wann"], ["a", "Ja.", "Hallo?"], ["b", "Nein.", "Hallo?"]):
        book.active.append(row)
    book.save(file)
    page = preview(admin_client, SimpleUploadedFile("antworten.xlsx", file.getvalue()))
    mapping = {"items__0": "system", "items__1": "reply", "items__2": "reply"}
    page = send(admin_client, page, import_="", **mapping)
    assert ("Two columns are set to “Reply”" in page.text, Study.objects.count()) == (True, 0)
    send(admin_client, page, import_="", items__2="context")
    assert replies() == [("a", "Ja."), ("b", "Nein.")]


def test_an_error_names_the_users_file_and_line_and_nothing_is_imported(admin_client):
    page = preview(admin_client, as_file(CASES / "lone-surrogate.jsonl"))
    if page.redirect_chain:
        page = send(admin_client, page, import_="")
    assert (page.status_code, Item.objects.count()) == (400, 0)
    assert ">lone-surrogate.jsonl, line 2: " in page.text
    assert str(settings.REJOINDER_HOME) not in page.text


def test_a_study_toml_among_the_files_gives_the_settings(admin_client):
    config = (
        'title = "Mine"\ndesign.overlap = 2\n[[criteria]]\nkey = "k"\nlevels = {0 = "a", 1 = "b"}'
    )
    send(
        admin_client,
        preview(admin_client, as_file(WIDE), as_file(config, "study.toml")),
        import_="",
    )
    study = Study.objects.get()
    assert (study.title, study.overlap, [c.key for c in study.criteria]) == ("Mine", 2, ["k"])


def test_items_are_added_through_the_same_preview(create, admin_client, tmp_path):
    create(2)
    more = as_file(write_lines(tmp_path / "more.jsonl", item_records(5)))
    page = send(admin_client, preview(admin_client, more, query="?study=pilot"), import_="")
    assert "Added 3 items. It had 2 others already." in page.text
    assert raters(1)[0].rate() == 5


def test_ratings_from_elsewhere_give_the_report_that_analyze_gives(admin_client):
    page = preview(admin_client, as_file(CASES / "ratings-spreadsheet.csv"))
    assert "collected elsewhere" in send(admin_client, page, import_="").text
    path = f"/studies/{Study.objects.get().name}/"
    admin_client.get(path + "report/")
    work()
    report = admin_client.get(path + "report.json").json()
    expected = json.loads(run("analyze", CASES / "ratings-missing.csv"))
    assert (report["criteria"], report["counts"]) == (expected["criteria"], expected["counts"])
    assert re.search(r"rated [23]×", admin_client.get(path + "items/").text)
    assert (
        admin_client.post(
            path + "settings/", Fields(admin_client.get(path + "settings/").text).values
        ).status_code
        == 302
    )
    assert (
        "collected elsewhere" in admin_client.post(path + "invite", {"count": 1}, follow=True).text
    )


def test_the_command_takes_the_same_files_and_choices(tmp_path):
    (tmp_path / "t.tsv").write_text("x\ty\tz\tgold\nHi?\tA\tB\tC\nHo?\tD\tE\tF\n")
    columns = ["context=x", "systems=y", "reference=gold"]
    options = [part for column in columns for part in ("--column", column)]
    run("create", "pilot", tmp_path / "t.tsv", *options, "--original", "--rubric", "usr")
    assert replies() == [("original", "C"), ("original", "F"), ("y", "A"), ("y", "D")]
    assert Study.objects.get().criteria[0].key == "understandable"
    run("create", "old", CASES / "ratings-missing.csv", "--ratings")
    assert len(exported("old")) == 9


@pytest.mark.parametrize(
    ("signed", "size", "cause"),
    [(True, 2 * MAX_UPLOAD_BYTES, "at most 512 MiB"), (False, 3 * 1024**2, "too large")],
)
def test_too_large_a_request_is_refused_unread(admin_client, signed, size, cause):
    client = admin_client if signed else Client()
    response = client.generic("POST", "/uploads/", b"x", CONTENT_LENGTH=str(size))
    assert (response.status_code, cause in response.text) == (413, True)


def test_an_abandoned_upload_goes_after_a_day(admin_client):
    preview(admin_client, as_file(WIDE, "old.csv"))
    os.utime(staged()[0].parent, (time.time() - 90_000,) * 2)
    preview(admin_client, as_file(WIDE, "new.csv"))
    assert [path.name for path in staged()] == ["new.csv"]


def test_a_corpus_becomes_a_checkpoint_and_a_system_through_the_forms(
    admin_client, small_corpus, small_gpt2
):
    page = admin_client.post("/models/", {"files": [as_file("{}", "data.json")]})
    assert (page.status_code, Corpus.objects.count()) == (400, 0)
    admin_client.post("/models/", {"files": [as_file(small_corpus)]})
    form = Fields(admin_client.get("/models/train").text).values
    form |= {"name": "tiny", "epochs": 1, "hold_out": 2, "max_turns": 8}
    refused = admin_client.post("/models/train", form | {"base": str(small_gpt2)})
    assert ("should be a hub name" in refused.text, Job.objects.count()) == (True, 0)
    assert admin_client.post("/models/train", form).status_code == 302
    job = Job.objects.get(owner__username="admin")
    job.arguments["settings"]["base"] = str(small_gpt2)  # As the command line may.
    job.save()
    work()
    assert "tiny" in admin_client.get("/models/").text, Job.objects.get().log

    page = send(
        admin_client,
        preview(admin_client, as_file(small_corpus)),
        reading__count=3,
        reading__original="on",
    )
    send(admin_client, page, import_="", study__title="pilot")
    form = Fields(admin_client.get("/studies/pilot/systems/new").text).values | {"max_tokens": 5}
    assert admin_client.post("/studies/pilot/systems/new", form).status_code == 302
    assert "being added" in unescape(admin_client.post("/studies/pilot/systems/new", form).text)
    work()
    system = Study.objects.get().systems.get(name="tiny-greedy")
    assert (system.replies.count(), system.provenance["sha256"]) == (
        3,
        Checkpoint.objects.get().digest,
    )


def test_comparisons_from_elsewhere_are_recognised_and_reported(admin_client, tmp_path):
    rows = [f"{n},r{n % 3},a,b,{'left' if n % 4 else 'right'}" for n in range(12)]
    (tmp_path / "votes.csv").write_text("\n".join(["Item,Annotator,Left,Right,Better", *rows]))
    send(admin_client, preview(admin_client, as_file(tmp_path / "votes.csv")), import_="")
    reports = [run("report", "votes"), run("analyze", tmp_path / "votes.csv")]
    assert json.loads(reports[0])["criteria"] == json.loads(reports[1])["criteria"]
    assert admin_client.get("/studies/votes/items/").status_code == 200
