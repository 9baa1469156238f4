import json
import uuid

import pytest
from playwright.sync_api import expect

from tests.annotation.test_entry import EXIT, PRACTICE, PROLIFIC, from_prolific
from tests.inputs import CASES, CRITERIA, item_records, write_lines
from tests.system.browser import (
    LAPTOP,
    PHONE,
    accessible,
    chosen,
    first_account,
    start,
    texts,
)
from tests.system.services import Site

KEYS = "111112222233333123353211423121"
USUAL = (
    "i have [value_count] [value_pricerange] hotels in the [value_area] with parking and wifi. "
    "would you like me to book a room at [hotel_name] for you, option "
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    with site.serving("--demo"):
        yield site


@pytest.fixture
def study(site):
    class Study:
        name = uuid.uuid4().hex

        def open(self, page, items, config=""):
            if isinstance(items, list):
                items = write_lines(site.folder / "items.jsonl", items)
            (site.folder / "study.toml").write_text(config, encoding="utf-8")
            site.run("create", self.name, items, "--config", "study.toml")
            (self.link,) = site.invite(self.name, 1)
            start(page, self.link)

        def rows(self):
            return [json.loads(line) for line in site.run("export", self.name).splitlines()]

        def keys(self):
            """The stored ratings, in the order of the page."""
            return "".join(str(row[criterion]) for row in self.rows() for criterion in CRITERIA)

    return Study()


def test_thirty_digits_and_enter_rate_a_page_that_fits_a_laptop(page, study):
    records = item_records(2)
    turns = [
        "I need a cheap hotel in the north with free parking, if you have one.",
        "Certainly. I have several of those. Do you mind how many stars it has?",
    ]
    records[0]["context"] = [
        {"role": ("user", "assistant")[n % 2], "content": turns[n % 2]} for n in range(7)
    ]
    records[0]["replies"] = {name: USUAL + str(n) for n, name in enumerate(records[0]["replies"])}
    study.open(page, records)
    for part in page.locator("#context li, #replies .reply, #submit").all():
        expect(part).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") <= 900
    assert page.locator("#replies .chip").all_text_contents()[:4] == [
        "number",
        "price range",
        "area",
        "hotel name",
    ]
    shown = [text[-1] for text in texts(page)]

    for index, key in enumerate(KEYS):
        expect(page.locator(f"[data-guide={CRITERIA[index % 5]}]")).to_be_in_viewport(ratio=1)
        expect(page.locator("[data-guide]:visible")).to_have_count(1)
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("Page 2 of")
    assert (study.keys(), chosen(page)) == (KEYS, "")
    assert [row["text"][-1] for row in study.rows()] == shown
    page.keyboard.type("2" * 30 + "\n")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()


def test_a_long_conversation_opens_at_its_end_and_says_that_there_is_more(page, study):
    records = item_records(2)
    records[0]["context"] = [f"This is turn {n}." for n in range(30)]
    study.open(page, records)
    expect(page.get_by_text("This is turn 29.")).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("scroll up")).to_be_visible()
    page.keyboard.type(KEYS + "\n")
    expect(page.get_by_text("scroll up")).to_be_hidden()


def test_corrections_leave_one_value_and_an_unfinished_page_is_not_sent(page, study):
    study.open(page, item_records(1))
    first = page.locator("#replies .scale").first
    for value in "232":
        first.get_by_label(value).check()
    page.keyboard.type("2" + "5" + "1")  # 5 is off the second scale, so it is not taken.
    page.keyboard.press("Backspace")
    page.keyboard.type("3\n")
    expect(page.locator("#status")).to_have_text("28 still to rate.")
    assert (chosen(page), study.rows()) == ("23", [])
    page.keyboard.type("1" * 28)
    page.get_by_label("Comment").press_sequentially("Reply 3 was odd\n")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert (study.keys(), study.rows()[0]["comment"]) == ("23" + "1" * 28, "Reply 3 was odd")


def test_a_draft_survives_a_reload_whether_or_not_the_server_had_it(page, study, browser):
    study.open(page, item_records(1))
    order = texts(page)
    page.route("**/draft", lambda route: route.abort())
    page.keyboard.type(KEYS[:7])
    expect(page.locator("#status")).to_contain_text("No connection")
    page.unroute("**/draft")
    page.reload()
    expect(page.locator("#status")).to_have_text("Draft saved")
    page.keyboard.type(KEYS[7:9])
    assert (texts(page), chosen(page)) == (order, KEYS[:9])
    expect(page.locator("#status")).to_have_text("Draft saved")

    with browser.new_context() as elsewhere:
        other = elsewhere.new_page()
        other.goto(study.link)
        expect(other.locator("#replies :checked")).to_have_count(9)
        assert (texts(other), chosen(other)) == (order, KEYS[:9])


def test_a_failed_submit_keeps_the_answers_and_is_retried_once_only(page, study):
    study.open(page, item_records(2))
    faults = [
        lambda route: route.abort(),
        lambda route: route.fulfill(status=500, body="{}"),
        lambda route: (route.fetch(), route.abort()),  # Stored, but the answer is lost.
    ]
    page.route("**/pages/*", lambda route: faults.pop(0)(route) if faults else route.continue_())
    page.keyboard.type(KEYS + "\n")
    expect(page.locator("#status")).to_contain_text("Not submitted yet")
    assert chosen(page) == KEYS
    expect(page.locator("#count")).to_contain_text("Page 2 of", timeout=20_000)
    assert (study.keys(), faults) == (KEYS, [])


