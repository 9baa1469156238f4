"""Editing a study, and the steps of its life."""

import json
from collections import Counter
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from annotation.actions.configuring import configure
from annotation.models import Item, Job, Page, Reply, Score, Study
from annotation.queries.studies import config_of
from corpora.config import with_design
from corpora.errors import InputError
from tests.annotation.conftest import exported, raters, run, work
from tests.annotation.forms import Fields
from tests.annotation.test_entry import PRACTICE, PROLIFIC
from tests.inputs import item_records, write_lines

SETTINGS = "/studies/pilot/settings/"
EVERYTHING = (
    """
title = "Prøve <b>"
seed = 7
[design]
overlap = 2
quota = 3
common = 1
[exclude]
min_seconds = 2.5
[systems]
fir = "control"
[[criteria]]
key = "overall"
name = "Overall"
question = "Good?"
levels = {-1 = "No = never", 3 = "2. Yes"}
[briefing]
consent = "  Indented\\n\\nand two paragraphs\\n"
guidelines = "# Care"
completion = "Bye"
language = "pt-br"
grounding = true
skipping = false
tags = ["A", "B, C"]
attention_every = 4
pass_mark = 0.5
questions = [{question = "Age?", choices = ["18", "19"]}, {question = "Why?"}]
"""
    + PRACTICE.replace('["Any cheap hotels?"]', '["Two\\nlines", "One"]')
    + PROLIFIC
)


def save(client, **changes):
    changed = {name.replace("__", "-"): value for name, value in changes.items()}
    return client.post(SETTINGS, Fields(client.get(SETTINGS).text).values | changed)


def current():
    return config_of(Study.objects.get(name="pilot"))


def test_every_setting_survives_the_form_and_the_file(create, admin_client):
    create(config=EVERYTHING)
    before, text = current(), admin_client.get("/studies/pilot/study.toml").content
    assert (save(admin_client).status_code, current()) == (302, before)
    other = create(name="other")
    admin_client.post(
        "/studies/other/settings/file", {"config": SimpleUploadedFile("s.toml", text)}
    )
    assert config_of(Study.objects.get(pk=other.pk)) == before
    assert other.slots.filter(filled=False).count() == 4


def test_the_rubric_is_edited_from_a_preset(create, admin_client):
    create()
    save(admin_client, preset="usr")
    assert [(c.low, c.high) for c in current().criteria] == [(0, 1), *[(1, 3)] * 3, (0, 1), (1, 5)]
    assert current().briefing.grounding
    save(admin_client, preset="pilot")
    new = {"criteria__5__name": "Kind words", "criteria__5__levels": "−1: Rude\r\n\r\n1. Warm"}
    save(admin_client, criteria__TOTAL_FORMS=7, criteria__0__DELETE="on", **new)
    assert {c.key: (c.low, c.high) for c in current().criteria} == {
        "informativeness": (1, 3),
        "relevance": (0, 1),
        "consistency": (0, 1),
        "overall": (1, 5),
        "kind_words": (-1, 1),
    }
    assert "Kind words" in raters(1)[0].call("GET", "").text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"criteria__1__levels": "good\nbad"}, "should look like"),
        ({"criteria__1__levels": "1 = only"}, "2 to 101 points"),
        ({"criteria__1__key": "overall"}, "same key"),
        ({"design__overlap": "0"}, 'id_design-overlap_error">Should be greater'),
        ({"design__common": "9"}, "there are only 3"),
        ({"prolific__study_id": "5f1e"}, 'id_prolific-completed_error">This is needed'),
        ({"briefing__pass_mark": "0.5"}, "needs practice items"),
    ],
)
def test_a_bad_setting_is_named_and_what_was_typed_stays(create, admin_client, changes, cause):
    create()
    before = current()
    response = save(admin_client, briefing__guidelines="My long text", **changes)
    assert (response.status_code, current()) == (400, before)
    assert cause in response.text
    assert "My long text" in response.text


@pytest.mark.parametrize(
    "change",
    [
        "seed = 1",
        "design.common = 1",
        "design.overlap = 1",
        "briefing.tags = ['x']",
        "briefing.grounding = true",
        "criteria = [{key = 'k', levels = {0 = 'a', 1 = 'b'}}]",
    ],
)
def test_what_ratings_mean_is_frozen_once_a_page_is_open(create, admin_client, change):
    create(3, "--overlap", 2)
    raters(1)[0].next()
    before = current()
    text = change + ("" if "overlap" in change else "\ndesign.overlap = 2")
    file = SimpleUploadedFile("study.toml", text.encode())
    response = admin_client.post(SETTINGS + "file", {"config": file}, follow=True)
    assert ("rating has begun" in response.text, current()) == (True, before)
    assert save(admin_client, briefing__guidelines="New").status_code == 302
    assert current().briefing.guidelines == "New"


def test_a_page_drawn_before_the_rubric_changed_can_tell(create, admin_client):
    create()
    (rater,) = raters(1)
    drawn = rater.call("GET", "").text
    save(admin_client, preset="pilot")
    layout = f'data-layout="{rater.next()["layout"]}"'
    assert (layout in drawn, layout in rater.call("GET", "").text) == (False, True)


