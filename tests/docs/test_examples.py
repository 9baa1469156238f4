"""Every example in the manual, word for word."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from annotation.actions.configuring import configure
from corpora.config_file import read_config
from corpora.multiwoz import download
from corpora.sources import describe, load_items
from tests import inputs
from tests.annotation.conftest import _database, raters, run  # noqa: F401 - a fixture
from tests.annotation.test_download import serving
from tests.chat_server import chat_server, completion
from tests.docs.pages import FENCED, PAGES, ROOT, examples
from tests.docs.shell import run_in_bash
from tests.system.services import Site, program

# These need real processes, and have tests of their own below.
_APART = re.compile(r"rejoinder backup|makemessages|curl |\.ci/run|pip install")


def only(pattern):
    (found,) = [e.values[0] for e in examples("sh") if pattern in e.values[0]]
    return found


@pytest.fixture(scope="session")
def props(tmp_path_factory, data, small_gpt2):
    from tests.docs.props import write_props

    write_props(folder := tmp_path_factory.mktemp("props"), data, small_gpt2)
    return folder


@pytest.fixture
def folder(props, tmp_path):
    """Models are linked, and files, which an example may overwrite, are copied."""
    for path in props.iterdir():
        if path.is_dir():
            (tmp_path / path.name).symlink_to(path)
        else:
            shutil.copy(path, tmp_path)
    return tmp_path


@pytest.mark.parametrize("script", [e for e in examples("sh") if not _APART.search(e.values[0])])
def test_a_shell_example_runs(script, folder, monkeypatch):
    if re.search(r"(invite|--study) pilot", script) and "create pilot" not in script:
        run("create", "pilot", inputs.write_lines(folder / "six.jsonl", inputs.item_records(6)))
        raters(1)[0].rate()
    blob = subprocess.check_output(["git", "hash-object", folder / "MultiWOZ_2.1.zip"], text=True)
    monkeypatch.setitem(download.BLOB_IDS, "2.1", blob.strip())
    with serving(folder) as mirror, chat_server(lambda *_: completion("Yes.")) as endpoint:
        monkeypatch.setattr("annotation.management.commands.download.OFFICIAL", mirror)
        monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", endpoint)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        given = run_in_bash(script, folder)
    assert len(given) == len(re.findall(r"(?:^|\(|web )rejoinder ", script, re.MULTILINE))
    for name in re.findall(r" (?:-o|--conversations) (\S+)", script):
        assert (folder / name).stat().st_size


def in_a_real_shell(site, script, **more):
    path = f"{Path(sys.executable).parent}:{site.env['PATH']}"
    variables = site.env | {"PATH": path, "HOME": str(site.folder), "no_proxy": "127.0.0.1"} | more
    command = ["bash", "-euc", script]
    return subprocess.check_output(command, cwd=site.folder, env=variables, text=True)


def test_the_backup_and_api_examples_run(tmp_path):
    site, _ = Site(tmp_path), program("curl")
    site.run("create", "pilot", ROOT / "examples/protocols/replies.jsonl")
    in_a_real_shell(site, only("rejoinder backup"))
    site.env["REJOINDER_HOME"] = str(tmp_path / "restored")
    site.run("createsuperuser", "--noinput", "--username", "me", "--email", "")
    with site.serving("--processes", 1):
        script = only("curl ").replace(":8000", f":{site.port}")
        listed = in_a_real_shell(site, script, TOKEN=site.run("token", "me").strip())
    assert [study["name"] for study in json.loads(listed)["results"]] == ["pilot"]


def test_the_translation_example_runs(tmp_path):
    site, _ = Site(tmp_path), program("xgettext")
    shutil.copytree(ROOT / "templates/annotator", tmp_path / "templates")
    in_a_real_shell(site, only("makemessages"))
    assert "I agree" in (tmp_path / "locale/pt_BR/LC_MESSAGES/django.po").read_text()
    assert (tmp_path / "home/locale/pt_BR/LC_MESSAGES/django.mo").exists()


def test_the_developers_commands_exist(tmp_path):
    script = only(".ci/run").replace(".ci/run", f"test -x {ROOT}/.ci/run")  # It runs this test.
    assert run_in_bash(script, tmp_path) == []


@pytest.mark.parametrize("code", examples("python"))
def test_a_python_example_runs(code, folder, capsys):
    with chdir(folder):
        exec(code, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("text", examples("toml"))
def test_a_config_example_makes_a_study(text, tmp_path, monkeypatch):
    from annotation.models import Study

    monkeypatch.setenv("REJOINDER_ENDPOINT_LAB_URL", "http://127.0.0.1:9/v1")
    (path := tmp_path / "study.toml").write_text(text, encoding="utf-8")
    items = inputs.write_lines(tmp_path / "items.jsonl", inputs.item_records(4))
    run("create", "pilot", items, "--config", path)
    config = read_config(path)
    study = configure(Study.objects.get(state="open"), config)
    assert (study.briefing, tuple(study.criteria)) == (config.briefing, config.rubric)


@pytest.mark.parametrize("text", examples("json"))
def test_a_json_example_is_read_or_is_what_the_server_sends(text, tmp_path):
    (path := tmp_path / "example.json").write_text(text, encoding="utf-8")
    if page := json.loads(text).get("page"):
        run("create", "pilot", ROOT / "examples/protocols/replies.jsonl")
        sent = raters(1)[0].next()
        assert (page.keys(), page["draft"]) == (sent.keys() - {"layout"}, sent["draft"])
    else:
        assert describe([path]).needs_corpus or load_items([path]).items[0].replies


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_running_text_have_the_options_that_it_gives(page):
    prose = FENCED.sub("", page.read_text(encoding="utf-8"))
    for line in re.findall(r"`rejoinder ([a-z_]+[^`]*)`", prose):
        name, *words = shlex.split(line)
        parser = load_command_class(get_commands()[name], name).create_parser("", name)
        options = {word for word in words if re.match(r"--?[a-z]", word)}
        assert options <= parser._option_string_actions.keys(), line