def test_a_second_tab_cannot_overwrite_without_asking(page, study):
    study.open(page, item_records(2))
    other = page.context.new_page()
    other.goto(study.link)
    expect(other.locator("#sheet")).to_be_visible()
    assert texts(other) == texts(page)
    page.keyboard.type("1" * 30 + "\n")
    expect(page.locator("#count")).to_contain_text("Page 2 of")
    other.keyboard.type(KEYS + "\n")
    expect(other.locator("#conflict")).to_contain_text("already submitted")
    assert (study.keys(), chosen(other)) == ("1" * 30, KEYS)
    other.get_by_role("button", name="Replace").click()
    expect(other.locator("#count")).to_contain_text("Page 2 of")
    assert study.keys() == KEYS


def test_awkward_replies_are_shown_as_written(page, study):
    study.open(page, CASES / "awkward-replies.jsonl")
    for number, line in enumerate(
        (CASES / "awkward-replies.jsonl").read_text("utf-8").splitlines(), 1
    ):
        expect(page.locator("#count")).to_have_text(f"Page {number} of at most 3")
        expected = {text or "(empty)" for text in json.loads(line)["replies"].values()}
        assert sorted(texts(page)) == sorted(expected)
        assert page.title() != "x"
        if number == 3:
            expect(page.get_by_text("اسأل")).to_have_css("direction", "rtl")
        page.keyboard.type("1" * 5 * len(expected) + "\n")


def test_an_earlier_page_is_edited_and_the_current_draft_is_still_there(page, study):
    study.open(page, item_records(3))
    page.keyboard.type(KEYS + "\n")
    expect(page.locator("#count")).to_contain_text("Page 2")
    page.keyboard.type("321")
    page.get_by_role("button", name="Previous page").press("Enter")
    expect(page.locator("#count")).to_have_text("An earlier page")
    assert chosen(page) == KEYS
    page.keyboard.type("3\n")
    expect(page.locator("#count")).to_contain_text("Page 2")
    assert (chosen(page), study.keys()) == ("321", "3" + KEYS[1:])
    assert {row["revision"] for row in study.rows()} == {2}

    page.get_by_label("Flag item").check()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Skip").press("Enter")
    expect(page.locator("#count")).to_have_text("Page 2 of at most 2")
    expect(page.get_by_label("Flag item")).not_to_be_checked()
    page.keyboard.type("2" * 30 + "\n")
    page.get_by_role("button", name="Change my ratings").click()
    expect(page.locator("#replies :checked")).to_have_count(30)
    assert chosen(page) == "2" * 30


@pytest.mark.parametrize("count", [2, 12])
def test_any_scale_is_rated_by_keyboard_with_long_right_to_left_replies(page, study, count):
    (record,) = item_records(1)
    record["replies"] = {
        f"s{n}": "مرحبا بك في الفندق " * (1 + 15 * n) + str(n) for n in range(count)
    }
    config = """
        criteria = [
          {key = "tone", levels = {-2 = "Cold", 2 = "Warm"}},
          {key = "worth", levels = {0 = "None", 100 = "Perfect"}},
        ]
        briefing = {language = "ar", tags = ["Rude"]}
    """
    study.open(page, [record], config)
    page.keyboard.type("-2" + "101\n" + "1\n")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("still to rate")
    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        accessible(page)
    page.keyboard.type("73\n" + "-15\n" * (count - 1) + "\n")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    rated = [(row["tone"], row["worth"]) for row in study.rows()]
    assert rated == [(-2, 73)] + [(-1, 5)] * (count - 1)


def test_a_participant_who_fails_practice_twice_is_sent_back_with_the_return_code(page, site):
    config = "[briefing]\npass_mark = 1.0\n" + PRACTICE + PROLIFIC
    (site.folder / "prolific.toml").write_text(config)
    items = write_lines(site.folder / "items.jsonl", item_records(1))
    site.run("create", "prolific", items, "--config", "prolific.toml")
    link = site.run("invite", "prolific", "--open").strip()
    page.goto(link)
    expect(page.get_by_text("Prolific ID is missing")).to_be_visible()
    page.goto(from_prolific(link))
    page.get_by_role("button", name="Join").click()
    page.get_by_role("button", name="Start rating").click()
    for attempt in (1, 2):
        expect(page.locator("#replies :enabled")).to_have_count(17)
        expect(page.get_by_text("Each page shows")).to_be_visible(visible=attempt == 2)
        page.keyboard.type("33335\n")
        page.get_by_role("button", name="Continue").press("Enter")
    page.goto(from_prolific(link))
    expect(page.get_by_role("link", name="Prolific")).to_have_attribute("href", EXIT + "BACK1")


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_the_rating_page_is_accessible_and_small(page, site, size, scheme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.goto(site.invite("demo", 1)[0])
    assert 20_000 < sum(len(response.body()) for response in responses) < 60_000
    accessible(page)
    page.keyboard.press("Enter")
    expect(page.locator("#sheet")).to_be_visible()
    page.keyboard.type("123")
    accessible(page)


def test_a_newcomer_signs_up_and_sees_the_simulated_report(page, site):
    first_account(page, site.links["Dashboard"])
    page.goto(f"{site.address}/studies/demo-simulated/report/")
    expect(page.get_by_role("heading", name="Verdict")).to_be_visible(timeout=120_000)
    assert (
        page.locator("figure img").evaluate_all("all => all.map(i => i.naturalWidth > 0)")
        == [True] * 6
    )
    expect(page.locator("#scores")).to_contain_text("BERTScore")
    for size, scheme in ((LAPTOP, "dark"), (PHONE, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        for path in ("/", "/studies/demo-simulated/report/", "/jobs/", "/plan/"):
            page.goto(site.address + path)
            accessible(page)
