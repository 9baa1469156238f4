"""Who can reach what. A new address fails here until one of the rules covers it."""

import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import URLResolver, reverse

from annotation import urls
from annotation.actions.jobs import add_job, set_owner
from annotation.actions.tokens import make_token
from annotation.actions.uploads import stage
from annotation.models import Annotator, Page
from tests.annotation.conftest import raters, run, signed_in, work
from tests.inputs import item_records

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
BY_LINK = ("a/<slug:token>/", "join/<slug:token>/", "setup/<slug:token>/")
PUBLIC = ("sign-in/", "healthz")
OWNED = ("studies/<slug:name>", "jobs/<int:job_id>", "uploads/<slug:upload_id>")
# Any researcher may open these, and must find nothing there of another's.
SHARED = (
    *(
        "",
        "uploads/",
        "chats/new",
        "models/<int:checkpoint_id>/",
        "models/tables/<int:job_id>/",
        "models/",
        "models/train",
        "jobs/",
        "jobs/table",
        "plan/",
        "tokens/",
    ),
    *("sign-out/", "api/", "api/openapi.json", "api/uploads", "api/studies", "api/metrics"),
    *("models/self-chat", "models/target-guided", "models/extrinsic"),
    *("api/self-chats", "api/target-guided-chats", "api/extrinsic-evaluations"),
    *("api/jobs", "api/corpora", "api/checkpoints"),
)
SECRET = "Zebra"


def routes(patterns=urls.urlpatterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


def is_owned(route):
    return route.removeprefix("api/").startswith(OWNED)


@pytest.fixture
def address(create):
    """Fills a route in so that it names things of the owner's, which all mention the secret."""
    owner = User.objects.create(username="owner")
    records = [record | {"context": SECRET} for record in item_records(2)]
    study = create(records, "--owner", "owner", config=f'title = "{SECRET}"')
    raters(1)[0].rate(1)
    work()
    job = set_owner(add_job("train", SECRET, "gpu", {}), owner)
    upload = stage(owner, [SimpleUploadedFile("a.csv", f"prompt,a,b\n{SECRET},x,y".encode())])
    values = {
        "name": study.name,
        "job_id": job.pk,
        "upload_id": upload.id,
        "username": "owner",
        "pseudonym": "annotator-01",
        "table": "ratings",
        "kind": "csv",
        "action": "cancel",
        "page_id": Page.objects.earliest("pk").pk,
    }
    return lambda route, **more: (
        "/" + re.sub(r"<\w+:(\w+)>", lambda found: str((values | more).get(found[1], 1)), route)
    )


def with_token(username):
    client = signed_in(username)
    secret = make_token(User.objects.get(username=username), "test")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    return client


def test_every_address_has_a_rule():
    unruled = [
        r for r in routes() if not (r.startswith(BY_LINK) or r in PUBLIC + SHARED or is_owned(r))
    ]
    assert unruled == []


def test_neither_a_stranger_nor_an_annotator_reaches_a_researchers_address(address, create):
    create(name="other")
    token = raters(1, "other")[0].path.split("/")[2]
    private = [route for route in routes() if route in SHARED or is_owned(route)]
    assert len(private) > 60
    for client in (Client(), Client(headers={"Authorization": f"Bearer {token}"})):
        for route in private:
            for method in METHODS:
                response = client.generic(method, address(route))
                to_sign_in = response.get("Location", "").startswith("/sign-in/")
                assert response.status_code == 401 or to_sign_in, (method, route)


def test_a_link_reaches_only_its_own_pages(address, create):
    create(name="other")
    token, before = raters(1, "other")[0].path.split("/")[2], run("export", "pilot")
    for route in (route for route in routes() if route.startswith(BY_LINK)):
        for method in METHODS:
            guessed = Client().generic(method, address(route, token="guess"))
            assert guessed.status_code in (404, 405) or route.startswith("setup"), (method, route)
            response = Client().generic(
                method, address(route, token=token), '{"text": "a", "number": 1}'
            )
            assert SECRET not in response.text
            assert "page_id" not in route or response.status_code in (404, 405), (method, route)
    assert run("export", "pilot") == before


@pytest.mark.parametrize("superuser", [False, True])
def test_another_researcher_finds_nothing_of_a_study_and_changes_nothing(address, superuser):
    User.objects.create(username="other", is_superuser=superuser, is_staff=True)
    client, owner, before = (
        with_token("other"),
        with_token("owner"),
        run("dumpdata", "annotation.study", "annotation.annotator", "annotation.job"),
    )
    for route in filter(is_owned, routes()):
        for method in METHODS:
            body = '{"metrics": [], "places": 1, "spec": {"checkpoint": "c"}}'
            bodies = [
                "{}",
                *(f"{{{part}}}" for part in re.findall(r'"\w+": (?:\[\]|1|{.*?})', body)),
            ]
            statuses = {
                client.generic(method, address(route), b, "application/json").status_code
                for b in bodies
            }
            assert statuses - {400} in ({404}, {405}), (method, route, statuses)
    assert run("dumpdata", "annotation.study", "annotation.annotator", "annotation.job") == before
    for route in SHARED:
        for query in ("", "?study=pilot", "?pilot=pilot", "?archived"):
            assert SECRET not in client.get(address(route) + query).text, route
    for path in ("/", "/jobs/", "/api/studies", "/api/jobs", "/studies/pilot/items/"):
        assert SECRET in owner.get(path).text


def test_the_admin_hides_other_peoples_studies_even_from_a_superuser(address, admin_client):
    def visible():
        found = set()
        for model in admin.site._registry:
            if model._meta.app_label == "annotation" and (row := model.objects.first()):
                name = f"admin:annotation_{model._meta.model_name}"
                listed = admin_client.get(reverse(f"{name}_changelist")).context["cl"].result_count
                opened = admin_client.get(reverse(f"{name}_change", args=[row.pk])).status_code
                found.add((listed > 0, opened == 200))
        return found

    assert visible() == {(False, False)}
    signed_in("owner").post("/studies/pilot/share", {"username": "admin"})
    assert visible() == {(True, True)}


def test_a_colleague_can_run_a_shared_study_but_not_share_or_delete_it(address):
    owner, colleague = signed_in("owner"), signed_in("colleague")
    refused = owner.post("/studies/pilot/share", {"username": "nobody"}, follow=True)
    assert "no researcher has the username nobody" in refused.text
    owner.post("/studies/pilot/share", {"username": "colleague"})
    assert "shared by owner" in colleague.get("/").text
    colleague.post("/studies/pilot/invite", {"count": 1})
    assert Annotator.objects.count() == 2
    for action in ("share", "delete"):
        form = {"username": "colleague", "confirm": "pilot"}
        assert colleague.post(f"/studies/pilot/{action}", form).status_code == 403
    owner.post("/studies/pilot/share", {"username": "colleague", "remove": ""})
    assert colleague.get("/studies/pilot/").status_code == 404


def test_a_study_from_the_command_line_is_the_superusers_alone(create, admin_client):
    create()
    assert admin_client.get("/studies/pilot/").status_code == 200
    assert signed_in("other").get("/studies/pilot/").status_code == 404
