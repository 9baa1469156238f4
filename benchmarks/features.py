"""Every feature that needs no model, through each interface, at three sizes.

python -m benchmarks.features [--items 300 3000 30000]

An item has six replies, each with three simulated ratings on five criteria.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx

from benchmarks.costs import Timed, cost_in, cost_of, print_costs
from benchmarks.inputs import varied_items, write_forms
from benchmarks.servers import OVERLAP, Rejoinder

_WORD_METRICS = "bleu,chrf,meteor,rouge_l,dist_2,self_bleu,richness"
_COMMANDS = {
    "`--help`": "--help",
    "`create --help`": "create --help",
    "`create`, CSV with a column a system": "create wide wide.csv",
    "`create`, xlsx": "create book wide.xlsx",
    "`create`, CSV with a row a reply": "create long long.csv",
    "`create`, chat logs": "create logs logs.jsonl",
    "`create`, pairs": "create pairs items.jsonl --protocol pairwise_turn",
    "`create`, a budget": "create contest items.jsonl --budget {items}0",
    "`create --ratings`": "create outside ratings.csv --ratings",
    "`extend`": "extend pairs more.jsonl",
    "`invite`, a link for ten items": "invite wide --count {tenth}",
    "`attach`": "attach {study} scores.csv",
    "`score`, seven word metrics": f"score items.jsonl --metrics {_WORD_METRICS}",
    "`score --study`, BLEU and METEOR": "score --study {study}",
    **{f"`export`, {kind}": f"export {{study}} -o out.{kind}" for kind in ("jsonl", "csv", "xlsx")},
    **{f"`report`, {kind}": f"report {{study}} -o out.{kind}" for kind in ("json", "html", "zip")},
    "`analyze`, ratings": "analyze ratings.csv --scores scores.csv",
    "`analyze`, comparisons": "analyze votes.csv --scores scores.csv",
    "`plan --pilot`": "plan --pilot ratings.csv",
    "`backup` of all these": "backup all.zip",
}
_OPENING = "from pathlib import Path\nfrom corpora.sources import load_items\n"
_PROGRAMS = {
    "`load_items`": "load_items([Path('items.jsonl')])",
    "`Scoring`, BLEU": "from metrics.automatic.scoring import Inputs, Scoring\n"
    "Scoring(Inputs(load_items([Path('items.jsonl')]).items)).score('bleu')",
    "`build_report`": "from metrics.statistics import build, files\n"
    "build.build_report(files.read_evidence(Path('ratings.csv')))",
}


def by_command(server: Rejoinder, items: int) -> Iterator[Timed]:
    yield "command", "`create`, items", server.imported
    for name, line in _COMMANDS.items():
        arguments = line.format(study=server.study, items=items, tenth=min(items // 10, 10_000))
        yield "command", name, server.timed(*arguments.split())
    restored = server.variables | {"REJOINDER_HOME": str(server.folder / "restored")}
    restoring = [*server.command, "restore", "all.zip"]
    yield "command", "`restore`", cost_of(restoring, server.folder, restored)
    for name, code in _PROGRAMS.items():
        yield "Python", name, cost_of([sys.executable, "-c", _OPENING + code], server.folder, {})


def by_request(server: Rejoinder, pid: int, api: httpx.Client) -> Iterator[Timed]:
    study, answers = f"studies/{server.study}", []
    session = {"Cookie": f"rejoinder_session={server.session()}"}

    def call(method: str, path: str, **options: object) -> Callable[[], None]:
        def work() -> None:
            while (answer := api.request(method, path, **options)).status_code == 202:  # type: ignore[arg-type]
                time.sleep(0.1)
            answers.append(answer.raise_for_status())

        return work

    def rest(name: str, method: str, path: str, **options: object) -> Timed:
        return "REST", name, cost_in(pid, call(method, path, **options))

    def page(name: str, path: str, tries: int = 3) -> Timed:
        load = call("GET", f"http://127.0.0.1:{server.port}/{path}", headers=session)
        return "page", name, min(cost_in(pid, load) for _ in range(tries))

    yield rest("report, with its job", "GET", f"{study}/report?format=zip")
    yield rest("report, stored, as xlsx", "GET", f"{study}/report?format=xlsx")
    for name in ("items", "annotators", "exports/ratings.jsonl", "exports/items.jsonl"):
        yield rest(name, "GET", f"{study}/{name}")
    for name in ("", "annotators/", "items/", "items/?q=absent", "settings/", "report/"):
        yield page(name or "overview", f"{study}/{name}")
    yield page("items of imported ratings", "studies/outside/items/")
    yield page("list of studies", "")
    for name in ("long.csv", "wide.xlsx", "items.jsonl"):
        file = {"files": (name, (server.folder / name).read_bytes())}
        yield rest(f"upload {name}", "POST", "uploads", files=file)
        upload = answers[-1].json()["id"]
        yield page(f"preview of {name}", f"uploads/{upload}/", tries=1)  # A second is cached.
    config = {"metrics": [], "design": {"overlap": OVERLAP}}
    yield rest(
        "create", "POST", "studies", json={"name": "new", "upload": upload, "config": config}
    )
    yield rest("clone", "POST", "studies/new/clone")
    for name, design in (
        ("raise the overlap", {"overlap": 4}),
        ("set a quota", {"overlap": 4, "quota": 50}),
    ):
        yield rest(name, "PUT", f"{study}/config", json={"metrics": [], "design": design})
    person = (
        f"{study}/annotators/{api.get(f'{study}/annotators').json()['results'][-1]['annotator']}"
    )
    yield rest("exclude an annotator", "PATCH", person, json={"excluded": True})
    yield rest("reinstate them", "PATCH", person, json={"excluded": False})
    yield rest("erase them", "DELETE", person)
    yield rest("delete the rated study", "DELETE", f"{study}?confirm={server.study}")


def measure(count: int) -> Iterator[Timed]:
    with tempfile.TemporaryDirectory() as folder:
        server = Rejoinder(Path(folder), items := varied_items(count))
        write_forms(items, server.folder)
        server.fill(OVERLAP * count)
        yield from by_command(server, count)
        server.call("shell", "-c", "Job.objects.all().delete()")  # Those of the other studies.
        with server.serving("serve") as pid, server.api() as api:
            time.sleep(2)  # For its workers to start.
            yield from by_request(server, pid, api)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[300, 3000, 30_000])
    sizes = parser.parse_args().items
    print_costs([f"{count:,} items" for count in sizes], map(measure, sizes))


if __name__ == "__main__":
    main()
