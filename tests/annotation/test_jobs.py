from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.actions import jobs
from annotation.actions.presence import check_in
from annotation.jobs.running import run, run_by_id
from annotation.models import Job, Score, Worker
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


def test_an_error_is_stored_whatever_it_quotes():
    job = jobs.claim(jobs.add_job("score", "Odd", Job.Queue.CPU, {}).pk)
    jobs.fail(job, "a\0b\ud800", retry=False)
    assert Job.objects.get().error == "ab?"


def test_an_orderly_stop_costs_no_try_and_a_death_costs_one():
    job = jobs.add_job("score", "Unlucky", Job.Queue.CPU, {})
    for death in (None, None, None, "died", "died", "died"):
        jobs.take_back(jobs.claim(job.pk).worker, death)
    job.refresh_from_db()
    assert (job.state, job.attempt, job.error.endswith(" died.")) == ("failed", 6, True)


@pytest.mark.parametrize("queue", Job.Queue.values)
def test_a_waiting_job_says_whether_any_worker_could_take_it(queue, admin_client):
    job = jobs.add_job("score", "Waiting", queue, {})

    def says(of_the_job, of_the_queue):
        assert of_the_job in admin_client.get(f"/jobs/{job.pk}/").text
        listed = admin_client.get("/jobs/").text
        assert (of_the_job in listed, f"{queue}: {of_the_queue}" in listed) == (True, True)

    check_in(next(other for other in Job.Queue.values if other != queue), cut_off=False)
    says(f"rejoinder worker --queue {queue}", "none running")
    check_in(queue, cut_off=True)
    says("workers cannot reach Redis", "cannot reach Redis")
    check_in(queue, cut_off=False)
    says("about to start", "1 idle")
    jobs.claim(jobs.add_job("score", "Ahead", queue, {}).pk)
    says("waiting for its turn", "1 busy")
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    says("no worker is running", "none running")
