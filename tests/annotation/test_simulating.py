import json
import re
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from annotation.actions import jobs
from annotation.jobs import running
from annotation.models import Job, Study
from annotation.queries.studies import config_of
from corpora.conversations import messages_in
from corpora.items_file import read_items
from tests.annotation.conftest import run, signed_in, work
from tests.annotation.forms import Fields
from tests.annotation.test_api import Api
from tests.chat_server import chat_server, completion
from tests.inputs import item_records, write_lines

LAB = ("--endpoint", "lab")
PARTNER = ("--partner", "guest", "--partner-endpoint", "lab")


@pytest.fixture
def requests(monkeypatch):
    """`guest` echoes. `eager` names its target in its second message, and `shy` never does."""
    received = []

    def answer(body, headers):
        received.append(body)
        prompt, *spoken = (message["content"] for message in body["messages"])
        if body["model"] == "absent" or (body["model"] == "shy" and "for 1 people" in str(body)):
            return 400, {}, {"error": "no"}
        if body["model"] == "guest":
            return completion(f"You said: {spoken[-1]} #{body['seed']}")
        if body["model"] == "eager" and len(spoken) == 3:
            return completion(
                "What about <b>{}s</b>?".format(*re.findall(r"selves: (\w+)", prompt))
            )
        return completion(f"Message {len(spoken)}\nUser: still me")

    with chat_server(answer) as address:
        monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", address)
        yield received


def conversations(tmp_path, *options):
    run("selfchat", *options, "-o", tmp_path / "out.jsonl")
    return read_items(tmp_path / "out.jsonl")


def test_self_chat_writes_what_follows_each_opening_and_reports_failures(requests, tmp_path):
    items = write_lines(tmp_path / "in.jsonl", item_records(3))
    models = ("--model", "plain", "--model", "shy", "--instructions", "Be brief.")
    made = conversations(tmp_path, *models, *LAB, "--items", items, "--turns", 2)
    assert [len(item.replies) for item in made.items] == [2, 1, 2]
    assert (made.items[0].context, made.items[0].references) == (
        read_items(items).items[0].context,
        (),
    )
    held = messages_in(made.items[0].replies["plain-nucleus"])
    assert [message.role for message in held] == ["assistant", "user", "assistant"]
    assert held[2].content == "Message 3\nUser: still me"
    provenance = made.systems["shy-nucleus"].provenance
    assert (provenance["instructions"], provenance["self_chat"]["user"]) == ("Be brief.", "itself")
    assert "answered 400" in provenance["failures"]["i1"]
    assert "shy-nucleus: left out 1 conversation" in Job.objects.get().result["notes"][0]
    assert sum(body["messages"][0]["content"] == "Be brief." for body in requests) == 6 + 5


def test_with_no_openings_a_partner_opens_alike_for_every_system(requests, tmp_path):
    options = ("--model", "a", "--model", "b", *LAB, *PARTNER, "--count", 3, "--turns", 1)
    made = conversations(tmp_path, *options)
    firsts = [{messages_in(text)[0] for text in item.replies.values()} for item in made.items]
    assert [len(found) for found in firsts] == [1, 1, 1]
    assert len(set.union(*firsts)) == 3
    assert made.systems["a-nucleus"].provenance["self_chat"]["user"]["model"] == "guest"


def test_an_interrupted_command_carries_on_and_asks_nothing_twice(requests, tmp_path, monkeypatch):
    options = ("--model", "a", *LAB, *PARTNER, "--opening", "Hi", "--opening", "Yo", "--turns", 3)
    whole, asked, real = conversations(tmp_path, *options), len(requests), running.JobLog.progress

    def interrupt(log, done, total, note):
        if done == 8:  # Both conversations have three messages.
            raise KeyboardInterrupt
        real(log, done, total, note)

    with monkeypatch.context() as patch:
        patch.setattr(running.JobLog, "progress", interrupt)
        with pytest.raises(KeyboardInterrupt):
            conversations(tmp_path, *options)
    assert asked < len(requests) < 2 * asked
    assert conversations(tmp_path, *options) == whole
    assert len(requests) == 2 * asked


def test_a_checkpoint_converses_with_a_partner(requests, small_corpus, small_gpt2, tmp_path):
    run("train", "c", "--corpus", small_corpus, "--base", small_gpt2, "--hold-out", 0)
    with pytest.raises(CommandError, match="c writes only the system's side"):
        run("selfchat", "c")
    options = ("--corpus", small_corpus, "--count", 2, "--turns", 2, "--max-tokens", 5)
    made = conversations(tmp_path, "c", *PARTNER, *options)
    for item in made.items:
        first, echo, _ = messages_in(item.replies["c-nucleus"])
        assert (len(item.context), first.content in echo.content) == (1, True)


def test_steering_stops_at_the_target_which_the_partner_is_never_told(requests, tmp_path):
    options = ["--model", "shy", "--model", "eager", *LAB, *PARTNER, "--target", "otter", "kite"]
    options += [part for text in ("Hi", "My kite!", "Yo") for part in ("--opening", text)]
    options += ["--turns", 3, "--conversations", tmp_path / "held.jsonl"]
    result = json.loads(run("steer", *options, "--format", "json"))
    shy, eager = (row for _, row in result["figures"])
    assert (shy["success"]["value"], shy["turns"]["value"]) == (0, None)
    assert [eager[key]["value"] for key in ("success", "turns", "difference")] == [1, 2, 1]
    assert result["turn_reached"]["eager-nucleus"] == {f"opening-{n}": 2 for n in (1, 2, 3)}
    item = read_items(tmp_path / "held.jsonl").items[1]
    assert item.grounding["target"] == "otter"
    assert [len(messages_in(text)) for text in item.replies.values()] == [6, 4]
    for body in (body for body in requests if body["model"] == "guest"):
        assert not any("otter" in message["content"] for message in body["messages"][:-1])
    assert re.search(
        r"eager-nucleus +\| 3 +\| 100% \[\d+%, 100%\]", run("steer", *options).decode()
    )


