"""docs/tutorial.md, step by step, in the browser alone."""

import json

from playwright.sync_api import expect

from tests.system.browser import LAPTOP, chromium, first_account, look, texts
from tests.system.services import Site

PUBLISHED = ("ubar", "pptod", "augpt", "soloist")


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def set_up(page, data):
    click(page, "New study", "link")
    look(page, "upload")
    woz = data / "multiwoz"
    files = [*(woz / "2.1").glob("test*"), *(woz / "db").glob("*_db.json")]
    files += [next((data / "multiwoz-systems").glob(f"{name}.*")) for name in PUBLISHED]
    page.get_by_label("Your files").set_input_files(files)
    click(page, "Preview")
    page.get_by_label("Title").fill("Booking replies")
    page.get_by_label("Overlap").fill("2")
    page.get_by_label("Count").fill("3")
    page.get_by_label("Original").check()
    page.get_by_label("Control").check()
    expect(page.locator("#preview h2")).to_have_text("Preview: 3 items, 6 systems", timeout=90_000)
    look(page, "import")
    click(page, "Create the study")

    click(page, "Settings", "link")
    page.get_by_label("Guidelines").fill("Judge each reply **as the customer** would.")
    page.get_by_label("Show the grounding").check()
    click(page, "Use the thesis’s fault tags")
    click(page, "Add a question")
    page.locator("#questions").get_by_label("Question").fill("Is English your first language?")
    page.get_by_label("Choices").fill("Yes\nNo")
    click(page, "Add a practice reply")
    practice = {"Context": "I need a cheap hotel.", "Reply": "The train leaves at nine."}
    practice |= {"Criterion": "relevance", "Lowest": "1", "Highest": "1"}
    for label, text in (practice | {"Feedback": "The user asked about hotels."}).items():
        page.locator("#practice").get_by_label(label).fill(text)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    look(page, "settings")
    click(page, "Overview", "link")
    click(page, "Make an open link")
    look(page, "overview")
    return page.get_by_label("The open link").input_value()


def take_part(page, link, look):
    page.goto(link)
    look(page, "join")
    click(page, "Join the study")
    look(page, "consent")
    click(page, "I agree")
    look(page, "guidelines")
    click(page, "Continue")
    look(page, "questions")
    page.get_by_label("Is English").select_option("No")
    click(page, "Continue")
    expect(page.locator("#count")).to_have_text("Practice 1 of 1")
    page.keyboard.type("33333\n")
    expect(page.get_by_text("Not quite. Relevance: we expected 1.")).to_be_visible()
    look(page, "practice")
    page.keyboard.press("Enter")
    for number in range(1, 4):
        expect(page.locator("#count")).to_have_text(f"Page {number} of at most 3")
        # Scripted ratings, by length: they are not judgments.
        page.keyboard.type("".join(f"3{len(t) % 3 + 1}32{len(t) % 5 + 1}" for t in texts(page)))
        if number == 1:
            page.get_by_text("Tag a fault").first.click()
            page.get_by_label("Repeats itself").first.check()
            page.get_by_label("Comment").fill("A scripted comment.")
            look(page, "rating")
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    look(page, "done")
    click(page, "Withdraw", "link")
    look(page, "withdraw")


def test_four_published_systems_are_compared_in_the_browser_alone(tmp_path, data):
    site = Site(tmp_path)
    with site.serving(), chromium() as browser:
        page = browser.new_page(viewport=LAPTOP)
        page.set_default_timeout(90_000)
        first_account(page, site.links["Dashboard"])
        link = set_up(page, data)
        for looking in (look, lambda *_: None):
            take_part(browser.new_page(viewport=LAPTOP), link, looking)
        expect(page.get_by_text("6 of 6 pages rated")).to_be_visible(timeout=15_000)
        click(page, "Report", "link")
        expect(page.get_by_role("heading", name="Fault tags")).to_be_visible(timeout=120_000)
        with page.expect_download() as download:
            click(page, "JSON", "link")
        report = json.loads(download.value.path().read_text())
        for tab in ("Annotators", "Items", "Models", "API"):
            page.get_by_role("link", name=tab, exact=True).first.click()
            look(page, tab.lower())
        study = "/studies/booking-replies"
        for path in (
            "/tokens/",
            "/sign-in/",
            "/chats/new",
            "/nowhere",
            "/jobs/1/",
            "/models/train",
            f"{study}/systems/new",
        ):
            page.goto(site.address + path)
            look(page, path.strip("/").replace("/", "-"))
    assert set(report["systems"]) == {*PUBLISHED, "original", "control"}
    assert (report["counts"]["pages"], report["counts"]["annotators"]) == (6, 2)
    assert sum(tally["count"] for tally in report["faults"]["Repeats itself"].values()) >= 2
