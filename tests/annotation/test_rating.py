"""Going back, tags, flags, skips, grounding, withdrawing and erasing."""

import json

from annotation.actions import annotators
from annotation.actions.reports import request_report, store_report
from annotation.models import Annotator, Page, Revision, StoredReport, Study
from tests.annotation.conftest import exported, raters, run, work
from tests.inputs import answers_for, item_records

TAGS = '[briefing]\ntags = ["Repeats", "Off topic", "Rude"]'


def test_going_back_reaches_each_own_submitted_page_with_its_answers(create):
    create(4, "--overlap", 2)
    rater, other = raters(2)
    assert rater.call("GET", "earlier").status_code == 404
    other.rate()
    first = rater.next()
    second = rater.submit(first, 2, comment="hm").json()["page"]
    third = rater.call("POST", f"pages/{second['id']}/skip", {}).json()["page"]
    back = rater.call("GET", f"earlier/{third['number']}").json()["page"]
    assert (back["id"], back["revision"], back["replies"]) == (first["id"], 1, first["replies"])
    assert (back["draft"]["answers"], back["draft"]["comment"]) == (answers_for(first, 2), "hm")
    assert rater.submit(back, 4, revision=2).json()["page"]["id"] == third["id"]
    assert [r["overall"] for r in exported() if r["annotator"] == "annotator-01"] == [4] * 6


def test_a_skipped_item_goes_to_someone_else_and_costs_no_quota(create):
    create(4, "--quota", 2)
    rater, other = raters(2)
    page = rater.next()
    body = {"comment": "Empty context", "flagged": True}
    after = [rater.call("POST", f"pages/{page['id']}/skip", body).json() for _ in range(2)]
    assert (after[0], after[0]["page"]["done"]) == (after[1], 0)
    assert (rater.rate(), other.rate()) == (2, 2)
    assert {r["annotator"] for r in exported() if r["item"] == "i0"} == {"annotator-02"}
    assert exported("pilot", "--table", "remarks") == [
        {"item": "i0", "annotator": "annotator-01", "status": "skipped", **body}
    ]


def test_a_page_skipped_in_one_tab_and_submitted_in_another_is_kept(create):
    create(2)
    (rater,) = raters(1)
    page = rater.next()
    rater.call("POST", f"pages/{page['id']}/skip", {})
    assert rater.submit(page).status_code == 200
    assert rater.call("POST", f"pages/{page['id']}/skip", {}).status_code == 409
    assert {(r["item"], r["status"]) for r in exported()} == {("i0", "counted")}
    assert Annotator.objects.get().pages_skipped == 0


def test_a_study_can_forbid_skipping(create):
    create(config="[briefing]\nskipping = false")
    (rater,) = raters(1)
    assert rater.call("POST", f"pages/{rater.next()['id']}/skip", {}).status_code == 400


def test_tags_are_counted_by_system_in_the_report_and_from_the_export(create, tmp_path):
    create(3, config=TAGS)
    (rater,) = raters(1)
    for tags in (["Rude", "Repeats"], ["Repeats"], []):
        page = rater.next()
        (key,) = (reply["key"] for reply in page["replies"] if reply["text"].endswith("#0"))
        answers = answers_for(page)
        answers[key]["tags"] = ["Made up"]
        assert rater.call("POST", f"pages/{page['id']}", {"answers": answers}).status_code == 400
        answers[key]["tags"] = tags
        for _ in range(2):
            assert (
                rater.call("POST", f"pages/{page['id']}", {"answers": answers}).status_code == 200
            )
    assert [r["tags"] for r in exported() if r["system"] == "alder"] == [
        "Repeats; Rude",
        "Repeats",
        "",
    ]
    faults = json.loads(run("report", "pilot"))["faults"]
    assert {tag: (by["alder"], by["fir"]["count"]) for tag, by in faults.items()} == {
        "Repeats": ({"count": 2, "n": 3}, 0),
        "Off topic": ({"count": 0, "n": 3}, 0),
        "Rude": ({"count": 1, "n": 3}, 0),
    }
    run("export", "pilot", "-o", tmp_path / "ratings.csv")
    again = run("analyze", tmp_path / "ratings.csv", "--config", tmp_path / "study.toml")
    assert json.loads(again)["faults"] == faults
    assert b"Fault tags" in run("report", "pilot", "--format", "html")


