"""The files that deploy Rejoinder, run natively."""

import json
import os
import re
import ssl
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from annotation.models import Job
from rejoinder.home import on_a_network
from tests.system.crowd import create, submit
from tests.system.services import Site, free_port, program, running, until

ROOT = Path(__file__).parents[2]


@contextmanager
def caddy(site, port):
    """The shipped Caddyfile, kept to loopback and out of the system's trust store."""
    local = f"admin off\nskip_install_trust\ndefault_bind 127.0.0.1\nhttp_port {free_port()}"
    text = (ROOT / "deploy/Caddyfile").read_text().replace("admin off", local)
    (site.folder / "Caddyfile").write_text(text)
    variables = {"DOMAIN": f"localhost:{port}", "UPSTREAM": f"127.0.0.1:{site.port}"}
    variables |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(site.folder))
    root = site.folder / "caddy/pki/authorities/local/root.crt"
    with (
        (site.folder / "proxy.log").open("w") as log,
        running([program("caddy"), "run"], cwd=site.folder, env=os.environ | variables, stderr=log),
    ):
        until(lambda: "certificate obtained" in (site.folder / "proxy.log").read_text())
        trust = ssl.create_default_context(cafile=root)
        with httpx.Client(verify=trust, base_url=f"https://localhost:{port}", timeout=60) as client:

            def answers():
                with suppress(httpx.TransportError):
                    return client.get("/healthz").is_success

            until(answers)
            yield client


def post_form(client, path, **form):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    origin = {"Origin": str(client.base_url).rstrip("/")}
    return client.post(path, data=form | {"csrfmiddlewaretoken": token}, headers=origin)


def test_behind_a_tls_proxy_all_is_secure_and_no_log_holds_a_link(tmp_path):
    port = free_port()
    site = Site(tmp_path, REJOINDER_URL=f"https://localhost:{port}", REJOINDER_LOG="json")
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING")
    create(site, 2)
    with (tmp_path / "web.log").open("w") as log, ExitStack() as server:
        server.enter_context(site.serving(stderr=log))
        with caddy(site, port) as client:
            password = dict.fromkeys(("password1", "password2"), "a long test phrase")
            made = post_form(client, site.links["Dashboard"], username="me", **password)
            assert (made.status_code, "pilot" in client.get("/").text) == (302, True)
            assert {cookie.secure for cookie in client.cookies.jar} == {True}

            (link,) = site.invite("pilot", 1)
            headers = client.get(link).raise_for_status().headers
            assert headers["Referrer-Policy"] == "strict-origin"
            assert "max-age=15552000" in headers["Strict-Transport-Security"]
            assert "unsafe" not in headers["Content-Security-Policy"]
            page = client.post(f"{link}next").json()["page"]
            assert submit(client, link, page).status_code == 200
            plain = httpx.get(f"{site.address}/sign-in/")
            assert plain.headers["Location"] == f"https://localhost:{port}/sign-in/"

            # Errors are what gets logged: first the server's own, and then the proxy's.
            drop = "ALTER TABLE annotation_page RENAME TO gone"
            site.query(f"bool(module('django.db').connection.cursor().execute('{drop}'))")
            assert client.post(f"{link}next").status_code == 500
            server.close()
            assert client.post(f"{link}next", headers={"Referer": link}).status_code == 502

    logs = {name: (tmp_path / f"{name}.log").read_text() for name in ("web", "proxy")}
    for secret in (link.split("/")[-2], site.links["Dashboard"].split("/")[-2]):
        assert [name for name, text in logs.items() if secret in text] == []
    assert ('"status":502' in logs["proxy"], "remote_ip" in logs["proxy"]) == (True, False)
    entries = [json.loads(line) for line in logs["web"].splitlines() if line.startswith("{")]
    (entry,) = (entry for entry in entries if entry.get("status") == 500)
    assert (entry["level"], entry["method"], entry["path"]) == ("error", "POST", "/a/…/next")
    assert "no such table" in entry["exception"]


def test_the_compose_stack_is_closed_checked_and_starts_real_commands(tmp_path):
    text = (ROOT / "docker-compose.yml").read_text()
    services = yaml.safe_load(text)["services"]
    assert {name: s["ports"] for name, s in services.items() if "ports" in s} == {
        "web": ["127.0.0.1:8000:8000"],
        "proxy": ["80:80", "443:443"],
    }
    assert set(re.findall(r"\$\{\w*PASSWORD(..)", text)) == {":?"}
    for service in services.values():
        assert service["healthcheck"]["test"]
        folder = service["build"] if isinstance(service.get("build"), str) else "."
        built_as = re.findall(r"^USER (\w+)", (ROOT / folder / "Dockerfile").read_text(), re.M)
        assert (service["user"] if "image" in service else built_as[-1]) != "root"
    queues = " ".join(services["worker"]["command"])
    assert [queue for queue in Job.Queue.values if queue not in queues] == []
    for command, *options in (services["web"]["command"], services["worker"]["command"]):
        usage = Site(tmp_path).run(command, "--help")
        assert [word for word in options if word.startswith("--") and word not in usage] == []


def test_the_workers_health_check_follows_the_workers(tmp_path):
    site = Site(tmp_path)
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    _, _, *check = services["worker"]["healthcheck"]["test"]
    with site.start("worker", "--queue", "cpu"):
        until(lambda: site.attempt(*check).returncode == 0)
    result = site.attempt(*check)
    assert (result.returncode, "no worker" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("path", "networked"),
    [("/var/a", False), ("/home/a/b", True), ("/home/fast disk/a", False), ("/homely", False)],
)
def test_a_network_file_system_is_recognised(path, networked, tmp_path):
    lines = ["/dev/a / ext4 rw", "files:/ /home nfs4 rw", r"/dev/b /home/fast\040disk xfs rw"]
    (tmp_path / "mounts").write_text("\n".join(lines))
    assert on_a_network(Path(path), tmp_path / "mounts") == networked
