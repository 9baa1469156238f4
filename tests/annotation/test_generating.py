import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError

from annotation.actions import jobs
from annotation.jobs.writing import write_replies
from annotation.models import Checkpoint, Job
from annotation.views import training
from corpora.items_file import read_items
from generation.settings import SystemSpec
from tests.annotation.conftest import run, signed_in
from tests.chat_server import chat_server, completion
from tests.inputs import item_records, write_lines

KEY = "sk-never-to-be-seen"


@pytest.fixture
def endpoint(monkeypatch):
    """The requests that the endpoint `lab` received. It refuses item 2 and is silent on item 3."""
    requests = []

    def answer(body, headers):
        requests.append(body)
        question = body["messages"][-1]["content"]
        if "for 2 people" in question or body["model"] == "absent":
            return 400, {}, {"error": f"no, {headers['Authorization']}"}
        return completion(" " if "for 3 people" in question else "Try Saffron Yard at 19:30!")

    with chat_server(answer) as address:
        monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", address)
        monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_KEY", KEY)
        yield requests


@pytest.fixture
def items(tmp_path):
    return write_lines(tmp_path / "items.jsonl", item_records(5, ()))


def test_a_failed_request_is_recorded_and_is_never_an_empty_reply(endpoint, items, tmp_path):
    options = [
        "--endpoint",
        "lab",
        "--strategy",
        "nucleus",
        "--top-p",
        0.8,
        "-o",
        tmp_path / "o.jsonl",
    ]
    run("generate", "--model", "acme/big", "--items", items, *options)
    made = read_items(tmp_path / "o.jsonl")
    assert [item.id for item in made.items if "big-nucleus" in item.replies] == ["i0", "i1", "i4"]
    provenance = made.systems["big-nucleus"].provenance
    assert "answered 400" in provenance["failures"]["i2"]
    assert "empty reply" in provenance["failures"]["i3"]
    assert (provenance["model"], provenance["top_p"]) == ("acme/big", 0.8)
    assert {(body["temperature"], body["top_p"]) for body in endpoint} == {(1, 0.8)}
    assert len({body["seed"] for body in endpoint}) == 5
    assert "no reply for 2 of the items" in Job.objects.get().result["notes"][0]
    assert KEY not in (tmp_path / "o.jsonl").read_text() + str(list(Job.objects.values()))


def test_an_endpoint_that_refuses_everything_fails_the_job_early(endpoint, tmp_path):
    many = write_lines(tmp_path / "many.jsonl", item_records(2000, ()))
    with pytest.raises(CommandError, match=r"first 12 requests all failed.*answered 400"):
        run("generate", "--model", "absent", "--endpoint", "lab", "--items", many)
    assert len(endpoint) < 2000


def test_another_attempt_asks_only_for_the_missing_replies(endpoint, items):
    job, spec = jobs.add_job("generate", "", "gpu", {}), SystemSpec(endpoint="lab", model="big")
    given = read_items(items).items

    def die_at_the_end(done, total, note):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_replies(job, spec, "big", given, die_at_the_end)
    endpoint.clear()
    replies, _ = write_replies(job, spec, "big", given, lambda *progress: None)
    assert (list(replies), len(endpoint)) == (["i0", "i1", "i4"], 2)


def test_a_chat_reply_on_multiwoz_looks_like_the_reference(endpoint, small_corpus):
    options = ["--endpoint", "lab", "--strategy", "greedy", "--corpus", small_corpus, "--count", 1]
    record = json.loads(run("generate", "--model", "big", *options).splitlines()[-1])
    assert record["replies"]["big-greedy"] == "try [restaurant_name] at [value_time]!"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "name a checkpoint, or a chat model"),
        (("--model", "m", "--endpoint", "elsewhere"), "no endpoint is named elsewhere"),
        (("--model", "m", "--endpoint", "http://127.0.0.1:1"), "`endpoint`"),
        (("--model", "m", "--endpoint", "lab", "--alpha", 1.5), "cannot decode with entmax"),
        (("--model", "m", "--endpoint", "lab", "--top-k", 5), "no chosen --strategy uses --top-k"),
        (("--model", "m", "--alpha", 2.5), "`alpha`: should be less than or equal to 2"),
        (("--model", "a/m", "--model", "b/m", "--endpoint", "lab"), "two systems named m-greedy"),
    ],
)
def test_generate_refuses_what_it_cannot_do(endpoint, items, options, message):
    with pytest.raises(CommandError, match=message):
        run("generate", "--items", items, *options)
    assert endpoint == []


@pytest.mark.parametrize("model", ["/etc", "../model", "a/b/c", "http://host/model", "~/model"])
def test_a_form_cannot_name_a_folder_or_an_address(model):
    with pytest.raises(ValueError, match="should be a hub name"):
        SystemSpec(model=model)


