import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from annotation.models import ApiToken, Job, Study
from tests.annotation.conftest import Rater, run, signed_in, work
from tests.inputs import CASES, item_records


class Api:
    def __init__(self, secret):
        self.client = Client(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"}
        )

    def __call__(self, method, path, body=None, status=200):
        response = self.client.generic(
            method, f"/api/{path}", json.dumps(body or {}), "application/json"
        )
        assert response.status_code == status, response.getvalue()
        return (
            response.json()
            if response.get("Content-Type") == "application/json"
            else response.getvalue()
        )

    def upload(self, path, name, content, status=201):
        response = self.client.post(f"/api/{path}", {"files": SimpleUploadedFile(name, content)})
        assert response.status_code == status, response.text
        return response.json()


@pytest.fixture
def api():
    User.objects.create(username="me")
    api = Api(run("token", "me").decode().strip())
    api("POST", "studies", {"name": "pilot", "items": item_records(3)}, 201)
    return api


def test_a_token_is_shown_once_stored_as_a_hash_and_revocable():
    client = signed_in("me")
    (secret,) = re.findall(r"rj_[\w-]+", client.post("/tokens/", {"name": "laptop"}).text)
    assert secret not in client.get("/tokens/").text + run("dumpdata").decode()
    assert Api(secret)("GET", "studies")["count"] == 0
    assert client.get("/api/studies").status_code == 401  # A session is not enough.
    signed_in("other").post("/tokens/", {"revoke": ApiToken.objects.get().pk})
    Api(secret)("GET", "studies")
    client.post("/tokens/", {"revoke": ApiToken.objects.get().pk})
    assert Api(secret)("GET", "studies", status=401) == {
        "error": "The token is unknown or revoked."
    }


