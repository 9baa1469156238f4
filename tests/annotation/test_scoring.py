"""Metrics through `rejoinder score`, a study's jobs, the dashboard and the report."""

import gzip
import json
from random import Random

import pytest
from django.core.management import CommandError

from annotation.actions import jobs
from annotation.actions.scores import request_scores
from annotation.actions.systems import add_system
from annotation.jobs.running import run as run_job
from annotation.models import Job, Score
from annotation.queries.studies import scored_metrics
from corpora.items import System
from metrics.automatic.registry import METRICS
from tests.annotation.conftest import raters, run, work
from tests.chat_server import chat_server, completion
from tests.inputs import CRITERIA, item_records, write_lines
from tests.metrics.scored import AWKWARD
from tests.metrics.tables import numbers


def scored(*arguments):
    return json.loads(run("score", *arguments, "--format", "json"))["systems"]


@pytest.fixture
def judge(monkeypatch):
    """Rates a reply by the number that ends it, but not #2. Yields what it is asked."""
    asked = []

    def answer(body, headers):
        reply = body["messages"][0]["content"].partition("\n</reply>")[0].rpartition("\n")[2]
        if reply != "Hello.":
            asked.append(reply)
        return completion({"0": "1", "1": "2", "2": "Hard to say."}.get(reply[-1], "3"))

    with chat_server(answer) as url:
        monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", url)
        yield asked


def test_every_metric_gives_a_value_or_a_reason_for_awkward_replies(tmp_path):
    names = [name for name, entry in METRICS.items() if not entry.needs_model]
    records = [
        {
            "id": n,
            "context": "Hi",
            "reference": "It is a word.",
            "grounding": "A word.",
            "replies": {"odd": text, "silent": ""},
        }
        for n, text in enumerate(AWKWARD)
    ]
    found = scored(write_lines(tmp_path / "items.jsonl", records), "--metrics", ",".join(names))
    for own in found.values():
        assert list(own) == names
        assert all(s["reason"] if s["value"] is None else s["signature"] for s in own.values())
    assert (found["silent"]["rouge_l"]["value"], found["silent"]["dist_1"]["value"]) == (0, None)
    assert "--corpus" in found["odd"]["inform"]["reason"]
    assert "grounding.belief" in found["odd"]["joint_goal_accuracy"]["reason"]
    assert all(name in run("score", "--list").decode().split() for name in METRICS)


def test_a_metric_that_lacks_its_input_says_what_is_missing(tmp_path):
    records = [{"id": n, "context": "Hi", "replies": {"a": "Yes.", "b": "No."}} for n in range(2)]
    path = write_lines(tmp_path / "items.jsonl", records)
    for name, message in {
        "chrf": "no item has a `reference`",
        "span_coverage": "grounding.fact",
        "usr_mlm": "run `rejoinder train_usr`",
        "judge": "--judge-model",
        "rogue_l": "did you mean rouge_l",
    }.items():
        with pytest.raises(CommandError, match=message):
            run("score", path, "--metrics", name)
    records[0] |= {"reference": "Yes.", "replies": {"a": "Yes."}}
    found = scored(write_lines(path, records), "--metrics", "ROUGE-L,dist_1")
    assert [found["a"][name]["n"] for name in ("rouge_l", "dist_1")] == [1, 2]
    assert "has a `reference`" in found["b"]["rouge_l"]["reason"]


def test_multiwoz_predictions_get_their_published_row(data):
    options = ("--corpus", data / "multiwoz/2.1", "--domains", "placeholders", "--metrics")
    names = "bleu,inform,success,combined,richness,joint_goal_accuracy"
    own = scored(data / "multiwoz-systems/soloist.json", *options, names)["soloist"]
    value = {name: score["value"] for name, score in own.items()}
    assert (value["inform"], value["success"]) == (82.3, 72.4)
    assert value["combined"] == pytest.approx(value["bleu"] + (82.3 + 72.4) / 2)
    assert value["mean_length"] == pytest.approx(18.45, abs=0.1)
    assert own["joint_goal_accuracy"]["n"] == 7372
    assert own["success"]["signature"].endswith("|states:own|domains:placeholders")


def test_a_tracker_is_scored_from_a_copy_of_schema_guided_dialogue(data, tmp_path):
    corpus = data / "formats/sgd"
    dialogues = json.loads(gzip.decompress((corpus / "dialogues_007.json.gz").read_bytes()))[:20]
    (tmp_path / "perfect.json").write_text(json.dumps(dialogues))
    states = [turn["frames"][0]["state"] for d in dialogues for turn in d["turns"][::2]]
    asking = [state for state in states if state["requested_slots"]]
    asking[0]["requested_slots"] = []
    states[1]["active_intent"] = "Dance"
    for state in states[2:4]:
        state["slot_values"]["colour"] = ["red"]
    (tmp_path / "flawed.json").write_text(json.dumps(dialogues))
    names = "intent_accuracy,requested_slot_f1,joint_goal_accuracy,zero_shot_coverage"
    files = (tmp_path / "perfect.json", tmp_path / "flawed.json")
    found = scored(*files, "--corpus", corpus, "--metrics", names, "--full-system", "perfect")
    assert [score["value"] for score in found["perfect"].values()] == [100] * 4
    wrong = [1 / len(states), 1 / len(asking), 2 / len(states), 2 / len(states)]
    values = [score["value"] for score in found["flawed"].values()]
    assert values == pytest.approx([100 * (1 - part) for part in wrong])


