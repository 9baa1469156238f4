"""Label Studio's time to import the same items. Its server is already running, and is not timed."""

import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.servers import Server

_TOKEN = "0" * 40
_VIEW = (
    '<View><Paragraphs name="context" value="$context" nameKey="role" textKey="content"/></View>'
)


def import_seconds(program: str, items: list[dict[str, Any]]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.command = [program]
        # Otherwise it calls other hosts.
        server.variables = dict.fromkeys(("COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"), "false")
        server.variables |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "XDG_CONFIG_HOME": folder}
        options = (
            *("--no-browser", "--internal-host", "127.0.0.1", "--data-dir", folder),
            *("--username", "load@example.org", "--password", _TOKEN, "--user-token", _TOKEN),
            "--enable-legacy-api-token",
        )
        address, header = (
            f"http://127.0.0.1:{server.port}/api/",
            {"Authorization": f"Token {_TOKEN}"},
        )
        with (
            server.serving("start", *options),
            httpx.Client(base_url=address, headers=header, timeout=600) as api,
        ):
            made = api.post("projects", json={"title": "load", "label_config": _VIEW})
            path = f"projects/{made.raise_for_status().json()['id']}/import"
            request = api.build_request("POST", path, json=items)
            start = time.perf_counter()
            stored = api.send(request).raise_for_status().json()["task_count"]
            seconds = time.perf_counter() - start
    if stored != len(items):
        raise RuntimeError(f"Label Studio stored {stored} of {len(items)} items")
    return seconds
