"""The rating page in Chromium, and the dashboard's pages, on a large study.

python -m benchmarks.pages [--items 100000]

It needs `chromium` on PATH. Nearly all of its pages, three an item, are first filled with
simulated ratings.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from tabulate import tabulate

from benchmarks import load
from benchmarks.servers import OVERLAP, Rejoinder, made_up_items

# From the key's own time stamp to just after the first frame that has the next item.
_WATCH = """() => {
  window.painted = new Promise((resolve) => addEventListener("keydown", (event) => {
    const watcher = new MutationObserver(() => {
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
    });
    watcher.observe(document.getElementById("replies"), {childList: true});
  }, {once: true, capture: true}));
}"""
_SEARCHES = ("", "page=9000", "q=friday", "q=absent", "only=rated", "only=flagged")
_TABS = ("", "annotators/", "settings/", "report/", "preview/", *(f"items/?{s}" for s in _SEARCHES))


def rating_page(page: Page, link: str) -> dict[str, float]:
    sizes: list[int] = []
    page.on("response", lambda response: sizes.append(len(response.body())))
    page.goto(link, wait_until="networkidle")
    kilobytes, times = sum(sizes) / 1000, []
    page.keyboard.press("Enter")
    page.wait_for_selector("#replies .reply")
    for _ in range(30):
        page.keyboard.type("2" * 30)
        page.evaluate(_WATCH)
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.painted"))
    return {
        "rating page, KB": kilobytes,
        "Enter to paint, median ms": statistics.median(times),
        "Enter to paint, worst of 30": max(times),
    }


def dashboard(page: Page, address: str, server: Rejoinder) -> dict[str, float]:
    session = server.session()
    page.context.add_cookies([{"name": "rejoinder_session", "value": session, "url": address}])
    found = {}
    for path in (
        "/",
        "/jobs/",
        "/models/",
        f"/plan/?pilot={server.study}",
        *(f"/studies/{server.study}/{tab}" for tab in _TABS),
    ):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            if (status := page.request.get(address + path, max_redirects=0).status) != 200:
                raise RuntimeError(f"{path} answered {status}")
            times.append(time.perf_counter() - start)
        found[f"{path.replace(server.study, 'NAME')}, median ms"] = load.median_ms(times)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Rejoinder(Path(folder), made_up_items(items := parser.parse_args().items))
        server.fill(OVERLAP * (items - 100))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with server.serving("serve"):
            address = f"http://127.0.0.1:{server.port}"
            with server.api() as api:
                while (
                    api.get(f"studies/{server.study}/report").raise_for_status().status_code == 202
                ):
                    time.sleep(1)
            found = dashboard(browser.new_page(), address, server)
            link = server.call("invite", server.study).strip()
            found |= rating_page(browser.new_page(viewport={"width": 1440, "height": 900}), link)
    print(tabulate(found.items(), floatfmt=".0f", tablefmt="github"))


if __name__ == "__main__":
    main()