def test_a_models_scores_are_cached_under_its_signature(judge, tmp_path):
    path = write_lines(tmp_path / "items.jsonl", item_records(1))
    command = (path, "--metrics", "judge_overall", "--judge-endpoint", "lab", "--judge-model")
    first = scored(*command, "big")
    assert (scored(*command, "big"), len(judge)) == (first, 6)
    assert "none of the judge's answers" in first["cedar"]["judge_overall"]["reason"]
    scored(*command, "bigger")
    scored(*command, "big", "--fresh")
    assert len(judge) == 18


def test_the_judge_is_a_metric_in_the_report_and_never_an_annotator(create, judge, monkeypatch):
    monkeypatch.setenv("REJOINDER_JUDGE_ENDPOINT", "lab")
    monkeypatch.setenv("REJOINDER_JUDGE_MODEL", "big")
    study = create(6)
    raters(1)[0].rate()
    assert len(request_scores(study, ["judge"])) == len(CRITERIA)
    work()
    assert request_scores(study, ["judge"]) == []
    report = json.loads(run("report", "pilot", "--format", "json"))
    assert report["counts"]["annotators"] == 1
    fit = report["criteria"]["overall"]["correlation"]["judge_overall"]["all"]["reply"]["spearman"]
    assert (fit["value"] > 0.9, fit["n"]) == (True, 30)
    assert "Judge: Overall has no value for 6 of the rated replies." in report["notes"]


def test_a_study_that_grows_scores_only_the_new_replies_with_the_same_options(create, judge):
    study = create(2)
    work()
    options = ("--judge-endpoint", "lab", "--judge-model", "big")
    run("score", "--study", "pilot", "--metrics", "judge_overall,dist_1", *options)
    before = set(Score.objects.exclude(reply=None).values_list("pk"))
    judge.clear()
    add_system(study, "new", System(), {"i0": "Fresh #0", "i1": "Fresh #1"})
    work()
    assert sorted(judge) == ["Fresh #0", "Fresh #1"]
    assert before < set(Score.objects.values_list("pk"))
    found = scored_metrics(study)
    assert found["judge_overall"].systems["new"].value == 1.5
    assert all("new" in found[name].systems for name in ("bleu", "meteor", "dist_1"))


def test_a_job_that_a_new_system_overtakes_does_not_mark_the_metric_finished(create):
    study = create(2)
    job = jobs.claim(study.jobs.get(arguments__metric="bleu").pk)

    def grow(done, total, note):
        if done and not study.systems.filter(name="new").exists():
            add_system(study, "new", System(), {"i0": "Yes."})

    run_job(job, grow)
    assert "bleu" not in scored_metrics(study)
    work()
    assert "new" in scored_metrics(study)["bleu"].systems


def test_a_metric_of_systems_is_correlated_by_system_only_and_survives_an_export(create, tmp_path):
    rng = Random(0)
    records = item_records(6, "abcd")
    for record in records:  # The better a system is rated, the less it repeats itself.
        for k, name in enumerate("abcd"):
            words = [f"w{rng.random()}" if n < 2 * k else "same" for n in range(8)]
            record["replies"][name] = " ".join([*words, f"#{k}"])
    create(records, config="metrics = ['self_bleu', 'bleu']")
    raters(1)[0].rate()
    report = json.loads(run("report", "pilot", "--format", "json"))
    overall = report["criteria"]["overall"]
    fit = overall["correlation"]["self_bleu"]["all"]
    assert fit["reply"]["pearson"]["reason"] == "the metric scores whole systems, not replies"
    assert fit["system"]["spearman"]["value"] == pytest.approx(-1)
    assert fit["system"]["pairwise_accuracy"]["value"] == 1
    assert overall["metric_tests"] == []
    assert "Self-BLEU (lower is better)" in run("report", "pilot", "--format", "html").decode()

    for table in ("ratings", "scores"):
        run("export", "pilot", "--table", table, "-o", tmp_path / f"{table}.csv")
    files = (tmp_path / "ratings.csv", "--scores", tmp_path / "scores.csv")
    again = json.loads(run("analyze", *files, "--format", "json"))["criteria"]["overall"]
    assert numbers(again["correlation"]) == pytest.approx(numbers(overall["correlation"]))


def test_a_job_says_what_is_missing_and_the_report_goes_on_without_it(create):
    study = create(2, config="metrics = ['bleu', 'inform']")
    work()
    job = study.jobs.get(arguments__metric="inform")
    assert (job.state, "--corpus" in job.error) == (Job.State.FAILED, True)
    assert list(json.loads(run("report", "pilot", "--format", "json"))["metrics"]) == ["bleu"]