def test_the_same_command_resumes_a_run_whose_curve_was_live(small_corpus, small_gpt2, monkeypatch):
    from generation.training import Learner

    client, step, steps, pages = signed_in("ada"), Learner.step, [], []
    User.objects.update(is_superuser=True)

    def counted(self, rows, rate):
        steps.append(rate)
        if len(steps) == 8:
            pages.append(client.get(f"/jobs/{Job.objects.get().pk}/?part").text)
            raise KeyboardInterrupt
        return step(self, rows, rate)

    monkeypatch.setattr(Learner, "step", counted)
    monkeypatch.setattr("generation.resuming.SAVE_SECONDS", 0)
    monkeypatch.setattr("annotation.jobs.train._CURVE_SECONDS", 0)
    command = ["train", "twice", "--corpus", small_corpus, "--base", small_gpt2, "--hold-out", 2]
    with pytest.raises(KeyboardInterrupt):
        run(*command)
    Job.objects.update(state="running", finished_at=None)  # As a kill leaves it.
    with pytest.raises(CommandError, match="is being trained"):
        run(*command, "--seed", 1)
    record = json.loads(run(*command))
    assert (record["steps"], len(steps), record["settings"]["alpha"]) == (15, 16, 1)
    assert not list(Path(settings.ARTIFACTS, "unfinished").iterdir())

    pages.append(client.get(f"/jobs/{Job.objects.latest('pk').pk}/").text)
    pages.append(client.get(f"/models/{Checkpoint.objects.get().pk}/").text)
    lines = [re.search(r'<polyline points="(.*?)"', page)[1].split() for page in pages]
    assert [len(points) for points in lines] == [7, 15, 15]
    assert f"with {record['validation_loss']:.3f}" in pages[2]


def test_one_command_gives_tables_that_score_and_the_dashboard_agree_with(
    data, small_gpt2, tmp_path
):
    corpus = tmp_path / "corpus"
    shutil.copytree(data / "multiwoz/db", corpus / "db")
    for split in ("val", "test"):
        with zipfile.ZipFile(data / f"multiwoz/2.1/{split}.json.zip") as archive:
            dialogues = json.loads(archive.read(f"{split}.json"))
        shortest = sorted(dialogues.items(), key=lambda pair: len(pair[1]["log"]))[40:46]
        (corpus / f"{split}.json").write_text(json.dumps(dict(shortest)))
    (tmp_path / "text.txt").write_text("A taxi, please.\nWhere to?\n")
    command = ["tables", "grid", "--corpus", corpus, "--split", "val", "--base", small_gpt2]
    command += ["--hold-out", 1, "--epochs", 3, "--learning-rate", 0.01, "--max-tokens", 8]
    command += ["--transcripts", tmp_path / "text.txt", "--transcript-epochs", 1]
    replies = tmp_path / "replies.jsonl"
    result = json.loads(
        run(*command, "--metrics", "meteor", "--format", "json", "--replies", replies)
    )
    first, second = (dict(table["rows"]) for table in result["tables"])
    assert (len(first), len(second)) == (6, 5)
    assert first["Nucleus"]["bleu"] == second["Full context"]["bleu"]
    trained = {c.name: c.record["settings"] for c in Checkpoint.objects.all()}
    assert [trained[f"grid-{name}"]["alpha"] for name in ("softmax", "entmax")] == [1, 1.3]
    assert trained["grid-last-three"]["context"] == "last-three"

    names = ("bleu", "inform", "success", "meteor", "combined")
    scoring = ["--corpus", corpus, "--metrics", ",".join(names), "--format", "json"]
    scores = json.loads(run("score", replies, *scoring))["systems"]
    for row, system in (
        (first["Top-k"], "grid-softmax-top-k"),
        (second["No belief state"], "grid-no-belief-nucleus"),
    ):
        for name in names:
            assert row[name]["value"] == pytest.approx(scores[system][name]["value"])
        assert row["perplexity"]["low"] < row["perplexity"]["value"] < row["perplexity"]["high"]
    gap = first["Top-k"]["combined"]["value"] - first["Greedy"]["combined"]["value"]
    assert first["Top-k"]["difference"]["value"] == pytest.approx(gap)

    client, address = signed_in("ada"), f"/models/tables/{training.finished_grids().get().pk}/"
    assert address in client.get("/models/").text
    assert f">{first['Greedy']['perplexity']['value']:.2f}<small>[" in client.get(address).text
    with pytest.raises(CommandError, match="grid-softmax already exists"):
        run(*command, "--seed", 1)
    with pytest.raises(CommandError, match="train on another"):
        run(*command, "--split", "test")


def test_another_attempt_ends_though_every_reply_that_is_left_fails(endpoint, tmp_path):
    job, spec = jobs.add_job("generate", "", "gpu", {}), SystemSpec(endpoint="lab", model="big")
    records = item_records(1, ()) + [{"id": n, "context": "for 2 people"} for n in range(15)]
    given = read_items(write_lines(tmp_path / "items.jsonl", records)).items
    for attempt in (given[:1], given):
        replies, system = write_replies(job, spec, "big", attempt, lambda *progress: None)
    assert (list(replies), len(system.provenance["failures"])) == (["i0"], 15)
