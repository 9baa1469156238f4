"""Rejoinder installed outside the checkout, as users install it."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.system.services import Site, program, until

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    return subprocess.run(
        [str(part) for part in command], check=True, capture_output=True, text=True, **options
    ).stdout


def wheel(folder):
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # By way of the source archive.
    return next(folder.glob("*.whl"))


def git_url(folder):
    git = program("git")
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=tests", "-c", "user.email=tests@example.org", "commit", "-m", "Copy"],
    ):
        call(git, *step, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_serves_the_demo(source, tmp_path):
    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-deps",
        source(tmp_path / "source"),
    )
    # The dependencies are borrowed to save minutes. The checkout is not: its path file goes unread.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    site = Site(tmp_path, (venv / "bin/rejoinder",))
    assert site.query("__import__('annotation').__file__").startswith(str(venv))
    with site.serving("--demo"):
        link = site.links["Annotator"]
        for path in re.findall(r'"(/static/[^"]+)"', httpx.get(link).raise_for_status().text):
            httpx.get(site.address + path).raise_for_status()
        assert len(httpx.post(f"{link}next").json()["page"]["replies"]) >= 4
        until(lambda: site.query("StoredReport.objects.count()"))
        assert "METEOR" in site.query("StoredReport.objects.get().body")
