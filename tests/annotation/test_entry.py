"""Joining, consent, questions, practice and Prolific."""

import io
import re
import zipfile

import pytest
from django.test import Client
from django.utils import translation

from annotation.actions import annotators
from annotation.actions.studies import set_state
from annotation.models import Annotator, Page
from tests.annotation.conftest import Rater, exported, raters, run
from tests.inputs import CRITERIA, answers_for

PRACTICE = """
[[briefing.practice]]
context = ["Any cheap hotels?"]
reply = "The train leaves at nine."
criterion = "Overall"
low = 1
high = 2
feedback = "It is about trains."
"""
PROLIFIC = """
[briefing.prolific]
study_id = "5f1e"
completed = "DONE1"
returned = "BACK1"
inattentive = "LOOK1"
"""
EXIT = "https://app.prolific.com/submissions/complete?cc="


def open_path(places=5):
    link = run("invite", "pilot", "--open", "--count", places).decode().strip()
    return link[link.index("/join/") :]


def from_prolific(path, participant="a1b2"):
    for name, value in {"PROLIFIC_PID": participant, "STUDY_ID": "5f1e", "SESSION_ID": "s"}.items():
        path = path.replace(f"{{{{%{name}%}}}}", value)
    return path


def participant(name="a1b2"):
    return Rater(Client().post(from_prolific(open_path(), name)).url)


def rate_all(rater, page, value):
    answers = {
        reply["key"]: dict.fromkeys(CRITERIA, 1) | {"overall": value} for reply in page["replies"]
    }
    return rater.call("POST", f"pages/{page['id']}", {"answers": answers})


def test_a_class_joins_through_one_link_until_its_places_are_taken(create):
    create(4, "--common", 4)
    path = open_path(92)
    assert ("Join the study" in Client().get(path).text, Annotator.objects.count()) == (True, 0)
    links = {Client().post(path).url for _ in range(92)}
    assert (len(links), Client().post(path).status_code) == (92, 409)
    assert Rater(links.pop()).rate() == 4


def test_the_open_link_offers_the_way_back_and_can_be_ended(create):
    study = create()
    path, browser = open_path(), Client()
    own = browser.post(path).url
    assert f'href="{own}"' in browser.get(path).text
    assert browser.post(path).url != own  # The next person at a shared computer.
    set_state(study, "paused")
    assert ("not taking" in browser.post(path).text, Annotator.objects.count()) == (True, 2)
    annotators.set_open_link(study, 0)
    assert (browser.get(path).status_code, browser.get(own).status_code) == (404, 200)


def test_nobody_rates_before_consent_guidelines_and_questions(create):
    create(
        config="""
        [briefing]
        consent = "We **store** ratings."
        guidelines = "Be <script>alert(1)</script> [fair](javascript:alert(1)) ![x](//t.example/i)"
        [[briefing.questions]]
        question = "First language?"
        [[briefing.questions]]
        question = "Rated before?"
        choices = ["Yes", "No"]
        """
    )
    (rater,) = raters(1)
    assert "We <strong>store</strong>" in rater.call("GET", "").text
    assert "I agree" in rater.post(step="questions").text
    assert (rater.next(), Page.objects.count()) == ("entry", 0)
    guidelines = rater.post(step="consent").text
    assert "Be &lt;script&gt;" in guidelines
    assert not re.search(r'<script>|href="javascript|<img', guidelines)
    assert "First language?" in rater.post(step="guidelines").text
    assert "valid choice" in rater.post(step="questions", q1="Maybe").text
    assert rater.next() == "entry"
    rater.post(step="questions", q0="=Català", q1="")
    assert rater.rate() == 3
    (row,) = exported("pilot", "--table", "annotators")
    assert (row["Q: First language?"], row["Q: Rated before?"], row["pages"]) == ("=Català", "", 3)
    assert (bool(row["consented_at"]), Annotator.objects.get().consent) == (
        True,
        "We **store** ratings.",
    )


def test_practice_gives_feedback_only_after_the_answer_and_is_never_exported(create):
    create(1, config=PRACTICE)
    (rater,) = raters(1)
    first = rater.call("POST", "next")
    assert "about trains" not in first.text
    page = first.json()["page"]
    assert rate_all(rater, page | {"id": "practice-2-1"}, 1).status_code == 404
    answer = rate_all(rater, page, 5).json()
    (mark,) = answer["feedback"]["r1"]
    assert (mark["right"], mark["feedback"], answer["page"]["number"]) == (
        False,
        "It is about trains.",
        1,
    )
    assert rate_all(rater, page, 1).status_code == 200  # A repeat cannot improve the mark.
    assert (exported(), exported("pilot", "--table", "annotators")[0]["practice"]) == ([], 0)


@pytest.mark.parametrize(("second", "passes"), [(2, True), (3, False)])
def test_a_failed_comprehension_check_gets_a_second_try_and_then_the_return_code(
    create, second, passes
):
    create(config="[briefing]\npass_mark = 1.0\n" + PRACTICE + PROLIFIC)
    rater = participant()
    again = rate_all(rater, rater.next(), 5).json()["page"]
    assert (again["attempt"], Page.objects.count()) == (2, 0)
    answer = rate_all(rater, again, second).json()
    assert Page.objects.count() == passes
    if not passes:
        assert (answer["reason"], answer["exit"]) == ("not_passed", EXIT + "BACK1")


def test_a_participant_who_opens_the_link_again_resumes(create):
    create(config=PROLIFIC)
    rater = participant()
    page = rater.next()
    path = from_prolific(open_path())
    assert Client().get(path).url == Client().post(path).url == rater.path
    assert (rater.next()["id"], Annotator.objects.count()) == (page["id"], 1)


