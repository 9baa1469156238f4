import io
import json
import logging
import re
import zipfile
from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from annotation.actions.accounts import setup_path
from annotation.models import Annotator, Page
from annotation.queries.annotators import standings
from rejoinder.logs import Text
from tests.annotation.conftest import exported, raters, run, work
from tests.inputs import item_records


def test_the_setup_link_makes_one_account_and_then_stops_working(client):
    path = setup_path()
    form = {"username": "first", "password1": "a long phrase", "password2": "a long phrase"}
    client.post("/setup/guess/", form)
    assert b"too short" in client.post(path, form | {"password1": "a", "password2": "a"}).content
    assert not User.objects.exists()
    assert b"No studies yet" in client.post(path, form, follow=True).content
    client.logout()
    client.post(path, form | {"username": "second"})
    assert (list(User.objects.values_list("username", "is_superuser")), setup_path()) == (
        [("first", True)],
        None,
    )


def test_a_researcher_invites_watches_pauses_and_excludes(create, admin_client):
    create(3, "--overlap", 2)
    page = admin_client.post("/studies/pilot/invite", {"count": 2}, follow=True)
    assert len(re.findall(r"http://testserver/a/[\w-]{32}/", page.text)) == 2
    refused = admin_client.post("/studies/pilot/invite", {"count": 0}, follow=True)
    assert ("count should be a whole" in refused.text, Annotator.objects.count()) == (True, 2)
    (rater,) = raters(1)
    rater.rate(2)
    assert "2 of 6 pages rated, by 1 annotator · 1 open" in admin_client.get("/").text
    admin_client.post("/studies/pilot/state", {"state": "paused"})
    assert rater.next() == "paused"
    admin_client.post("/studies/pilot/annotators/annotator-03", {"action": "exclude"})
    assert {row["status"] for row in exported()} == {"excluded"}


def test_the_report_comes_from_a_job_and_says_when_it_is_stale(create, admin_client):
    study = create(4)
    (rater,) = raters(1)
    rater.rate(3)
    for _ in range(2):
        assert "no worker is running for the" in admin_client.get("/studies/pilot/report/").text
    assert study.jobs.filter(kind="report").count() == 1
    work()
    assert "data-reload" in admin_client.get("/studies/pilot/report/freshness").text
    page = admin_client.get("/studies/pilot/report/").text
    for heading in (
        "up to date",
        "Mean ratings",
        "Spread over items",
        "Fleiss",
        "Correlation by reply",
        "Correlation by system",
        "Metrics against Overall",
    ):
        assert heading in page
    assert admin_client.get("/studies/pilot/report.json").json() == json.loads(
        run("report", "pilot")
    )
    assert (
        "report.tex"
        in zipfile.ZipFile(
            io.BytesIO(admin_client.get("/studies/pilot/report.zip").content)
        ).namelist()
    )
    assert admin_client.get("/studies/pilot/ratings.csv").getvalue() == run(
        "export", "pilot", "--format", "csv"
    )

    rater.rate()
    page = admin_client.get("/studies/pilot/report/").text
    assert ("has changed since" in page, "up to date" in page, "Mean ratings" in page) == (
        True,
        False,
        True,
    )
    work()
    assert admin_client.get("/studies/pilot/report.json").json()["counts"]["items"] == 4


def test_a_cancelled_report_waits_to_be_asked_for_again(create, admin_client):
    study = create()
    admin_client.get("/studies/pilot/report/")
    admin_client.post(f"/jobs/{study.jobs.get(kind='report').pk}/cancel")
    assert "was cancelled" in admin_client.get("/studies/pilot/report/").text
    assert (
        "no worker is running for the"
        in admin_client.post("/studies/pilot/report/refresh", follow=True).text
    )


def test_an_upload_of_scores_names_the_users_file_and_line(create, admin_client):
    create()

    def upload(text):
        file = SimpleUploadedFile("mine.csv", text.encode())
        return admin_client.post("/studies/pilot/scores", {"scores": file}, follow=True).text

    assert " mine.csv, line 3: `m` holds" in upload("item,system,m\ni0,fir,1\ni1,fir,high\n")
    assert "Added m." in upload("item,system,m\ni0,fir,1\n")
    assert (
        admin_client.get("/studies/pilot/scores.jsonl").getvalue()
        == b'{"item":"i0","system":"fir","m":1.0}\n'
    )


def test_the_planner_page_agrees_with_the_command(admin_client):
    (option,) = json.loads(
        run("plan", "--difference", 0.5, "--annotators", 20, "--format", "json")
    )["options"]
    assert (
        f"<td>20</td><td>{option['items']}</td>" in admin_client.get("/plan/?difference=0.5").text
    )
    refused = admin_client.get("/plan/?overlap=0")
    assert (refused.status_code, "greater than or equal to 1" in refused.text) == (400, True)


