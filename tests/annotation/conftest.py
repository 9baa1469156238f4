import io
import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from annotation.jobs.running import run_by_id
from annotation.models import Job, Slot, Study
from tests.inputs import answers_for, item_records, write_lines


@pytest.fixture(autouse=True)
def _database(db, monkeypatch):
    # A heartbeat has its own connection, which cannot see this test's open transaction.
    # tests/system covers it.
    monkeypatch.setattr("annotation.jobs.running.HEARTBEAT_SECONDS", 3600)


def run(*arguments):
    """A command's standard output, as bytes."""
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.buffer.getvalue()


def exported(study="pilot", *options):
    return [json.loads(line) for line in run("export", study, *options).splitlines()]


def work():
    for job in Job.objects.order_by("pk"):
        run_by_id(job.pk)


def let_leases_lapse():
    Slot.objects.exclude(leased_until=None).update(
        leased_until=timezone.now() - timedelta(seconds=1)
    )


class Rater:
    """An annotator's side of the protocol."""

    def __init__(self, link):
        self.path = link[link.index("/a/") :]
        self.client = Client(enforce_csrf_checks=True)

    def call(self, method, path, body=None):
        return self.client.generic(method, self.path + path, json.dumps(body), "application/json")

    def post(self, path="", **form):
        return self.client.post(self.path + path, form, follow=True)

    def next(self):
        answer = self.call("POST", "next").json()
        return answer["page"] or answer["reason"]

    def submit(self, page, overall=None, **more):
        return self.call(
            "POST", f"pages/{page['id']}", {"answers": answers_for(page, overall), **more}
        )

    def rate(self, pages=10**6):
        done = 0
        while done < pages and isinstance(page := self.next(), dict):
            assert self.submit(page).status_code == 200
            done += 1
        return done


def raters(count, study="pilot"):
    return [Rater(link) for link in run("invite", study, "--count", count).decode().split()]


def signed_in(username):
    client = Client()
    client.force_login(User.objects.get_or_create(username=username)[0])
    return client


@pytest.fixture
def create(tmp_path):
    def make(items=3, *options, config=None, name="pilot"):
        if isinstance(items, int | list):
            items = write_lines(
                tmp_path / "items.jsonl", item_records(items) if isinstance(items, int) else items
            )
        if config:
            (tmp_path / "study.toml").write_text(config, encoding="utf-8")
            options += ("--config", tmp_path / "study.toml")
        run("create", name, items, *options)
        return Study.objects.get(name=name)

    return make
