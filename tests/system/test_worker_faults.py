"""Workers that are killed in the middle of a job, and workers that share one."""

import itertools
import json
import os
import signal
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from safetensors import safe_open

from tests.chat_server import chat_server, completion
from tests.inputs import item_records, write_lines
from tests.system.crowd import create
from tests.system.services import descendants, until

JOBS = "module('annotation.actions.jobs')"


def add_job(site, kind, arguments, study="None"):
    return site.query(f"{JOBS}.add_job('{kind}', 'Test', 'gpu', {arguments}, {study}).pk")


def field(site, job, name):
    return site.query(f"Job.objects.get(pk={job}).{name}")


def ending(site, job):
    until(lambda: field(site, job, "finished_at is not None"), 180)
    return field(site, job, "state"), field(site, job, "attempt"), field(site, job, "error")


def kill_its_worker(site, job, supervisor):
    pid = int(field(site, job, "worker").rpartition(":")[2])
    assert pid in descendants(supervisor.pid)
    os.kill(pid, signal.SIGKILL)


class Model:
    """An endpoint that can stop answering, so that a job is surely half done when it is killed."""

    def __init__(self):
        self.asked, self.stalled, self._released = Counter(), threading.Event(), threading.Event()
        self._left, self.pause = itertools.repeat(True), 0

    def stall_after(self, answers):
        self.asked.clear()
        self.stalled.clear()
        self._released.clear()
        self._left = itertools.repeat(True, answers)

    def release(self):
        self._left = itertools.repeat(True)
        self._released.set()

    def __call__(self, body, headers):
        text = body["messages"][-1]["content"]
        self.asked[text] += 1
        if not next(self._left, False):
            self.stalled.set()
            self._released.wait(120)
        time.sleep(self.pause)
        if "for 13 people" in text and body["model"] == "picky":
            return 400, {}, {"error": "not that one"}
        return completion("2" if body["model"] == "judge" else f"{text} {body.get('seed')}")


@contextmanager
def model_for(site):
    model = Model()
    with chat_server(model) as url:
        site.env |= {"REJOINDER_ENDPOINT_LAB_URL": url, "REJOINDER_JUDGE_ENDPOINT": "lab"}
        site.env["REJOINDER_JUDGE_MODEL"] = "judge"
        try:
            yield model
        finally:
            model.release()


def test_a_worker_killed_in_training_is_replaced_and_the_run_goes_on(
    stack, small_corpus, small_gpt2
):
    # A run saves twice a minute, and this one lasts seconds.
    (stack.folder / "sitecustomize.py").write_text(
        "import sys\nif '--supervised' in sys.orig_argv:\n"
        "    import generation.resuming as it; it.SAVE_SECONDS = 0\n"
    )
    paths = [str(stack.folder), *filter(None, [stack.env.get("PYTHONPATH")])]
    stack.env["PYTHONPATH"] = os.pathsep.join(paths)
    steps = []

    def saved_step():
        for path in (stack.folder / "home/artifacts/unfinished").glob("*.safetensors"):
            with suppress(FileNotFoundError), safe_open(path, "np") as file:
                steps.append(json.loads(file.metadata()["position"])["step"])
        return steps[-1] if steps else 0

    with stack.start("worker", "--queue", "gpu") as supervisor:
        stack.run("migrate")
        register = "module('annotation.actions.artifacts').register_corpus"
        corpus = stack.query(f"{register}('{small_corpus}', None, 'train').pk")
        settings = {"base": str(small_gpt2), "hold_out": 0, "epochs": 12, "batch_size": 4}
        job = add_job(
            stack,
            "train",
            {"name": "one", "corpus": corpus, "split": "train", "settings": settings},
        )
        until(lambda: saved_step() >= 30, 180)
        kill_its_worker(stack, job, supervisor)
        killed_at = saved_step()
        until(lambda: (saved_step(), field(stack, job, "finished_at is not None"))[1], 180)
        assert ending(stack, job) == ("done", 2, "")
    assert (steps == sorted(steps), steps[-1] > killed_at) == (True, True)  # It never began again.
    assert stack.query("[checkpoint.name for checkpoint in Checkpoint.objects.all()]") == ["one"]