@pytest.mark.parametrize(
    ("config", "query", "cause"),
    [
        (PROLIFIC, "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID=5f1e", "Prolific ID is missing"),
        (PROLIFIC, "", "Prolific ID is missing"),
        (PROLIFIC, "?PROLIFIC_PID=a1b2&STUDY_ID=other", "another Prolific study"),
        ("seed = 0", "?PROLIFIC_PID=a1b2&STUDY_ID=5f1e", "not set up for Prolific"),
    ],
)
def test_a_wrong_prolific_link_takes_no_place_and_says_why(create, config, query, cause):
    create(config=config)
    path = open_path().partition("?")[0] + query
    assert all(cause in response.text for response in (Client().get(path), Client().post(path)))
    assert not Annotator.objects.exists()


def test_no_code_reaches_the_browser_before_the_end(create):
    create(1, config=PROLIFIC)
    rater = participant()
    seen = rater.call("GET", "").text + rater.call("POST", "next").text
    assert not re.search(
        "DONE1|BACK1|LOOK1", seen + rater.call("GET", "withdraw").text.replace("BACK1", "")
    )
    assert rater.submit(rater.next()).json()["exit"] == EXIT + "DONE1"
    assert participant("late").call("POST", "next").json()["exit"] == EXIT + "BACK1"


def test_rating_the_control_highly_is_no_ground_to_withhold_pay(create):
    create(2, config='[systems]\nfir = "control"\n' + PROLIFIC)
    rater = participant()
    rater.rate(1)
    assert {row["overall"] for row in exported() if row["role"] == "control"} == {5}
    annotators.exclude(Annotator.objects.get())
    assert rater.call("POST", "next").json()["exit"] == EXIT + "DONE1"


@pytest.mark.parametrize(("failures", "code"), [(0, "DONE1"), (1, "DONE1"), (2, "LOOK1")])
def test_only_two_failed_instructions_change_the_code(create, failures, code):
    create(6, config="[briefing]\nattention_every = 2\n" + PROLIFIC)
    rater, asked = participant(), []
    while isinstance(page := rater.next(), dict):
        checks = [reply for reply in page["replies"] if "attention check" in reply["text"]]
        answers = answers_for(page | {"replies": [r for r in page["replies"] if r not in checks]})
        for check in checks:
            asked.append("highest" in check["text"])
            top = asked[-1] != (len(asked) <= failures)
            answers[check["key"]] = {
                c: (5 if c == "overall" else 3) if top else 1 for c in CRITERIA
            }
        assert rater.call("POST", f"pages/{page['id']}", {"answers": answers}).status_code == 200
    assert (len(asked), asked[0] != asked[1]) == (3, True)
    assert rater.call("POST", "next").json()["exit"] == EXIT + code
    rows = exported()
    assert (len(rows), sum(row["attention"] == "failed" for row in rows)) == (36, 6 * failures)
    assert all(row["overall"] == min(int(row["text"][-1]) + 1, 5) for row in rows)


def test_no_export_holds_a_token_an_id_or_a_code_unless_asked(create, admin_client):
    study = create(2, config=PROLIFIC)
    rater = participant("secretpid")
    rater.client.defaults["REMOTE_ADDR"] = "203.0.113.9"
    rater.rate()
    study.refresh_from_db()
    secrets = [Annotator.objects.get().token, study.token, "secretpid", "DONE1"]
    bundle = zipfile.ZipFile(io.BytesIO(run("report", "pilot", "--format", "zip")))
    files = [bundle.read(name) for name in bundle.namelist()]
    files += [run("export", "pilot", "--table", t) for t in ("ratings", "remarks", "annotators")]
    files.append(admin_client.get("/studies/pilot/items.jsonl").getvalue())
    assert [secret for secret in secrets if any(secret.encode() in file for file in files)] == []
    (row,) = exported("pilot", "--table", "annotators", "--identities")
    assert (row["prolific_id"], secrets[0] in row["link"]) == ("secretpid", True)
    assert b"203.0.113.9" not in run("dumpdata")


def test_every_word_on_the_annotators_pages_is_marked_for_translation(create, monkeypatch):
    create(
        config="""
        title = "0"
        [[criteria]]
        key = "k"
        name = "1"
        levels = {0 = "2", 1 = "3"}
        [briefing]
        language = "ar"
        consent = "4"
        tags = ["5"]
        questions = [{question = "6", choices = ["7"]}]
        """
    )
    monkeypatch.setattr(translation._trans, "gettext", lambda text: f"⟦{text}⟧", raising=False)
    (rater,) = raters(1)
    pages = [Client().get(open_path()), rater.call("GET", "")]
    pages += [rater.post(step=step) for step in ("consent", "guidelines", "questions")]
    pages += [rater.call("GET", "withdraw"), rater.post("withdraw")]
    for page in pages:
        assert '<html lang="ar" dir="rtl">' in page.text
        body = re.sub(r"(?s)⟦.*?⟧", "", page.text.partition("<body>")[2])
        spoken = re.findall(r'(?:aria-label|placeholder|title)="([^"]*)"', body)
        assert re.findall(r"[A-Za-z]+", re.sub(r"<[^>]*>", " ", body) + " ".join(spoken)) == []


def test_prolifics_replacement_gets_the_place_of_someone_who_returned(create):
    create(config=PROLIFIC)
    path = open_path(1)
    first = Rater(Client().post(from_prolific(path, "first")).url)
    assert Client().post(from_prolific(path, "second")).status_code == 409
    first.post("withdraw")
    assert Client().post(from_prolific(path, "second")).status_code == 302
