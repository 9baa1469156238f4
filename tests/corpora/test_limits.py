import gzip
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from corpora import limits
from corpora.errors import InputError
from corpora.sources import describe, load_items
from tests.inputs import item_records, write_lines

GOOD = item_records(1)[0]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("key", "make", "limit"),
    [
        ("id", lambda n: "x" * n, limits.MAX_NAME),
        ("context", lambda n: ["x" * n], limits.MAX_TEXT),
        ("context", lambda n: ["x"] * n, limits.MAX_MESSAGES),
        ("replies", lambda n: {f"s{k}": "x" for k in range(n)}, limits.MAX_SYSTEMS),
        ("grounding", lambda n: nested(n - 1), limits.MAX_NESTING),
    ],
)
def test_a_limit_can_be_reached_but_not_passed(tmp_path, key, make, limit):
    path = tmp_path / "items.jsonl"
    assert load_items([write_lines(path, [GOOD | {key: make(limit)}])]).items
    with pytest.raises(InputError, match=f"line 1: .*limit (of|is) {limit:,}"):
        load_items([write_lines(path, [GOOD | {key: make(limit + 1)}])])


def test_too_many_items_are_refused_before_they_are_parsed(tmp_path):
    path = tmp_path / "items.jsonl"
    write_lines(path, [GOOD | {"id": n} for n in range(10_001)])
    path.write_text(path.read_text() + "{\n" * limits.MAX_ITEMS)
    with pytest.raises(InputError, match="more items than the limit of 250,000"):
        load_items([path])


def test_too_many_items_or_columns_in_a_table_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("corpora.formats.table_items.MAX_ITEMS", 2)
    path = tmp_path / "t.csv"
    path.write_text("prompt,a,b\n" + "Hi,Yes sir,No sir\n" * 3)
    with pytest.raises(InputError, match=r"line 4: .*more items than the limit"):
        load_items([path])
    path.write_text(",".join(f"c{n}" for n in range(limits.MAX_COLUMNS + 1)))
    with pytest.raises(InputError, match="more columns than the limit of 1,000"):
        describe([path])


@pytest.mark.parametrize("name", ["t.zip", "t.xlsx", "t.csv.gz", "two.csv.gz"])
def test_what_unpacks_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("corpora.files.MAX_UNPACKED_BYTES", 10_000)
    path, text = tmp_path / name, b"prompt,a,b\n" * 1000
    if name.endswith(".gz"):  # Only the last part of a gzip file states its size.
        path.write_bytes(gzip.compress(text) + (gzip.compress(b"\n") if "two" in name else b""))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.csv", text)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        describe([path])


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "t.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 1 GiB"):
        describe([path])


def test_a_sheet_with_a_far_cell_or_a_failed_formula_is_refused(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet("Far").write(100_000, 999, "x")
    with pytest.raises(InputError, match="Far spans more cells than the limit"):
        describe([path])
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["prompt", "reply"])
        sheet.write(1, 0, "Hi")
        sheet.write_formula(1, 1, "=Hello", value="#NAME?")
    with pytest.raises(InputError, match=r"line 2: .*error #NAME\?"):
        load_items([path])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv.gz", gzip.compress(b"prompt,a,b\n" * 99)[:-9], "cut short"),
        ("t.zip", b"PK", "not a zip archive"),
        ("t.xlsx", b"prompt,a,b", "cannot be read as a workbook"),
        ("t.csv", "prompt,a,b".encode("utf-16"), "save the file as UTF-8"),
        ("t.csv", b"\n \n", "empty"),
        ("t.json", b'[{"prompt": "Hi", "a": "b"}', "not valid JSON"),
        ("t.json", b'[{"prompt": "Hi", "a": "b"}] [', "not valid JSON"),
    ],
    ids=range(7),
)
def test_a_damaged_file_says_so(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_items([tmp_path / name])


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs/files.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert (limits.size_text(value) if "BYTES" in name else f"{value:,}") in manual, name