@pytest.mark.parametrize("seed", range(6))
def test_overlap_stays_exact_through_changes_of_design_and_new_items(create, tmp_path, seed):
    rng, items, overlap = Random(seed), 4, 1
    study = create(items, *rng.choice([(), ("--quota", 3)]))
    people = raters(6)
    for _ in range(12):
        step = rng.random()
        if step < 0.2:
            items += 2
            run("extend", "pilot", write_lines(tmp_path / "more.jsonl", item_records(items)))
        elif step < 0.4:
            overlap = min(overlap + 1, 3)
            design = {"overlap": overlap, "quota": rng.choice([None, 2, 5])}
            configure(study, with_design(current(), design))
        else:
            rng.choice(people).rate(rng.randint(0, 2))
    configure(study, with_design(current(), {"quota": None}))
    for rater in people:
        rater.rate()
    pages = Counter(row["item"] for row in exported() if row["system"] == "fir")
    assert pages == {f"i{n}": overlap for n in range(items)}


def test_someone_who_finished_can_go_on_with_added_items_which_are_scored_too(create, tmp_path):
    study = create(2, config='[systems]\nhuman = "reference"\nother = "control"')
    work()
    (rater,) = raters(1)
    assert sum(rater.submit(rater.next(), 3).status_code == 200 for _ in range(2)) == 2
    assert rater.next() == "done"
    run("extend", "pilot", write_lines(tmp_path / "more.jsonl", item_records(3)))
    assert rater.submit(rater.next(), 3).json()["reason"] == "done"
    assert Reply.objects.filter(item__name="i2").count() == 8
    work()
    assert set(Score.objects.filter(system__study=study, reply=None).values_list("n")) == {(3,)}


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([item_records(4)[3], item_records(3)[2] | {"id": "i0"}], "another item with the id i0"),
        (item_records(4, ["alder", "brich"])[3:], "no system brich"),
    ],
)
def test_items_that_do_not_fit_add_nothing(create, tmp_path, records, cause):
    create(2)
    with pytest.raises(CommandError, match=cause):
        run("extend", "pilot", write_lines(tmp_path / "more.jsonl", records))
    assert (Item.objects.count(), Study.objects.get().item_count) == (2, 2)


def test_a_reference_can_be_added_later_but_not_a_model_without_replies(create):
    study = create(2)
    configure(study, current().model_copy(update={"systems": {"human": "reference"}}))
    assert len(raters(1)[0].next()["replies"]) == 7
    with pytest.raises(InputError, match="has no replies"):
        configure(study, current().model_copy(update={"systems": {"oak": "model"}, "title": "x"}))
    assert current().title == "pilot"


def test_a_clone_is_a_draft_with_the_same_items_and_no_people_or_codes(create, admin_client):
    study = create(2, config='[systems]\nfir = "control"\n' + PROLIFIC)
    raters(1)[0].rate()
    assert admin_client.post("/studies/pilot/clone").url == "/studies/pilot-copy/settings/"
    copy = Study.objects.get(name="pilot-copy")
    assert (copy.state, copy.annotators.count(), copy.briefing.prolific) == ("draft", 0, None)
    assert config_of(copy).systems == config_of(study).systems
    items = [admin_client.get(f"/studies/{s.name}/items.jsonl").getvalue() for s in (study, copy)]
    assert (items[0], raters(1, "pilot-copy")[0].next()) == (items[1], "paused")


def test_an_archived_study_is_closed_and_whole(create, admin_client):
    create()
    (rater,) = raters(1)
    rater.rate(1)
    admin_client.post("/studies/pilot/archive")
    listed = ["/studies/pilot/" in admin_client.get(path).text for path in ("/", "/?archived")]
    assert (listed, rater.next(), len(exported())) == ([False, True], "closed", 6)


def test_deleting_needs_the_name_and_spares_other_studies(create, admin_client):
    for name in ("pilot", "other"):
        create(name=name)
        raters(1, name)[0].rate()
    work()
    admin_client.post("/studies/pilot/delete", {"confirm": "yes"})
    assert Page.objects.count() == 6
    kept = json.loads(run("report", "other"))
    admin_client.post("/studies/pilot/delete", {"confirm": "pilot"})
    assert (Page.objects.count(), Reply.objects.count()) == (3, 18)
    assert (
        Job.objects.exclude(study__name="other").count(),
        json.loads(run("report", "other")),
    ) == (0, kept)


def test_the_preview_is_the_real_page_and_stores_nothing(create, admin_client):
    create(2, config='[briefing]\nconsent = "Agree?"\n' + PRACTICE)
    preview = "/studies/pilot/preview/"
    assert "Agree?" in admin_client.get(preview).text
    (rater,) = raters(1)
    real, shown = rater.post(step="consent").text, admin_client.get(preview + "?consent").text
    assert real.partition("<section")[2] == shown.partition("<section")[2]
    assert admin_client.post(preview + "next").json()["page"] == rater.next()
    assert len(admin_client.post(preview + "pages/1").json()["page"]["replies"]) == 6
    assert admin_client.post(preview + "pages/2").json()["reason"] == "done"
    assert not Page.objects.exists()


def test_an_import_is_unseen_until_whole_and_leaves_nothing_if_it_fails(
    create, admin_client, monkeypatch
):
    seen = []

    def fail(study):
        seen.append((Item.objects.count(), admin_client.get("/studies/pilot/").status_code))
        raise InputError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("annotation.actions.creating.deal_afresh", fail)
        with pytest.raises(CommandError, match="disk is full"):
            create(1200)
    assert (seen, Study.objects.count(), Reply.objects.count()) == ([(1200, 404)], 0, 0)
    Study.objects.filter(pk=create(2).pk).update(storing=True)  # As a killed import leaves it.
    assert (create(3).item_count, Item.objects.count()) == (3, 3)
