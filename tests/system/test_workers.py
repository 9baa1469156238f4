import json
import shutil
import subprocess
import sys

import httpx

from tests.inputs import CRITERIA, item_records, write_lines
from tests.system.crowd import create
from tests.system.services import Site, free_port, redis, until

JOBS = "list(Job.objects.order_by('pk').values_list('kind', 'queue', 'state'))"
MINUTES = "module('datetime').timedelta(minutes=2)"
SILENCE = f"Job.objects.update(heartbeat=module('django.db.models').F('heartbeat') - {MINUTES})"
ADD_JOB = "module('annotation.actions.jobs').add_job"
REPORTS = "module('annotation.actions.reports')"
REPORT = f"{REPORTS}.request_report(Study.objects.get()).pk"


def all_done(site, count):
    def finished():
        jobs = site.query(JOBS)
        assert "failed" not in [state for *_, state in jobs], site.query(
            "[j.error for j in Job.objects.all()]"
        )
        return [state for *_, state in jobs] == ["done"] * count

    until(finished, 180)


def test_celery_workers_train_generate_score_and_report(
    database_url, small_corpus, small_gpt2, tmp_path
):
    port = free_port()
    site = Site(tmp_path, DATABASE_URL=database_url, REDIS_URL=f"redis://127.0.0.1:{port}/0")
    with redis(port), site.serving(), site.start("worker"):
        site.run(
            "train",
            "small",
            "--corpus",
            small_corpus,
            "--base",
            small_gpt2,
            "--hold-out",
            2,
            "--loss",
            "entmax",
        )
        site.run("generate", "small", "--corpus", small_corpus, "--count", 4, "-o", "items.jsonl")
        site.run("create", "pilot", "items.jsonl")
        (link,) = site.invite("pilot", 1)
        while page := httpx.post(f"{link}next").json()["page"]:
            answers = {reply["key"]: dict.fromkeys(CRITERIA, 2) for reply in page["replies"]}
            httpx.post(f"{link}pages/{page['id']}", json={"answers": answers}).raise_for_status()
        all_done(site, 4)
        site.query(REPORT)
        all_done(site, 5)
    kinds = [(kind, queue) for kind, queue, _ in site.query(JOBS)]
    assert kinds == [
        ("train", "gpu"),
        ("generate", "gpu"),
        ("score", "cpu"),
        ("score", "cpu"),
        ("report", "cpu"),
    ]
    # One process for each queue did it all, so no command did its own job.
    assert site.query("len({job.worker for job in Job.objects.all()})") == 2
    report = json.loads(site.query("StoredReport.objects.get().json"))
    assert (
        report["counts"]["items"],
        round(report["metrics"]["bleu"]["systems"]["original"]["value"]),
    ) == (4, 100)


def test_a_job_added_while_redis_is_away_runs_afterwards(site, tmp_path):
    port = free_port()
    site.env["REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
    result = site.attempt("create", "pilot", write_lines(tmp_path / "items.jsonl", item_records(2)))
    assert (result.returncode, "Redis is away" in result.stderr) == (0, True)
    with redis(port), site.start("worker", "--queue", "cpu"):
        all_done(site, 2)
    assert site.query("Score.objects.count()") == 2 * (12 + 6)


def test_local_workers_finish_a_report_while_training_goes_on(small_corpus, small_gpt2, tmp_path):
    site = Site(tmp_path)
    training = [
        "train",
        "long",
        "--corpus",
        small_corpus,
        "--base",
        small_gpt2,
        "--hold-out",
        0,
        "--epochs",
        5000,
    ]
    site.run("create", "pilot", write_lines(tmp_path / "items.jsonl", item_records(2)))
    running = (
        "list(Job.objects.filter(kind='train', state='running').values_list('attempt', flat=True))"
    )
    with site.start(*training) as command:
        until(lambda: site.query(running) == [1])
        command.kill()
    site.query(SILENCE)
    with site.serving():
        until(lambda: site.query(running) == [2])  # A local worker has taken it over.
        until(
            lambda: site.query("Job.objects.get(kind='train').done")
        )  # Heartbeats carry progress.
        site.query(REPORT)
        until(lambda: site.query("Job.objects.filter(state='done').count()") == 3)
        assert site.query(running) == [2]
    assert site.query("Job.objects.get(kind='train').state") == "queued"  # Handed back on stopping.


def test_a_cancelled_job_stops_and_leaves_no_checkpoint(small_corpus, small_gpt2, tmp_path):
    site = Site(tmp_path)
    site.run("migrate")
    options = ["--corpus", small_corpus, "--base", small_gpt2, "--hold-out", 0, "--epochs", 5000]
    with site.start("train", "long", *options) as command:
        until(lambda: site.query("Job.objects.filter(done__gt=0).count()"))
        site.query("module('annotation.actions.jobs').cancel(Job.objects.get())")
        assert command.wait(60) == 1
    assert site.query("[Job.objects.get().state, Checkpoint.objects.count()]") == ["cancelled", 0]


def test_an_orphan_ends_even_if_its_orderly_stop_is_lost():
    code = (
        "import signal, sys, time; from annotation.jobs.orphans import stop_with_parent\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "stop_with_parent(sys.stdin.read, 0.1); time.sleep(60)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], input=b"", capture_output=True, timeout=30, check=False
    )
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_hub_name_from_a_form_never_means_a_folder_beside_the_server(small_gpt2, tmp_path):
    site = Site(tmp_path, HF_HUB_OFFLINE="1")
    shutil.copytree(small_gpt2, tmp_path / "private/model")
    create(site, 2)
    arguments = {"name": "new", "spec": {"model": "private/model"}}
    site.query(f"{ADD_JOB}('add_system', 'New', 'gpu', {arguments}, Study.objects.get()).pk")
    with site.start("worker", "--queue", "gpu"):
        until(lambda: site.query("bool(Job.objects.get().finished_at)"))
    assert "private/model cannot be loaded" in site.query("Job.objects.get().error")
