"""A database as this project once wrote it, which every later version must open.

`python -m tests.system.sample` writes it anew. Do that only when the migrations start afresh:
its age is what makes it a test.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import httpx

from tests.inputs import answers_for
from tests.system.crowd import create, submit
from tests.system.services import until

DUMP, RATINGS = Path(__file__).with_name("database.sql"), Path(__file__).with_name("ratings.jsonl")


def fill(site):
    """An account, scores, and pages that are submitted, edited, drafted and untouched."""
    create(site, 4, "--overlap", 2, metrics=["bleu"])
    site.run("createsuperuser", "--noinput", "--username", "researcher", "--email", "")
    with site.serving(), httpx.Client(timeout=60) as client:
        for link in site.invite("pilot", 3)[:2]:
            first = client.post(f"{link}next").json()["page"]
            second = submit(client, link, first, seconds=41.5).json()["page"]
            third = submit(client, link, second, comment="前台 🙂 'quoted'").json()["page"]
            edit = {"answers": answers_for(first, overall=5), "revision": 2}
            client.post(f"{link}pages/{first['id']}", json=edit).raise_for_status()
            draft = {"answers": answers_for(third, overall=1)}
            client.put(f"{link}pages/{third['id']}/draft", json=draft).raise_for_status()
        until(lambda: site.query("not Job.objects.exclude(state='done').exists()"))


def save(site):
    site.query("Job.objects.update(worker='', log='')")  # They name the machine.
    RATINGS.write_text(site.run("export", "pilot"), encoding="utf-8")
    with closing(sqlite3.connect(site.folder / "home/db.sqlite3")) as database:
        DUMP.write_text("\n".join(database.iterdump()) + "\n", encoding="utf-8")


def load(site):
    (site.folder / "home").mkdir()
    with closing(sqlite3.connect(site.folder / "home/db.sqlite3")) as database:
        database.executescript(DUMP.read_text(encoding="utf-8"))