def test_workers_killed_in_generation_and_in_scoring_lose_and_double_nothing(stack):
    create(stack, 40)
    with model_for(stack) as model, stack.start("worker", "--queue", "gpu") as supervisor:
        model.stall_after(35)
        model.pause = 0.25  # Replies are saved once a second.
        arguments = {"name": "new", "spec": {"endpoint": "lab", "model": "echo"}}
        job = add_job(stack, "add_system", arguments, "Study.objects.get()")
        until(model.stalled.is_set)
        until(lambda: field(stack, job, "chunks.count()"))
        kill_its_worker(stack, job, supervisor)
        model.pause = 0
        model.release()
        assert ending(stack, job) == ("done", 2, "")
        replies = stack.query("[r.text for r in Reply.objects.filter(system__name='new')]")
        assert sorted(int(text.split()[5]) for text in replies) == list(range(40))
        assert set(model.asked.values()) == {1, 2}  # Only what was not saved is asked again.

        model.stall_after(200)
        job = add_job(stack, "score", {"metric": "judge_overall"}, "Study.objects.get()")
        until(model.stalled.is_set)
        kill_its_worker(stack, job, supervisor)
        model.release()
        assert ending(stack, job) == ("done", 2, "")
        assert list(model.asked.values()).count(1) > 150
        counts = "[Score.objects.filter(reply__isnull=whole).count() for whole in (False, True)]"
        assert stack.query(counts) == [40 * 7, 7]


def test_a_job_that_always_fails_stops_and_says_why(stack):
    create(stack, 2)
    with model_for(stack) as model, stack.start("worker", "--queue", "gpu") as supervisor:
        cause = "DoesNotExist: Study matching query does not exist."
        assert ending(stack, add_job(stack, "score", {"metric": "bleu"})) == ("failed", 3, cause)

        model.stall_after(0)
        arguments = {"name": "new", "spec": {"endpoint": "lab", "model": "echo"}}
        job = add_job(stack, "add_system", arguments, "Study.objects.get()")
        for attempt in (1, 2, 3):
            until(lambda wanted=attempt: field(stack, job, "attempt") == wanted)
            kill_its_worker(stack, job, supervisor)
        state, attempts, error = ending(stack, job)
        assert (state, attempts, "killed by signal 9" in error) == ("failed", 3, True)


@pytest.mark.parametrize("site", ["postgresql"], indirect=True)
def test_a_job_outlasts_a_restart_of_postgresql(stack, postgres):
    create(stack, 8)
    with model_for(stack) as model, stack.start("worker", "--queue", "gpu"):
        model.stall_after(4)
        arguments = {"name": "new", "spec": {"endpoint": "lab", "model": "echo"}}
        job = add_job(stack, "add_system", arguments, "Study.objects.get()")
        until(model.stalled.is_set)
        postgres.stop()
        model.release()
        postgres.start()
        assert ending(stack, job) == ("done", 2, "")
    assert field(stack, job, "last_attempt") == 4  # It was not held against the job.
    assert stack.query("Reply.objects.filter(system__name='new').count()") == 8


@pytest.mark.parametrize("site", ["postgresql"], indirect=True)
def test_two_celery_workers_share_a_large_generation_and_write_what_one_does(stack):
    path = write_lines(stack.folder / "many.jsonl", item_records(600, ()))
    command = ["generate", "--model", "picky", "--endpoint", "lab", "--items", path]
    command += ["--strategy", "sampling"]
    with model_for(stack) as model, stack.start("worker", "--queue", "gpu"):
        alone = stack.run(*command)
        model.asked.clear()
        model.pause = 0.02
        with stack.start("worker", "--queue", "gpu"):
            until(lambda: stack.query("Worker.objects.count()") == 2)
            together = stack.run(*command)
    assert (together == alone, alone.count("picky-sampling") >= 599) == (True, True)
    assert (len(model.asked), set(model.asked.values())) == (600, {1})
    jobs = stack.query("list(Job.objects.order_by('pk').values_list('worker', 'log'))")
    (_, first_log), (owner, log) = jobs
    helpers = {line.split()[-1] for line in log.splitlines() if "replies by" in line}
    assert (len(helpers), owner in helpers, "replies by" in first_log) == (1, False, False)
