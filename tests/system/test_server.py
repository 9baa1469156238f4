import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.inputs import CASES, answers_for, item_records, write_lines
from tests.system.crowd import counted_pages
from tests.system.services import Site, listening, until

ROOT = Path(__file__).parents[2]


def test_a_submit_sent_many_times_at_once_is_stored_once_and_outlives_a_kill(site):
    site.run("create", "pilot", write_lines(site.folder / "items.jsonl", item_records(3)))
    with (
        site.serving() as server,
        httpx.Client(timeout=60) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        (link,) = site.invite("pilot", 1)
        page = client.post(f"{link}next").json()["page"]
        body = {"answers": answers_for(page)}
        answers = list(
            pool.map(lambda _: client.post(f"{link}pages/{page['id']}", json=body), range(8))
        )
        assert {(a.status_code, a.json()["page"]["number"]) for a in answers} == {(200, 2)}
        server.kill()
        until(lambda: not listening(site.port))
    with site.serving():
        assert httpx.post(f"{link}next").json() == answers[0].json()
    assert counted_pages(site) == {"i0": 1}


def test_the_defaults_are_safe(tmp_path):
    site = Site(tmp_path)
    with site.serving():
        assert site.links["Dashboard"].startswith(f"{site.address}/setup/")
        assert (
            httpx.get(f"{site.address}/healthz", headers={"Host": "other.example"}).status_code
            == 400
        )
        missing = httpx.get(f"{site.address}/nothing")
        assert "URLconf" not in missing.text
        assert "default-src 'self'" in missing.headers["Content-Security-Policy"]
        second = site.attempt("serve", "--port", site.port)
        assert (second.returncode, "already in use" in second.stderr) == (1, True)
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("home", "home/secret-key")]
    assert modes == [0o700, 0o600]


def test_bad_input_gets_one_line_and_no_traceback(tmp_path):
    result = Site(tmp_path).attempt("create", "pilot", CASES / "lone-surrogate.jsonl")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "lone-surrogate.jsonl, line 2: " in result.stderr


def test_text_is_utf_8_under_any_locale(tmp_path):
    site = Site(tmp_path, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    path = write_lines(tmp_path / "ratings.jsonl", [{"item": 1, "system": "前台", "overall": 3}])
    assert list(json.loads(site.run("analyze", path))["systems"]) == ["前台"]


def test_the_web_process_imports_neither_torch_nor_matplotlib(tmp_path):
    code = (
        "import sys, rejoinder.wsgi, rejoinder.urls, metrics.statistics.planning\n"
        "print(sorted({'torch', 'transformers', 'matplotlib', 'sacrebleu'} & set(sys.modules)))"
    )
    assert Site(tmp_path, (sys.executable, "-c", code)).run() == "[]\n"


@pytest.mark.parametrize(
    "names",
    ["protocol design jobs dashboard demo parts", "entry rating settings importing api throttles"],
)
def test_the_apps_tests_also_pass_on_postgresql(names, database_url):
    env = os.environ | {"REJOINDER_TEST_DATABASE_URL": database_url}
    files = [f"tests/annotation/test_{name}.py" for name in names.split()]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files]
    result = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