def test_grounding_is_shown_only_if_the_study_says_so_and_only_its_three_parts(create):
    records = item_records(1)
    records[0]["grounding"] = {
        "belief": {"hotel": {"stars": "4", "area": "east"}},
        "database": {"hotel": 1},
        "fact": "Parking is free.",
        "best": "alder",
    }
    create(records, name="plain")
    create(records, config="[briefing]\ngrounding = true")
    assert raters(1, "plain")[0].next()["grounding"] == []
    assert [part["text"] for part in raters(1)[0].next()["grounding"]] == [
        "hotel: area east, stars 4",
        "hotel: 1 match",
        "Parking is free.",
    ]


def test_any_scale_takes_its_points_and_no_others(create):
    create(1, config="[[criteria]]\nkey = 'q'\nlevels = {-50 = 'Bad', 50 = 'Good'}")
    (rater,) = raters(1)
    page = rater.next()
    for value, status in ((51, 400), (-17, 200)):
        body = {"answers": {reply["key"]: {"q": value} for reply in page["replies"]}}
        assert rater.call("POST", f"pages/{page['id']}", body).status_code == status
    assert json.loads(run("report", "pilot"))["criteria"]["q"]["systems"]["fir"]["value"] == -17


def test_withdrawing_takes_ratings_out_of_everything_until_the_person_returns(create, admin_client):
    study = create(2)
    rater, other = raters(2)
    rater.submit(rater.next(), comment="my remark")
    request_report(study)
    work()
    assert "Withdraw my ratings" in rater.call("GET", "withdraw").text
    assert (len(exported()), StoredReport.objects.count()) == (6, 1)
    assert "not taking part" in rater.post("withdraw").text
    for table in ("ratings", "remarks"):
        assert exported("pilot", "--table", table) == []
    assert [r["annotator"] for r in exported("pilot", "--table", "annotators")] == ["annotator-02"]
    assert "my remark" not in admin_client.get("/studies/pilot/items/").text
    annotators.reinstate(Annotator.objects.get(pseudonym="annotator-01"))
    assert (rater.next(), exported(), StoredReport.objects.count()) == ("withdrawn", [], 0)
    assert other.rate() == 2
    rater.post("withdraw", rejoin="")
    assert {r["status"] for r in exported() if r["annotator"] == "annotator-01"} == {"surplus"}


def test_erasing_leaves_nothing_of_a_person_and_reopens_their_items(create):
    create(2)
    (rater,) = raters(1)
    page = rater.next()
    rater.submit(page, comment="my own words")
    rater.submit(page, 1, revision=2)
    before = Study.objects.get()
    annotators.erase(Annotator.objects.get())
    store_report(before, "my own words", "")  # A job that began earlier ends now.
    assert (Page.objects.count(), Revision.objects.count()) == (0, 0)
    assert b"my own words" not in run("dumpdata")
    assert rater.call("POST", "next").status_code == 404
    assert raters(1)[0].rate() == 2
    assert {row["annotator"] for row in exported()} == {"annotator-02"}


def test_turns_of_one_dialogue_get_the_same_intervals_with_or_without_its_id(create):
    plain = [
        record | {"context": [f"A table for {n // 3} people?", *["When?", "Now."] * (n % 3)]}
        for n, record in enumerate(item_records(12, ("alder", "birch")))
    ]
    named = [record | {"dialogue": f"d{n // 3}"} for n, record in enumerate(plain)]
    reports = []
    for name, records in (("plain", plain), ("named", named)):
        create(records, name=name)
        (rater,) = raters(1, name)
        for n in range(12):
            rater.submit(rater.next(), 1 + n // 3)
        reports.append(json.loads(run("report", name)))
    assert [report["counts"]["dialogues"] for report in reports] == [4, 4]
    inferred, given = (report["criteria"]["overall"]["systems"] for report in reports)
    assert inferred == given
