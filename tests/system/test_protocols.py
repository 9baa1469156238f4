"""Each protocol in Chromium, from link to report, on the files in examples/protocols."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.echo_server import SYSTEMS, echo_server
from tests.system.browser import look, start
from tests.system.services import Site

EXAMPLES = Path(__file__).parents[2] / "examples" / "protocols"
PROTOCOLS = ("single_turn", "pairwise_turn", "single_dialogue", "pairwise_dialogue")


@pytest.fixture(scope="module")
def server():
    with echo_server() as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, server):
    site = Site(tmp_path_factory.mktemp("site"), **server.variables)
    with site.serving():
        yield site


def keys(page, is_good):
    """Digits that favour the good text: by choosing it, or with a 5 against a 1."""
    for selector in ("#sides p", ".whole-dialogue .dialogue ol", "#replies .said > p"):
        if texts := page.locator(selector).all_text_contents():
            break
    if page.locator(".pairwise").count():
        return ("1" if is_good(texts[0]) else "2") * 3
    unrated = texts[-1:] if page.locator(".live").count() else texts
    return "".join("555" if is_good(text) else "111" for text in unrated)


def preferred(site, study):
    systems = json.loads(site.run("report", study))["criteria"]["preference"]["systems"]
    rows = [json.loads(line) for line in site.run("export", study).splitlines()]
    if "left" in rows[0]:
        assert len(systems) == 2
        return {row[row["preference"]] for row in rows}
    return {name for name, mean in systems.items() if mean["value"] == 5}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_stored_replies_are_judged_by_keyboard(page, site, protocol):
    items = EXAMPLES / ("dialogues.jsonl" if "dialogue" in protocol else "replies.jsonl")
    rubric = "comparison" if "pair" in protocol else "conversation"
    site.run("create", protocol, items, "--protocol", protocol, "--rubric", rubric)
    start(page, site.invite(protocol, 1)[0])
    pages = 8 if protocol == "single_dialogue" else 4
    for number in range(1, pages + 1):
        expect(page.locator("#count")).to_have_text(f"Page {number} of at most {pages}")
        page.keyboard.type(keys(page, lambda text: "?" in text.replace("evening?", "")))
        if number == 1 and protocol != "single_turn":
            look(page, protocol)
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert preferred(site, protocol) == {"curious"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_live_chat_outlives_a_failure_and_a_reload(page, site, server, protocol):
    name, rubric = f"live-{protocol}", "comparison" if "pair" in protocol else "conversation"
    (site.folder / "live.toml").write_text(
        f"live = true\n[chat]\nturns = 2\nseconds = 0.1{SYSTEMS}"
    )
    options = ("--protocol", protocol, "--rubric", rubric, "--config", "live.toml", "--count", 1)
    site.run("create", name, EXAMPLES / "openings.jsonl", *options)
    responses = []
    page.on("response", lambda response: responses.append(response))
    start(page, site.invite(name, 1)[0])
    assert sum(len(response.body()) for response in responses) < 60_000
    boxes = page.get_by_label("Your message").all()
    server.failing = True
    page.keyboard.press("Enter")  # The opening is already in the box.
    expect(page.get_by_text("No reply came")).to_be_visible(timeout=30_000)
    server.failing = False
    pages = 1 if "pair" in protocol else 2
    for number in range(1, pages + 1):
        expect(page.locator("#count")).to_contain_text(f"Page {number}")
        for turn in (1, 2):
            for index, box in enumerate(boxes):
                box.fill(f"Table for {turn}2{index}")
                page.reload()
                box.press("Enter")
                expect(
                    page.locator(
                        "#sheet p:visible", has_text=f"said Table for {turn}2{index}"
                    ).first
                ).to_be_visible(timeout=30_000)
            if "turn" in protocol or turn == 2:
                if "dialogue" in protocol:
                    page.locator("#replies input").first.focus()
                page.keyboard.type(keys(page, lambda text: "#1" in text))
        if number == 1:
            look(page, name)
        page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert preferred(site, name) == {"birch"}


def test_the_live_example_chats_with_a_real_model(page, site):
    pytest.importorskip("transformers")
    site.run("create", "real", EXAMPLES / "openings.jsonl", "--config", EXAMPLES / "live.toml")
    start(page, site.invite("real", 1)[0])
    page.keyboard.press("Enter")
    expect(page.locator("#context .assistant p")).to_contain_text(" ", timeout=240_000)
