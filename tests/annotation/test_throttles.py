from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.utils import timezone

from annotation.actions.annotators import set_open_link
from annotation.models import Allowance, Annotator
from tests.annotation.conftest import Rater, run

ADDRESS = "192.0.2.77"  # Everyone here is behind the same one.
RIGHT = "a long test phrase"


def visitor():
    return Client(REMOTE_ADDR=ADDRESS, HTTP_X_FORWARDED_FOR=ADDRESS)


def sign_in(username, password, client=None, path="/sign-in/"):
    return (client or visitor()).post(path, {"username": username, "password": password})


def let_pass(**time):
    Allowance.objects.update(whole_at=F("whole_at") - timedelta(**time))


@pytest.fixture(autouse=True)
def _researchers():
    for name in ("first", "second"):
        User.objects.create_superuser(name, password=RIGHT)


@pytest.mark.parametrize("path", ["/sign-in/", "/admin/login/"])
def test_guessing_stops_after_ten_and_earns_a_try_every_five_minutes(path):
    assert {sign_in("first", f"guess {n}", path=path).status_code for n in range(10)} == {200}
    for spelling in ("first", " first ", "\uff46irst"):  # Django reads all three as one name.
        refused = sign_in(spelling, RIGHT)
        assert (refused.status_code, "Try again in 5 min" in refused.text) == (429, True)
    assert sign_in("second", RIGHT).status_code == 302
    let_pass(minutes=5)
    assert [sign_in("first", "guess").status_code for _ in range(2)] == [200, 429]
    let_pass(minutes=5)
    assert sign_in("first", RIGHT).status_code == 302


def test_the_throttle_does_not_tell_which_usernames_exist():
    assert [sign_in("nobody", "guess").status_code for _ in range(11)] == [200] * 10 + [429]


def test_a_stranger_cannot_lock_a_researcher_out_of_their_own_browser():
    own, colleagues = visitor(), visitor()
    for client, name in ((own, "first"), (colleagues, "second")):
        sign_in(name, RIGHT, client)
        client.post("/sign-out/")
    for _ in range(10):
        sign_in("first", "guess")
    (name,) = (name for name in own.cookies if name.startswith("rejoinder_known"))
    (theirs,) = (c.value for key, c in colleagues.cookies.items() if "known" in key)
    colleagues.cookies[name] = theirs
    assert sign_in("first", RIGHT, colleagues).status_code == 429
    assert sign_in("first", RIGHT, own).status_code == 302
    assert [sign_in("first", "guess", own).status_code for _ in range(11)][-2:] == [200, 429]


def test_a_lecture_hall_joins_at_once_and_a_flood_is_slowed(create, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr("django.utils.timezone.now", lambda: now)
    link = f"/join/{set_open_link(create(), 1000).token}/"
    other = f"/join/{set_open_link(create(name='other'), 5).token}/"
    client = visitor()
    joined = [client.post(link) for _ in range(300)]
    assert {answer.status_code for answer in joined} == {302}
    slowed = client.post(link)
    assert (slowed.status_code, slowed["Retry-After"], Annotator.objects.count()) == (429, "1", 300)
    assert "Wait a few seconds" in slowed.text
    assert (client.get(link).status_code, client.post(other).status_code) == (200, 302)
    assert Rater(joined[0]["Location"]).rate(1) == 1
    let_pass(seconds=1)
    assert client.post(link).status_code == 302


def test_no_address_and_no_mistyped_username_is_stored_and_old_counts_are_dropped(create):
    link = f"/join/{set_open_link(create(), 5).token}/"
    visitor().post(link)
    visitor().post("/join/a-guess/")
    sign_in("typed-in-the-wrong-field", "x")
    stored = run("dumpdata", "annotation", "sessions", "admin").decode()
    assert (ADDRESS in stored, "wrong-field" in stored) == (False, False)
    assert Allowance.objects.count() == 2
    let_pass(hours=1)
    sign_in("first", "guess")
    assert Allowance.objects.count() == 1
