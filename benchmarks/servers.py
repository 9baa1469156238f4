"""Rejoinder and Pearmut, each set up with the same study and served as its users would."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Any
from urllib.request import Request, urlopen

import httpx

from benchmarks.costs import Cost, cost_of
from benchmarks.load import Annotator, Connection

CRITERIA = {
    "grammaticality": 3,
    "informativeness": 3,
    "relevance": 3,
    "consistency": 3,
    "overall": 5,
}
ANNOTATORS, OVERLAP = 32, 3

ROOT = Path(__file__).parent.parent

_WORDS = (
    "i need a cheap hotel train table for two people in the north on friday please book".split()
)
# It has no option for its address, and would listen on every interface.
_PEARMUT = """
import sys, uvicorn
from pearmut.cli import main
run = uvicorn.run
uvicorn.run = lambda *given, **options: run(*given, **options | {"host": "127.0.0.1"})
main()
"""


def made_up_items(count: int) -> list[dict[str, Any]]:
    """A six-turn context and six replies each."""
    rng = Random(count)

    def text() -> str:
        return " ".join(rng.choices(_WORDS, k=rng.randint(8, 22)))

    return [
        {
            "id": f"i{number}",
            "context": [
                {"role": ("assistant", "user")[n % 2], "content": text()} for n in range(6)
            ],
            "replies": {f"system-{n}": text() for n in range(6)},
        }
        for number in range(count)
    ]


class Server:
    command: list[str]
    variables: dict[str, str]
    annotators: Sequence[Annotator]
    imported: Cost

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]

    def call(self, *arguments: object) -> str:
        command, variables = [*self.command, *map(str, arguments)], os.environ | self.variables
        return subprocess.run(
            command, env=variables, cwd=self.folder, check=True, capture_output=True, text=True
        ).stdout

    def timed(self, *arguments: object) -> Cost:
        return cost_of([*self.command, *arguments], self.folder, self.variables)

    @contextmanager
    def serving(self, *arguments: str) -> Iterator[int]:
        """Gives the process id."""
        command = [*self.command, *arguments, "--port", str(self.port)]
        variables, log = os.environ | self.variables, self.folder / "server.log"
        with (
            log.open("w") as out,
            subprocess.Popen(
                command, env=variables, cwd=self.folder, stdout=out, stderr=out
            ) as server,
        ):
            try:
                while not self._listens():
                    if server.poll() is not None:
                        raise RuntimeError(f"{command} ended: {log.read_text()[-2000:]}")
                    time.sleep(0.1)
                yield server.pid
            finally:
                server.terminate()
        (self.folder / "data/.lock").unlink(missing_ok=True)  # Pearmut's, which bars a restart.

    def download(self, path: str, token: str = "") -> tuple[bytes, float]:
        address, start = f"http://127.0.0.1:{self.port}{path}", time.perf_counter()
        with urlopen(Request(address, headers={"Authorization": f"Bearer {token}"})) as answer:
            return answer.read(), time.perf_counter() - start

    def export(self) -> tuple[int, float]:
        """The pages that it holds, and the seconds that it took."""
        raise NotImplementedError

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Rejoinder(Server):
    def __init__(self, folder: Path, items: list[dict[str, Any]], database: str = "") -> None:
        super().__init__(folder)
        self.command = [sys.executable, "-m", "rejoinder"]
        self.variables = {"REJOINDER_HOME": str(folder), "DATABASE_URL": database, "REDIS_URL": ""}
        self.study = f"load-{os.urandom(4).hex()}"
        (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
        self.call("migrate")
        self.imported = self.timed("create", self.study, "items.jsonl", "--overlap", OVERLAP)
        self.call("createsuperuser", "--noinput", "--username", self.study, "--email", "")
        self.token = self.call("token", self.study).strip()
        links = self.call("invite", self.study, "--count", ANNOTATORS).split()
        self.annotators = [_OurAnnotator(link[link.index("/a/") :]) for link in links]

    def api(self) -> httpx.Client:
        address, header = f"http://127.0.0.1:{self.port}/api/", f"Bearer {self.token}"
        return httpx.Client(base_url=address, headers={"Authorization": header}, timeout=600)

    def session(self) -> str:
        """The value of a signed-in researcher's cookie."""
        code = "from django.test import Client; c = Client()\n"
        code += "c.force_login(User.objects.latest('pk')); print(c.session.session_key)"
        return self.call("shell", "-v", 0, "-c", code).strip()

    def fill(self, pages: int) -> None:
        command = [sys.executable, "-m", "benchmarks.filling", self.study, pages]
        cost_of(command, ROOT, self.variables)

    def export(self) -> tuple[int, float]:
        data, seconds = self.download(
            f"/api/studies/{self.study}/exports/ratings.jsonl", self.token
        )
        return len({json.loads(line)["page"] for line in data.splitlines()}), seconds


class Pearmut(Server):
    def __init__(self, folder: Path, items: list[dict[str, Any]], python: str) -> None:
        super().__init__(folder)
        self.command, self.variables = [python, "-c", _PEARMUT], {"PEARMUT_ROOT": str(folder)}
        users = [f"user-{number}" for number in range(ANNOTATORS)]
        tasks: list[list[object]] = [[] for _ in users]
        for number, item in enumerate(items):
            context = "\n".join(message["content"] for message in item["context"])
            page = [{"item_id": item["id"], "src": context, "tgt": item["replies"]}]
            for copy in range(OVERLAP):
                tasks[(OVERLAP * number + copy) % ANNOTATORS].append(page)
        sliders = [
            {"name": name, "min": 1, "max": top, "step": 1} for name, top in CRITERIA.items()
        ]
        info = {"assignment": "task-based", "protocol": "DA", "users": users, "sliders": sliders}
        campaign = {"campaign_id": "load", "info": info, "data": tasks}
        (folder / "study.json").write_text(json.dumps(campaign))
        self.imported = self.timed("add", "study.json")
        self.annotators = [_TheirAnnotator(user) for user in users]

    def export(self) -> tuple[int, float]:
        data, seconds = self.download("/download-annotations?campaign_id=load")
        return len(json.loads(data)["load"]), seconds


class _OurAnnotator:
    def __init__(self, path: str) -> None:
        self._path = path

    async def begin(self, connection: Connection) -> None:
        self._page = (await connection.post(f"{self._path}next", {}))["page"]

    async def submit(self, connection: Connection) -> None:
        answers = {reply["key"]: CRITERIA for reply in self._page["replies"]}
        path = f"{self._path}pages/{self._page['id']}"
        self._page = (await connection.post(path, {"answers": answers, "seconds": 40}))["page"]


class _TheirAnnotator:
    def __init__(self, user: str) -> None:
        self._who = {"campaign_id": "load", "user_id": user}

    async def begin(self, connection: Connection) -> None:
        self._page = await connection.post("/get-next-item", self._who)

    async def submit(self, connection: Connection) -> None:
        (item,) = self._page["payload"]
        answers = {system: {"sliders": CRITERIA} for system in item["tgt"]}
        # Its page sends the item back, which is how the texts reach its export.
        payload = {"annotation": [answers], "item": [item], "actions": [{"time": 1}, {"time": 41}]}
        number = self._page["info"]["item_i"]
        await connection.post("/log-response", self._who | {"item_i": number, "payload": payload})
        await self.begin(connection)