def test_a_deactivated_researchers_token_stops_working(api):
    User.objects.update(is_active=False)
    api("GET", "studies", status=401)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "nowhere", None, 404, "no such address"),
        ("GET", "studies/other", None, 404, "No Study"),
        ("PUT", "studies", None, 405, "not allowed"),
        ("GET", "studies?limit=0", None, 400, "`limit`"),
        ("POST", "studies", {"name": "pilot", "items": item_records(1)}, 400, "already exists"),
        ("POST", "studies", {"items": [*item_records(1), {"id": "x"}]}, 400, "items.jsonl, line 2"),
        ("POST", "studies", {"upload": "gone"}, 404, "no such upload"),
        ("POST", "studies", {"name": "a\0"}, 400, "NUL"),
        ("POST", "studies", {"name": "x" * 3_000_000}, 413, "as an upload"),
        ("PUT", "studies/pilot/config", {"design": {"overlap": 0}}, 400, "`design.overlap`"),
        ("DELETE", "studies/pilot", None, 400, "give its name"),
        ("GET", "studies/pilot/exports/ratings.pdf", None, 404, "no export"),
        ("POST", "studies/pilot/metrics", {"metrics": ["blue"]}, 400, "blue"),
        ("POST", "studies/pilot/systems", {"spec": {"model": "/etc"}}, 400, "hub name"),
        ("POST", "checkpoints", {"name": "c", "corpus": "/etc"}, 400, "no corpus named"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_error_has_one_form_and_names_its_cause(api, method, path, body, status, cause):
    ((key, message),) = api(method, path, body, status).items()
    assert (key, cause in message, Study.objects.count()) == ("error", True, 1), message


def test_lists_come_in_pages(api):
    first = api("GET", "studies/pilot/items?limit=2")
    second = api("GET", first["next"].partition("/api/")[2])
    assert [item["id"] for page in (first, second) for item in page["results"]] == [
        "i0",
        "i1",
        "i2",
    ]
    assert (first["count"], second["next"]) == (3, None)


def test_lists_cost_the_same_with_one_row_or_many(api, django_assert_num_queries):
    pinned = {"studies": 7, "jobs": 3, "studies/pilot/annotators": 6, "studies/pilot/items": 9}
    for more in range(2):
        for link in api("POST", "studies/pilot/annotators", {"count": 1}, 201)["links"].values():
            Rater(link).rate(1)
        for path, queries in pinned.items():
            with django_assert_num_queries(queries):
                api("GET", path)
        api("POST", "studies", {"name": f"more{more}", "items": item_records(2)}, 201)


def test_an_upload_is_described_previewed_and_imported(api):
    staged = api.upload("uploads", "r.csv", b"q;one;two\nHi?;A;B\n")
    assert staged["description"]["columns"] == ["q", "one", "two"]
    reading = {"reading": {"columns": {"context": "q", "systems": ["two"]}}}
    assert api("POST", f"uploads/{staged['id']}/preview", reading)["systems"] == ["two"]
    made = api("POST", "studies", {"upload": staged["id"], "rubric": "usr", **reading}, 201)
    assert (made["items"], made["owner"]) == (1, "me")
    assert len(api("GET", f"studies/{made['name']}/config")["criteria"]) == 6
    old = api.upload("uploads", "old.csv", (CASES / "ratings-missing.csv").read_bytes())
    assert api("POST", "studies", {"upload": old["id"], "kind": "ratings"}, 201)["imported"]


def test_annotators_are_invited_excluded_and_erased(api):
    links = api("POST", "studies/pilot/annotators", {"count": 2}, 201)["links"]
    Rater(links["annotator-01"]).rate()
    assert "/a/" not in json.dumps(api("GET", "studies/pilot/annotators"))
    listed = api("GET", "studies/pilot/annotators?identities=true")["results"]
    assert [(one["link"], one["pages"]) for one in listed] == list(
        zip(links.values(), (3, 0), strict=True)
    )
    for excluded, counted in ((True, 0), (False, 3)):
        api("PATCH", "studies/pilot/annotators/annotator-01", {"excluded": excluded})
        assert api("GET", "studies/pilot")["progress"]["counted"] == counted
    assert api("GET", "studies/pilot/exports/ratings.csv") == run(
        "export", "pilot", "--format", "csv"
    )
    api("DELETE", "studies/pilot/annotators/annotator-01", status=204)
    assert api("GET", "studies/pilot/items?only=rated")["count"] == 0
    assert "/join/" in api("PUT", "studies/pilot/open-link", {"places": 92})["link"]


def test_a_study_is_configured_extended_shared_cloned_and_deleted(api):
    config = api("GET", "studies/pilot/config") | {"title": "New"}
    assert api("PUT", "studies/pilot/config", config) == config
    assert api("POST", "studies/pilot/items", {"items": item_records(5)}) == {"added": 2}
    User.objects.create(username="you")
    api("PUT", "studies/pilot/researchers/you", status=204)
    archived = api("PATCH", "studies/pilot", {"archived": True})
    assert (archived["state"], archived["shared_with"]) == ("closed", ["you"])
    assert api("POST", "studies/pilot/clone", {"name": "again"}, 201)["items"] == 5
    api("DELETE", "studies/pilot?confirm=pilot", status=204)
    assert [study["name"] for study in api("GET", "studies")["results"]] == ["again"]


def test_the_report_is_given_only_when_it_is_up_to_date(api):
    rater = Rater(*api("POST", "studies/pilot/annotators", status=201)["links"].values())
    rater.rate(2)
    assert api("GET", "studies/pilot/report", status=202)["title"].startswith("Score")
    work()
    job = api("GET", "studies/pilot/report", status=202)
    assert api("POST", f"jobs/{job['id']}/cancel")["state"] == "cancelled"
    assert api("POST", f"jobs/{job['id']}/retry")["state"] == "queued"
    work()
    assert api("GET", "studies/pilot/report") == json.loads(run("report", "pilot"))
    assert api("GET", "studies/pilot/report?format=zip").startswith(b"PK")
    assert "finished" in api("GET", f"jobs/{job['id']}")["log"]
    api.upload("studies/pilot/scores", "mine.csv", b"item,system,m\ni0,fir,1\n", 200)
    api("GET", "studies/pilot/report", status=202)


def test_a_corpus_is_registered_and_training_is_queued(api, small_corpus):
    corpus = api.upload("corpora", "woz.zip", small_corpus.read_bytes())
    assert api("GET", "corpora")["results"] == [corpus]
    job = api("POST", "checkpoints", {"name": "c", "corpus": corpus["name"]}, 202)
    assert Job.objects.get(pk=job["id"]).owner.username == "me"


def test_the_reference_page_has_every_operation_and_loads_nothing_from_elsewhere(api, capsys):
    paths, page = api("GET", "openapi.json")["paths"], signed_in("me").get("/api/").text
    assert page.count("<summary>") == sum(map(len, paths.values())) > 30
    assert not re.search(r'(src|href)="(https?:)?//', page)
    assert capsys.readouterr().err == ""  # The generator's warnings.