def test_the_examples_openings_bring_their_own_targets(requests):
    openings = Path(__file__).parents[2] / "examples" / "targets.jsonl"
    options = ("--model", "eager", *LAB, *PARTNER, "--items", openings, "--turns", 2)
    reached = json.loads(run("steer", *options, "--format", "json"))["turn_reached"]
    # This system says only a target's first word, and "boards" is not "board game".
    assert list(reached["eager-nucleus"].values()) == [2, 2, 2, 2, 2, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("selfchat",), "a chat model with --model"),
        (("selfchat", "--model", "a", "--model", "x/A"), "two systems would be named a-nucleus"),
        (("selfchat", "--model", "a", "--strategy", "greedy"), "the same conversation again"),
        (("selfchat", "--model", "a", "--turns", 51), "`turns`"),
        (("selfchat", "--model", "a", "--top-k", 5), "no chosen --strategy uses --top-k"),
        (("selfchat", "--model", "a", "--opening", "Hi", "--count", 2), "there are only 1"),
        (("selfchat", "--model", "absent", "--count", 2), "finished no conversation: .* 400"),
        (("steer", "--model", "a"), "give some targets"),
        (("steer", "--model", "a", "--target", "?!"), "should hold a word"),
        (("steer", "--model", "a", "--target", "tea", "--steering", "Go."), "hold {target}"),
    ],
)
def test_a_simulation_that_cannot_work_says_why(requests, arguments, message):
    with pytest.raises(CommandError, match=message):
        run(*arguments, *LAB)


def test_from_the_form_to_the_figures_and_on_to_a_study(requests):
    client, path = signed_in("me"), "/models/target-guided"
    form = Fields(client.get(path).text.replace('type="file"', "disabled")).values
    assert (form["turns"], "{target}" in form["steering"]) == ("8", True)
    assert "a system&#x27;s model" in client.post(path, form).text
    form |= {"systems-0-model": "../secret", "targets": "otter\r\n\r\n"}
    assert "should be a hub name" in client.post(path, form).text
    form |= {"systems-0-model": "eager", "systems-0-endpoint": "lab", "systems-0-name": "<i>"}
    form |= {"partner-model": "guest", "partner-endpoint": "lab"}
    refused = client.post(path, form | {"items": SimpleUploadedFile("in.jsonl", b'{"id": ')})
    assert re.search(r'id_items_error">in\.jsonl', refused.text)
    assert not Job.objects.exists()

    lines = "".join(json.dumps(record) + "\n" for record in item_records(2)).encode()
    page = client.post(path, form | {"items": SimpleUploadedFile("in.jsonl", lines)}).url
    assert client.get(page + "items.jsonl").status_code == 404
    work()
    shown = client.get(page).text
    assert "reached at turn 2" in shown
    assert "%, 100%]" in shown
    assert not re.search("<[bi]>", shown)
    assert client.get(page + "result.json").json()["conversations"] == {"<i>": 2}
    assert len(client.get(page + "items.jsonl").getvalue().splitlines()) == 2
    for suffix in ("items.jsonl", "result.json"):
        assert signed_in("other").get(page + suffix).status_code == 404

    preview = client.post(page + "study").url
    client.post(preview, Fields(client.get(preview).text).values | {"import": ""})
    study = Study.objects.get(owner__username="me")
    assert (study.item_count, config_of(study).protocol) == (2, "single_dialogue")


def test_the_api_queues_both_kinds_and_a_failed_job_can_be_retried(requests, monkeypatch):
    User.objects.create(username="me")
    api = Api(run("token", "me").decode().strip())
    cast = {"systems": [{"model": "eager", "endpoint": "lab"}]}
    cast["partner"] = {"model": "guest", "endpoint": "lab"}
    source = {"source": {"items": [{"id": "a", "context": ["Hi"], "grounding": {"target": "elk"}}]}}
    guided = api("POST", "target-guided-chats", cast | source, 202)["id"]
    both = cast | source | {"settings": {"openings": ["Hi"]}}
    assert "from one place" in api("POST", "self-chats", both, 400)["error"]
    folder = {"systems": [{"model": "/models/mine"}]}
    assert "hub name" in api("POST", "self-chats", folder, 400)["error"]
    free = api("POST", "self-chats", cast | {"settings": {"count": 2, "turns": 1}}, 202)["id"]
    with monkeypatch.context() as patch:
        patch.delenv("REJOINDER_ENDPOINT_LAB_URL")
        running.run_by_id(free)
    jobs.retry(Job.objects.get(pk=free))
    work()
    result = api("GET", f"jobs/{guided}")["result"]
    assert result["turn_reached"] == {"eager-nucleus": {"a": 2}}
    assert (
        len(api.client.get(f"/api/jobs/{free}/items.jsonl").getvalue().decode().splitlines()) == 2
    )
