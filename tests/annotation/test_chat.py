"""Live chat under each protocol."""

import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.actions import jobs
from annotation.jobs import chat
from annotation.models import Job, Study, Turn
from tests.annotation.conftest import exported, raters, run, work
from tests.annotation.forms import Fields
from tests.annotation.test_protocols import QUESTIONS, quality
from tests.echo_server import SYSTEMS, echo_server

OPENING = {
    "id": "o",
    "context": "Any taxis?",
    "grounding": {"goal": "Book a TAXI.", "belief": {"a": {"b": "c"}}},
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(chat, "_writers", {})
    with echo_server() as server:
        monkeypatch.setenv(*next(iter(server.variables.items())))
        yield server


@pytest.fixture
def start(create, server):
    def make(protocol, systems=SYSTEMS):
        settings = "[chat]\nturns = 2\nmost_turns = 3\nseconds = 0.1\n"
        create([OPENING], config=f'protocol = "{protocol}"\nlive = true\n{settings}{systems}')
        (rater,) = raters(1)
        return rater, rater.next()

    return make


def send(rater, page, text, chat=0, **body):
    body = {"text": text, "chat": chat, "number": page["chats"][chat]["number"], **body}
    return rater.call("POST", f"pages/{page['id']}/say", body)


def listen(rater, page):
    return rater.call("GET", f"pages/{page['id']}/listen").json()["page"]


def exchange(rater, page, text, chat=0, **body):
    response = send(rater, page, text, chat, **body)
    assert response.status_code == 200, response.text
    work()
    Turn.objects.update(shown_at=timezone.now())
    page = listen(rater, page)
    assert not re.search("alder|birch", json.dumps(page))
    return page


def submit(rater, page, answers):
    return rater.call("POST", f"pages/{page['id']}", {"answers": answers})


def test_each_reply_is_rated_before_the_chat_goes_on(start, server):
    rater, page = start(
        "single_turn", SYSTEMS + '[[criteria]]\nkey = "q"\nlevels = {0 = "a", 9 = "b"}'
    )
    assert (page["context"], page["suggestion"]) == ([], "Any taxis?")
    assert [part["text"] for part in page["grounding"]] == ["Book a TAXI."]
    for _ in range(2):
        page = exchange(rater, page, "one")
        assert "Judge the last" in send(rater, page, "two").json()["error"]
        given = {"r1": {"q": 1 + quality(page["replies"][0]["text"])}}
        assert "at least 2" in submit(rater, page, given).json()["error"]
        page = exchange(rater, page, "two", answers=given)
        assert rater.next() == page  # A reload.
        page = submit(rater, page, given | {"r2": {"q": given["r1"]["q"] + 5}}).json()["page"]
    rows = exported()
    assert sorted((row["system"], row["step"], row["q"]) for row in rows) == [
        *(("alder", 1, 1), ("alder", 2, 6), ("birch", 1, 2), ("birch", 2, 7))
    ]
    assert (len({row["item"] for row in rows}), len({row["dialogue"] for row in rows})) == (4, 2)
    assert [m["role"] for m in server.requests[-1]["messages"]] == ["user", "assistant", "user"]
    assert "TAXI" not in json.dumps(server.requests)
    assert json.loads(run("report", "pilot"))["criteria"]["q"]["systems"]["birch"]["value"] == 4.5


def test_the_chat_goes_on_from_the_chosen_reply_and_sides_change(start, server, admin_client):
    rater, page = start("pairwise_turn")
    given, firsts = {}, []
    for text in ("one", "two"):
        page = exchange(rater, page, text, answers=given)
        firsts.append(quality(page["sides"][0]))
        assert page["context"][-1] == {"role": "user", "content": text}
        given[page["replies"][0]["key"]] = dict.fromkeys(QUESTIONS, ("right", "left")[firsts[-1]])
    page = exchange(rater, page, "same", answers=given)
    assert (sorted(firsts), page["replies"], page["chats"][0]["state"]) == ([0, 1], [], "ended")
    said = [m["content"] for m in server.requests[-1]["messages"]]
    assert said == ["one", "You said one #1", "two", "You said two #1", "same"]
    assert "has ended" in send(rater, page, "more").json()["error"]
    assert submit(rater, page, given).status_code == 200
    rows = exported()
    assert [(row.get(row["preference"]), row["identical"]) for row in rows] == [
        *(("birch", False), ("birch", False), (None, True))
    ]
    kept = [row["system"] for row in exported("pilot", "--table", "chats") if row["kept"]]
    assert kept[:2] == ["birch", "birch"]
    assert "You said two #0" in admin_client.get("/studies/pilot/items/").text


@pytest.mark.parametrize("protocol", ["single_dialogue", "pairwise_dialogue"])
def test_whole_chats_are_judged_at_the_end(start, protocol):
    rater, page = start(protocol)
    for text in ("one", "two"):
        for number in range(len(page["chats"])):
            assert page["replies"] == []
            page = exchange(rater, page, f"{text} {number}", number)
    first = quality(page["conversations"][0][-1]["content"])
    value = ("right", "left")[first] if "pair" in protocol else first + 1
    given = {"r1": dict.fromkeys(QUESTIONS, value)}
    send(rater, page, "three")
    assert "on its way" in submit(rater, page, given).json()["error"]
    assert submit(rater, exchange(rater, page, "three"), given).status_code == 200
    (row,) = exported()
    if "pair" in protocol:
        assert (row[row["preference"]], "User: two 1" in row["right_text"]) == ("birch", True)
    else:
        assert (row["system"], row["text"].count("Assistant: ")) == (("alder", "birch")[first], 3)


def test_a_message_is_stored_once_and_survives_a_failure_or_a_lost_job(start, server):
    rater, page = start("single_dialogue")
    assert [send(rater, page, text).status_code for text in ("hi", "hi", "other")] == [
        200,
        200,
        409,
    ]
    jobs.cancel(Job.objects.get(kind="chat"))
    assert listen(rater, page)["chats"][0]["state"] == "failed"
    server.failing = True
    page = exchange(rater, page, "hi")
    assert page["chats"] == [{"state": "failed", "number": 1, "needed": 2, "message": "hi"}]
    assert "400" in Job.objects.latest("pk").error
    server.failing = False
    (talk,) = exchange(rater, page, "hi")["conversations"]
    assert ([m["content"][:11] for m in talk], Turn.objects.count()) == (["hi", "You said hi"], 1)


def test_a_fast_system_is_held_back_to_the_slow_ones_pace_and_loaded_once(
    start, server, monkeypatch
):
    server.delays["1"], loads, load = 0.4, [], chat.writer_for
    monkeypatch.setattr(chat, "writer_for", lambda *given: loads.append(given) or load(*given))
    first, page = start("single_dialogue")
    (second,) = raters(1)
    pages = {first: page, second: second.next()}
    for rater, page in pages.items():
        send(rater, page, "hi")
        asked = timezone.now()
        work()
        turn = Turn.objects.latest("pk")
        assert (turn.shown_at - asked).total_seconds() > 0.6
    assert (len({turn.systems[0] for turn in Turn.objects.all()}), len(loads)) == (2, 2)
    Turn.objects.update(shown_at=timezone.now() + timedelta(minutes=1))
    assert "You said" not in json.dumps([listen(rater, page) for rater, page in pages.items()])
    assert set(Job.objects.values_list("queue", flat=True)) == {"live"}


def test_a_live_study_is_made_in_the_browser_with_no_file(admin_client, server):
    form = Fields(admin_client.get("/chats/new").text).values | {
        "protocol": "pairwise_turn",
        "chats": 2,
    }
    path = admin_client.post("/chats/new", form).url
    state = path.replace("systems/new", "state")
    for model in "01":
        assert "nothing to judge" in admin_client.post(state, {"state": "open"}, follow=True).text
        system = Fields(admin_client.get(path).text).values | {"endpoint": "lab", "model": model}
        assert admin_client.post(path, system).status_code == 302
    admin_client.post(state, {"state": "open"})
    study = Study.objects.get()
    (rater,) = raters(1, study.name)
    rater.post(step="consent")
    assert (len(exchange(rater, rater.next(), "hi")["sides"]), study.slots.count()) == (2, 2)
    admin_client.post(f"/studies/{study.name}/clone")
    assert [system.spec["model"] for system in Study.objects.latest("pk").systems.all()] == [
        "0",
        "1",
    ]
    preview = admin_client.post(f"/studies/{study.name}/preview/next").json()["page"]
    assert (preview["context"], preview["sides"]) == ([], [])
