import json

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from annotation.actions.artifacts import register_corpus
from annotation.models import Checkpoint, Job
from corpora.items_file import read_items
from tests import inputs
from tests.annotation.conftest import run, signed_in, work
from tests.annotation.forms import Fields
from tests.annotation.test_api import Api


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    found = inputs.dialogues()
    for number, dialogue in enumerate(found.values()):
        dialogue["goal"] = {"restaurant": {"info": {"food": "thai"}}}
        dialogue["log"][0]["text"] += " please" * (number >= 24)
    return inputs.write_corpus(tmp_path_factory.mktemp("goals") / "goals.zip", found)


def synthetic(*more):
    """Every reply is wrong, so a model that learns only from these scores nothing."""
    asked = [(f"made-{n}", f"Thai food for {n}?") for n in range(16)]
    return [
        {"id": name, "context": [text], "reference": "Real.", "replies": {"parrot": "Goodbye"}}
        for name, text in (*asked, *more)
    ]


def test_three_models_learn_their_own_corpora_and_overlap_is_dropped(corpus, small_gpt2, tmp_path):
    leaks = (("sng0025-1", "Hello"), ("copy", "A train from Ely after 09:00? Please!"))
    trained = [(f"SNG{n:04}-1", f"Hello {n}") for n in range(20)]
    path = inputs.write_lines(tmp_path / "made.jsonl", synthetic(*leaks, *trained))
    training = ["--corpus", corpus, "--base", small_gpt2, "--hold-out", 2, "--dropout", 0]
    training += ["--epochs", 12, "--patience", 12, "--learning-rate", 0.006]
    run("train", "x-real", *training)
    options = ["extrinsic", "x", path, *training, "--replies", tmp_path / "replies.jsonl"]
    result = json.loads(run(*options, "--format", "json"))
    assert result["dropped"]["test"] == ["sng0025-1", "copy"]
    assert len(result["dropped"]["held-out"]) == 2
    assert [model["turns"] for model in result["models"].values()] == [36, 34, 70]
    assert {c.record["validation_turns"] for c in Checkpoint.objects.all()} == {4}
    replies = read_items(tmp_path / "replies.jsonl").items
    assert {item.dialogue for item in replies} == {f"SNG00{n}" for n in range(24, 30)}
    assert not any("[" in item.replies["x-synthetic"] for item in replies)
    figures = result["figures"]
    loss = figures["synthetic-real"]["bleu"]
    assert loss["high"] < figures["synthetic"]["bleu"]["value"] == 0
    assert loss["value"] == -figures["real"]["bleu"]["value"]
    scored = run("score", tmp_path / "replies.jsonl", "--corpus", corpus, "--format", "json")
    for model in ("real", "both"):
        bleu = json.loads(scored)["systems"][f"x-{model}"]["bleu"]["value"]
        assert figures[model]["bleu"]["value"] == pytest.approx(bleu)

    assert "both − synthetic" in run(*options, "--test-dialogues", 3).decode()
    assert Checkpoint.objects.count() == 3
    with pytest.raises(CommandError, match="x-synthetic already exists"):
        run(*options, "--synthetic-turns", 5)


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        (synthetic(), ("--split", "test"), "train on another"),
        (synthetic(), ("--system", "owl"), "no system owl"),
        (synthetic(), ("--test-dialogues", 7), "but there are 6"),
        ([{"id": "a", "context": ["Hi"]}], (), "neither a model's replies nor references"),
        (synthetic(("SNG0029-2", "Hi"))[-1:], (), "no synthetic dialogue is left .* the test"),
    ],
)
def test_nothing_is_trained_when_no_fair_comparison_can_follow(
    corpus, small_gpt2, tmp_path, records, options, message
):
    path = inputs.write_lines(tmp_path / "made.jsonl", records)
    with pytest.raises(CommandError, match=message):
        run("extrinsic", "x", path, "--corpus", corpus, "--hold-out", 2, *options)
    assert not Checkpoint.objects.exists()


def test_the_form_and_the_api_start_the_same_job(corpus, small_gpt2, tmp_path):
    client, path = signed_in("me"), "/models/extrinsic"
    assert "no corpus to train on" in client.get(path).text
    name = register_corpus(str(corpus), None, "train").name
    assert 'class="error"' not in client.get(path).text
    form = Fields(client.get(path).text.replace('type="file"', "disabled")).values
    form |= {"name": "x", "base": "small", "epochs": 1, "hold_out": 2, "max_turns": 8}
    lines = inputs.write_lines(tmp_path / "made.jsonl", synthetic()[:4]).read_bytes()

    def send(**changes):
        return client.post(
            path, form | {"synthetic": SimpleUploadedFile("a.jsonl", lines)} | changes
        )

    assert "id_synthetic_error" in client.post(path, form).text
    assert "should be a hub name" in send(base=str(small_gpt2)).text
    page = send().url
    assert "x is under way" in send().text
    work()
    assert "synthetic − real" in client.get(page).text
    assert client.get(page + "result.json").json()["models"]["both"]["turns"] == 12
    assert client.post(page + "study").status_code == 404

    api = Api(run("token", "me").decode().strip())
    body = {"name": "x", "corpus": name, "synthetic": {"items": synthetic()[:4]}}
    body["training"] = {"base": "small", "epochs": 1, "hold_out": 2, "max_turns": 8}
    queued = Job.objects.get(pk=api("POST", "extrinsic-evaluations", body, 202)["id"])
    assert (queued.arguments, queued.owner) == (Job.objects.first().arguments, User.objects.get())