def test_list_pages_cost_the_same_with_one_row_or_many(create, admin_client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            tabs = [f"/studies/pilot/{tab}" for tab in ("", "annotators/", "items/", "settings/")]
            assert {admin_client.get(p).status_code for p in ("/", "/jobs/", *tabs)} == {200}
        return len(captured)

    create(3, "--overlap", 5)  # Work is left both times, so both estimate when it will end.
    raters(1)[0].rate()
    queries()  # The first visit asks for a report.
    few = queries()
    create(name="second")
    for rater in raters(3):
        rater.rate()
    assert queries() == few


def test_the_admin_shows_rows_without_tokens_and_cannot_change_them(create, admin_client):
    create()
    raters(1)[0].rate()
    work()
    token = Annotator.objects.get().token
    for model in admin.site._registry:
        if model._meta.app_label == "annotation":
            name = f"admin:annotation_{model._meta.model_name}"
            assert admin_client.get(reverse(f"{name}_changelist")).status_code == 200
            if row := model.objects.first():
                page = admin_client.get(reverse(f"{name}_change", args=[row.pk]))
                assert (page.status_code, token in page.text) == (200, False)
                for action in ("change", "delete"):
                    assert (
                        admin_client.post(reverse(f"{name}_{action}", args=[row.pk])).status_code
                        == 403
                    )
    assert admin_client.get(reverse("admin:auth_user_add")).status_code == 200


@pytest.mark.parametrize("kind", ["a", "join", "setup"])
def test_a_link_never_reaches_the_log(kind):
    record = logging.makeLogRecord(
        {"msg": "Internal Server Error: %s", "args": (f"/{kind}/{'x-_9' * 8}/next",)}
    )
    assert Text().format(record) == f"Internal Server Error: /{kind}/…/next"


def test_the_item_browser_finds_text_and_sets_ratings_beside_scores(create, admin_client):
    records = item_records(12)
    records[11]["context"] = "Où est la GARE?"
    create(records, "--overlap", 2)
    work()
    for rater, value in zip(raters(2), (2, 5), strict=True):
        rater.submit(rater.next(), value, comment=f"<b>odd {value}", flagged=value == 5)

    def found(query):
        page = admin_client.get(f"/studies/pilot/items/?{query}").text
        return re.findall(r"<h2><bdi>(\w+)", page), page

    queries = ("q=OÙ+EST", "q=for+7+%23", "q=odd+5", "only=flagged", "q=%25", "page=2")
    assert [found(q)[0] for q in queries] == [["i11"], ["i7"], ["i0"], ["i0"], [], ["i10", "i11"]]
    page = found("only=rated")[1]
    assert all(part in page for part in ("<td>3.5<small>", "METEOR", "&lt;b&gt;odd 2", "flagged"))


def test_the_overview_estimates_the_finish_from_the_latest_pages(create, admin_client):
    create(16)
    (rater,) = raters(1)
    for _ in range(4):
        rater.submit(rater.next(), seconds=50)
    Page.objects.update(opened_at=timezone.now() - timedelta(hours=1))
    part = admin_client.get("/studies/pilot/progress").text
    assert ("<strong>3 hours</strong>" in part, "about 10 minutes" in part) == (True, True)


def test_the_annotators_tab_shows_pace_and_quality(create, admin_client):
    create(3, "--overlap", 3)
    for number, rater in enumerate(raters(3)):
        for _ in range(3):
            rater.submit(rater.next(), 3 if number == 2 else None, seconds=10 * number + 7)
    admin_client.get("/studies/pilot/annotators/")
    work()
    rows = admin_client.get("/studies/pilot/annotators/").text.split('<th scope="row">')[1:]
    assert [re.findall(r"<td>([^<]*?)\s*</td>", row)[:4] for row in rows] == [
        ["3", "7", "1.00", "0%"],
        ["3", "17", "1.00", "0%"],
        ["3", "27", "–", "100%"],
    ]


def test_a_failed_job_shows_its_log_and_can_be_retried(create, admin_client, monkeypatch):
    study = create(config='metrics = ["bleu"]')
    job = study.jobs.get()
    with monkeypatch.context() as patch:
        patch.setattr("annotation.jobs.score.score_study", lambda *_: 1 / 0)
        for _ in range(4):
            work()
    page = admin_client.get(f"/jobs/{job.pk}/").text
    assert (page.count("ZeroDivisionError: division"), "attempt 3 started" in page) == (4, True)
    admin_client.post(f"/jobs/{job.pk}/retry")
    work()
    job.refresh_from_db()
    assert (job.state, job.error, job.log.rstrip()[-8:]) == ("done", "", "finished")
    assert "only a job that failed" in admin_client.post(f"/jobs/{job.pk}/retry", follow=True).text


def test_a_standing_has_the_median_of_an_odd_or_an_even_number_of_pages(create):
    create(4, "--overlap", 4)
    for rater, times in zip(raters(4), ([], [7], [90, 4, 6], [9, 1, 100, 4]), strict=True):
        for seconds in times:
            rater.submit(rater.next(), seconds=seconds)
    found = standings(Annotator.objects.order_by("pk"))
    expected = [(0, 0, None), (1, 7, 7), (3, 100, 6), (4, 114, 6.5)]
    assert [(s.pages, s.seconds, s.median_seconds) for s in found] == expected
