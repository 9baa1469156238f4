from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.actions import jobs
from annotation.jobs.running import run, run_by_id
from annotation.models import Job, Score
from annotation.queries.studies import reply_scores


def fall_silent():
    Job.objects.update(heartbeat=timezone.now() - jobs.SILENT_FOR - timedelta(seconds=5))


def test_a_job_is_claimed_once_however_often_it_is_sent(create):
    job = create(2).jobs.first()
    assert [run_by_id(job.pk), run_by_id(job.pk)] == [True, False]
    job.refresh_from_db()
    assert (job.state, job.attempt) == ("done", 1)


def test_a_dead_workers_job_carries_on_and_its_results_appear_once(create):
    study = create(150)
    job = jobs.claim(study.jobs.get(arguments__metric="bleu").pk)

    def die_half_way(done, total, note):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(job, die_half_way)
    saved = set(Score.objects.values_list("pk"))
    assert (len(saved), reply_scores(study)) == (512, {})
    jobs.sweep()
    assert not run_by_id(job.pk)  # Its heartbeat is still fresh.
    fall_silent()
    jobs.sweep()
    assert run_by_id(job.pk)
    assert len(reply_scores(study)["bleu"]) == 900
    assert saved < set(Score.objects.values_list("pk"))
    assert not jobs.beat(job)  # The first attempt has lost its hold.


def test_a_job_that_always_crashes_stops_and_says_why():
    job = jobs.add_job("score", "No study", Job.Queue.CPU, {"metric": "bleu"})
    assert [run_by_id(job.pk) for _ in range(4)] == [True, True, True, False]
    job.refresh_from_db()
    assert (job.state, job.error) == (
        "failed",
        "DoesNotExist: Study matching query does not exist.",
    )


def test_a_job_that_needs_the_models_extra_says_how_to_get_it(create, monkeypatch):
    monkeypatch.setattr("metrics.extras.find_spec", lambda package: None)
    job = create(2, config="metrics = ['bertscore']").jobs.get()
    run_by_id(job.pk)
    job.refresh_from_db()
    assert (job.queue, job.state, job.attempt) == ("gpu", "failed", 1)
    assert 'pip install ".[models]"' in job.error
