"""Scripted annotators, who behave as the rating page does."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.inputs import answers_for, item_records, write_lines


def create(site, items, *options, metrics=()):
    (site.folder / "study.toml").write_text(f"metrics = {list(metrics)}")
    path = write_lines(site.folder / "items.jsonl", item_records(items))
    site.run("create", "pilot", path, "--config", "study.toml", *options)


def submit(client, link, page, **more):
    return client.post(f"{link}pages/{page['id']}", json={"answers": answers_for(page), **more})


def rate_everything(link, client):
    page = client.post(f"{link}next").raise_for_status().json()["page"]
    while page:
        page = submit(client, link, page).raise_for_status().json()["page"]


def stored_pages(site):
    """One row of the export for each page."""
    rows = map(json.loads, site.run("export", "pilot").splitlines())
    return [row for row in rows if row["system"] == "fir"]


def counted_pages(site):
    pages = stored_pages(site)
    assert {page["status"] for page in pages} == {"counted"}
    return Counter(page["item"] for page in pages)


class Crowd:
    """Rates without a pause, and sends a request again until the server answers it.

    Each page's `seconds` is a serial number, so the export shows exactly which were stored.
    """

    def __init__(self, links):
        self.links, self.acknowledged, self.refusals = links, [], Counter()
        self._leaving, self._gone = threading.Event(), threading.Event()

    @contextmanager
    def rating(self):
        """On the way out, everyone waits for the answer to their last submit."""
        with httpx.Client(timeout=60) as client, ThreadPoolExecutor(len(self.links)) as pool:
            people = [pool.submit(self._rate, client, n, link) for n, link in enumerate(self.links)]
            try:
                yield self
                self._leaving.set()
                for person in people:
                    person.result(90)
            finally:
                self._gone.set()

    def _rate(self, client, number, link):
        page = self._insist(lambda: client.post(f"{link}next"))
        for serial in range(number * 10_000 + 1, (number + 1) * 10_000):
            if self._leaving.wait(0.02):
                return
            assert page, "the study ran out of items"
            page = self._insist(lambda p=page, s=serial: submit(client, link, p, seconds=s))
            self.acknowledged.append(serial)

    def _insist(self, request):
        while True:
            with suppress(httpx.TransportError):
                answer = request()
                if answer.status_code < 500:
                    return answer.raise_for_status().json()["page"]
                self.refusals[answer.status_code] += 1
            assert not self._gone.wait(0.1), "the server never answered"
