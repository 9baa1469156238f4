"""What annotators see when the server, the disk, Redis or the database fails under them."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
from playwright.sync_api import expect

from tests.system import browser
from tests.system.crowd import Crowd, counted_pages, create, rate_everything, stored_pages, submit
from tests.system.services import Site, descendants, free_port, listening, program, redis, until


def kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def goes_on(crowd, pages=5):
    before = len(crowd.acknowledged)
    until(lambda: len(crowd.acknowledged) >= before + pages)


def assert_stored_once(site, acknowledged):
    pages = stored_pages(site)
    assert sorted(page["seconds"] for page in pages) == sorted(acknowledged)
    assert {page["status"] for page in pages} == {"counted"}
    assert len({page["item"] for page in pages}) == len(pages)


def test_twenty_kills_under_load_lose_and_double_nothing(stack):
    create(stack, 3000)
    stack.env["REJOINDER_URL"] = stack.address
    crowd = Crowd(stack.invite("pilot", 4))
    # There are no jobs, and with a broker named, no time goes on starting workers twenty times.
    stack.env.setdefault("REDIS_URL", f"redis://127.0.0.1:{free_port()}/0")
    with ExitStack() as last, crowd.rating():
        for _ in range(20):
            with stack.start("serve", "--port", stack.port, "--processes", 1) as server:
                goes_on(crowd)
                kill(server.pid, *descendants(server.pid))
            until(lambda: not listening(stack.port))
        last.enter_context(stack.serving("--processes", 1))
        goes_on(crowd)
    assert crowd.refusals == {}
    assert_stored_once(stack, crowd.acknowledged)


def test_two_hundred_people_rush_thirty_items_and_each_gets_exactly_three(stack):
    create(stack, 30, "--overlap", 3)
    with (
        stack.serving("--processes", 3),
        httpx.Client(timeout=120, limits=httpx.Limits(max_connections=200)) as client,
        ThreadPoolExecutor(200) as pool,
    ):
        list(pool.map(lambda link: rate_everything(link, client), stack.invite("pilot", 200)))
    assert counted_pages(stack) == {f"i{n}": 3 for n in range(30)}


def limit_files(process, size, user=None):
    """Writes past `size` fail in it and in all that it starts, as on a full disk."""
    for pid in (process.pid, *descendants(process.pid)):
        command = [program("prlimit"), f"--pid={pid}", f"--fsize={size}:"]
        subprocess.run(command, user=user, check=pid == process.pid)


def test_a_full_disk_gives_an_error_and_never_a_false_saved(stack, request):
    database = request.getfixturevalue("postgres") if stack.env["DATABASE_URL"] else None
    create(stack, 5)
    with (
        stack.serving("--processes", 1, stderr=subprocess.DEVNULL) as server,
        httpx.Client(timeout=60) as client,
    ):
        (link,) = stack.invite("pilot", 1)
        page = submit(client, link, client.post(f"{link}next").json()["page"], seconds=1)
        page = page.json()["page"]
        if database:
            limit_files(database.process, 0, database.options.get("user"))
        else:
            limit_files(server, 0)
        try:
            refused = [submit(client, link, page, seconds=2) for _ in range(3)]
            refused.append(client.put(f"{link}pages/{page['id']}/draft", json={"comment": "x"}))
        finally:
            if database:  # It stops when it cannot write its log.
                database.stop()
                database.start()
            else:
                limit_files(server, "unlimited")
        assert [answer.is_server_error for answer in refused] == [True] * 4
        assert_stored_once(stack, [1])
        assert submit(client, link, page, seconds=2).status_code == 200
    assert_stored_once(stack, [1, 2])


def test_work_goes_on_without_redis_and_waits_for_postgresql(
    postgres, database_url, page, tmp_path
):
    port = free_port()
    site = Site(tmp_path, DATABASE_URL=database_url, REDIS_URL=f"redis://127.0.0.1:{port}/0")
    create(site, 3000)
    with ExitStack() as running, ExitStack() as broker:
        broker.enter_context(redis(port))
        running.enter_context(site.serving(stderr=subprocess.DEVNULL))
        running.enter_context(site.start("worker", "--queue", "cpu", stderr=subprocess.DEVNULL))
        until(lambda: site.query("Worker.objects.count()"))
        own_link, *links = site.invite("pilot", 3)
        browser.start(page, own_link)
        first = browser.texts(page)

        with Crowd(links).rating() as crowd:
            broker.close()
            reports = "module('annotation.actions.reports')"
            job = site.query(f"{reports}.request_report(Study.objects.get()).pk")
            goes_on(crowd)
            assert crowd.refusals == {}
            until(lambda: site.query("Worker.objects.get().cut_off"))

            postgres.stop()
            try:
                until(lambda: crowd.refusals)
                assert httpx.get(f"{site.address}/healthz").status_code == 503
                page.keyboard.type("2" * 30 + "\n")
                expect(page.locator("#status")).to_contain_text("Trying again", timeout=30_000)
                assert (browser.texts(page), browser.chosen(page)) == (first, "2" * 30)
            finally:
                postgres.start()
            goes_on(crowd)
            until(lambda: browser.texts(page) != first)

        assert site.query(f"Job.objects.get(pk={job}).state") == "queued"
        broker.enter_context(redis(port))
        until(lambda: site.query(f"Job.objects.get(pk={job}).state") == "done")
    pages = stored_pages(site)
    assert [row["overall"] for row in pages if row["annotator"] == "annotator-01"] == [2]
    scripted = [row["seconds"] for row in pages if row["annotator"] != "annotator-01"]
    assert sorted(scripted) == sorted(crowd.acknowledged)
