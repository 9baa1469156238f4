"""Drives the pages in Chromium."""

import os
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.system.services import program

LAPTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


def start(page, link):
    page.goto(link)
    page.get_by_role("button", name="Start rating").click()
    expect(page.locator("#sheet")).to_be_visible()


def texts(page):
    return page.locator("#replies .said > p").all_text_contents()


def chosen(page):
    return "".join(page.locator("#replies :checked").evaluate_all("all => all.map(i => i.value)"))


def first_account(page, link):
    page.goto(link)
    page.get_by_label("Username").fill("researcher")
    for field in page.get_by_label("Password").all():
        field.fill("a long test phrase")
    page.get_by_role("button", name="Create the account").click()
    expect(page.get_by_role("heading", name="Studies", exact=True)).to_be_visible()


def accessible(page):
    rules = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
    options = {"runOnly": rules, "resultTypes": ["violations"]}  # Listing each pass takes long.
    results = Axe().run(page, options=options)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def look(page, name):
    """Checks the page at both sizes. REJOINDER_TEST_SCREENSHOTS may name a folder for pictures."""
    for size, scheme in ((PHONE, "dark"), (LAPTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("REJOINDER_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)
        accessible(page)
