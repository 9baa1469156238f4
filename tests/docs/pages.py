"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def examples(language):
    return [
        pytest.param(found[2], id=f"{page.stem}-{text.count(chr(10), 0, found.start()) + 1}")
        for page, text in ((page, page.read_text(encoding="utf-8")) for page in PAGES)
        for found in FENCED.finditer(text)
        if found[1] == language
    ]
