import io
import zipfile

import openpyxl
import pytest

from annotation.actions.demo import FOLDER, install_demo
from annotation.models import Page, Study
from corpora.errors import InputError
from corpora.items_file import read_items
from corpora.text import normalise
from tests.annotation.conftest import exported, run, work


def test_the_demo_has_28_labelled_contexts_and_six_candidates_with_provenance():
    demo, source = read_items(FOLDER / "items.jsonl"), read_items(FOLDER / "contexts.jsonl")
    assert [(i.context, i.references) for i in demo.items] == [
        (i.context, i.references) for i in source.items
    ]
    assert [(item.grounding["source"], len(item.replies)) for item in demo.items] == [
        ("model-written", 6)
    ] * 28
    assert all(text == normalise(text) for item in demo.items for text in item.replies.values())
    models = {name: s.provenance for name, s in demo.systems.items() if s.role == "model"}
    assert len(models) == 4
    for name, found in models.items():
        settings = found["training"]["settings"]
        assert (settings["base"], f"{settings['loss']}-{found['strategy']}") == ("distilgpt2", name)


def test_installing_the_demo_twice_changes_nothing():
    assert install_demo() == install_demo()
    assert sorted(Study.objects.values_list("name", "simulated")) == [
        ("demo", False),
        ("demo-simulated", True),
    ]
    assert (Page.objects.count(), exported("demo")) == (90, [])


def test_the_demo_never_hands_out_a_link_to_a_study_of_ones_own(create):
    create(name="demo")
    with pytest.raises(InputError, match="a study of your own"):
        install_demo()


def test_every_page_and_export_of_the_simulated_study_says_so(admin_client, tmp_path):
    install_demo()
    work()
    study = "/studies/demo-simulated/"
    link = Study.objects.get(simulated=True).annotators.first().path
    pages = [
        "/",
        link,
        study,
        f"{study}report/",
        f"{study}report.html",
        f"{study}report/beside?other=demo",
    ]
    for path in (*pages, "/plan/?pilot=demo-simulated"):
        assert "simulated ratings" in admin_client.get(path).text.lower(), path
    assert "simulated ratings" not in admin_client.get("/studies/demo/").text.lower()
    assert admin_client.get(f"{study}report.json").json()["simulated"] is True
    assert {row["simulated"] for row in exported("demo-simulated")} == {True}
    assert b",simulated" in admin_client.get(f"{study}scores.csv").getvalue()

    for sheet in openpyxl.load_workbook(
        io.BytesIO(admin_client.get(f"{study}report.xlsx").content)
    ):
        assert "simulated" in str(list(sheet.values)).lower(), sheet.title
    bundle = zipfile.ZipFile(io.BytesIO(admin_client.get(f"{study}report.zip").content))
    for name in bundle.namelist():
        if name != "report.tex" and not name.endswith(".pdf"):
            assert b"simulated" in bundle.read(name).lower(), name

    run("export", "demo-simulated", "-o", tmp_path / "renamed.csv")
    assert b"Simulated ratings." in run("analyze", tmp_path / "renamed.csv", "--format", "html")
