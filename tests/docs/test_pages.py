import re

import pytest
from django.core.management import get_commands

from docs import reference
from rejoinder.cli import USAGE
from tests.docs.pages import FENCED, PAGES, ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        found = page.parent / target if target else page
        assert found.exists(), target
        assert not anchor or anchor in anchors(found), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_current(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == reference.PAGES[name](), "run `python -m docs.reference`"


def test_help_lists_every_command():
    ours = {name for name, app in get_commands().items() if app == "annotation"} - {"migrate"}
    assert set(re.findall(r"^  (\w+)", USAGE, re.M)) == ours
