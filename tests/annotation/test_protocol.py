import pytest

from annotation.actions import annotators
from annotation.actions.studies import set_state
from annotation.models import Annotator, Page, Revision
from tests.annotation.conftest import Rater, exported, raters
from tests.inputs import SYSTEMS, answers_for, item_records


def test_opening_a_link_claims_nothing(create):
    create()
    (rater,) = raters(1)
    assert b"Overall Quality" in rater.call("GET", "").content
    assert rater.call("GET", "next").status_code == 405
    assert not Page.objects.exists()


def test_no_response_names_a_system_or_holds_anothers_answers(create):
    records = item_records(1)
    records[0]["context"][0]["delexicalised"] = "only for models"
    create(records, "--overlap", 2)
    first, second = raters(2)
    first.submit(first.next(), comment="my own remark")
    seen = second.call("GET", "").content.decode() + second.call("POST", "next").content.decode()
    assert [word for word in (*SYSTEMS, "my own remark", "only for models") if word in seen] == []
    page = second.next()
    assert [reply["key"] for reply in page["replies"]] == ["r1", "r2", "r3", "r4", "r5", "r6"]
    assert page["draft"]["answers"] == {}


def test_each_rating_reaches_the_system_that_wrote_the_reply(create):
    create(7)
    raters(1)[0].rate()
    rows = exported()
    assert len(rows) == 42
    assert {(row["system"], row["overall"]) for row in rows} == set(
        zip(SYSTEMS, (1, 2, 3, 4, 5, 5), strict=True)
    )


def test_a_reload_gives_the_same_page_order_and_merged_draft(create):
    create()
    (rater,) = raters(1)
    page = rater.next()
    for part in ({"r1": {"overall": 2}}, {"r1": {"relevance": 3}}, {"r1": {"overall": 4}}):
        assert rater.call("PUT", f"pages/{page['id']}/draft", {"answers": part}).status_code == 200
    again = rater.next()
    assert (again["id"], again["replies"]) == (page["id"], page["replies"])
    assert again["draft"]["answers"] == {"r1": {"overall": 4, "relevance": 3}}
    assert exported() == []


def test_a_repeated_submit_succeeds_and_changes_nothing(create):
    create()
    (rater,) = raters(1)
    page = rater.next()
    first = rater.submit(page, seconds=41.5)
    rows = exported()
    assert rater.submit(page, seconds=50).json() == first.json()
    assert first.json()["page"]["number"] == 2
    assert exported() == rows
    assert {row["seconds"] for row in rows} == {41.5}


def test_an_edit_keeps_the_old_answers_and_a_late_retry_cannot_undo_it(create):
    create()
    (rater,) = raters(1)
    page = rater.next()
    rater.submit(page, 1)
    assert rater.submit(page, 2).json()["revision"] == 1
    assert rater.submit(page, 2).status_code == rater.submit(page, 2, revision=3).status_code == 409
    assert rater.submit(page, 2, revision=2).status_code == 200
    assert rater.submit(page, 1).status_code == 200
    assert (
        rater.call(
            "PUT", f"pages/{page['id']}/draft", {"answers": {"r1": {"overall": 5}}}
        ).status_code
        == 409
    )
    assert [row["overall"] for row in exported()] == [2] * 6
    assert Revision.objects.get().answers == answers_for(page, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda body: body["answers"].pop("r2"), "Reply r2 has no rating for grammaticality"),
        (lambda body: body["answers"]["r1"].update(relevance=4), "from 1 to 3"),
        (lambda body: body["answers"]["r1"].update(overall=True), "whole number"),
        (lambda body: body["answers"]["r1"].update(overall="3"), "whole number"),
        (lambda body: body["answers"]["r1"].update(charm=1), "no criterion 'charm'"),
        (lambda body: body["answers"].update(r7={}), "no reply 'r7'"),
        (lambda body: body.update(answers=[]), "should map"),
        (lambda body: body.update(seconds=-1), "seconds"),
        (lambda body: body.update(seconds=float("nan")), "seconds"),
        (lambda body: body.update(revision=0), "revision"),
        (lambda body: body.update(comment="a\0"), "comment"),
        (lambda body: body.update(comment="\ud83d"), "JSON"),
    ],
)
def test_bad_answers_are_refused_with_their_cause(create, change, cause):
    create()
    (rater,) = raters(1)
    page = rater.next()
    body = {"answers": answers_for(page)}
    change(body)
    response = rater.call("POST", f"pages/{page['id']}", body)
    assert (response.status_code, exported()) == (400, [])
    assert cause in response.json()["error"]


def test_only_its_annotator_can_answer_a_page(create):
    create()
    owner, other = raters(2)
    page = owner.next()
    assert other.submit(page).status_code == other.submit({**page, "id": 10**30}).status_code == 404
    assert Rater("/a/wrong/").submit(page).status_code == 404
    annotators.revoke(Annotator.objects.get(pseudonym="annotator-01"))
    assert owner.submit(page).status_code == owner.call("GET", "").status_code == 404
    assert exported() == []


@pytest.mark.parametrize("state", ["paused", "closed"])
def test_a_stopped_study_gives_no_page_but_keeps_one_in_flight(create, state):
    study = create()
    (rater,) = raters(1)
    page = rater.next()
    set_state(study, state)
    assert rater.submit(page).json() == {"page": None, "reason": state}
    assert [row["status"] for row in exported()] == ["counted"] * 6
    assert rater.submit(page, 1, revision=2).status_code == (409 if state == "closed" else 200)


def test_identical_replies_are_shown_once_and_credited_to_both(create):
    (record,) = item_records(1)
    record["replies"]["fir"] = record["replies"]["alder"]
    create([record])
    (rater,) = raters(1)
    assert len(rater.next()["replies"]) == 5
    rater.rate()
    rows = {row["system"]: (row["reply"], row["position"], row["overall"]) for row in exported()}
    assert rows["alder"] == rows["fir"]
    assert (len(rows), len(set(rows.values()))) == (6, 5)


def test_the_cost_of_a_page_does_not_grow_with_the_study(create, django_assert_num_queries):
    for name, items in (("small", 3), ("large", 300)):
        create(items, name=name)
        (rater,) = raters(1, name)
        page = rater.next()
        with django_assert_num_queries(18):
            rater.submit(page)
