import json
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.items import Item, ItemSet, Message, System
from corpora.items_file import read_items, write_items
from corpora.sources import load_items
from tests.inputs import CASES, item_records, write_lines

GOOD = json.dumps(item_records(1)[0])
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


def test_awkward_replies_are_read_as_written():
    first = load_items([CASES / "awkward-replies.jsonl"]).items[0]
    assert first.id == "007"
    assert list(first.replies.values()) == [
        "007",
        "NA",
        "None",
        "1",
        "",
        'It is "4,2",\nthen the star key.',
    ]


def test_half_a_surrogate_pair_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"lone-surrogate\.jsonl, line 2: .*surrogate"):
        load_items([CASES / "lone-surrogate.jsonl"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "x", "context": [', "not valid JSON"),
        ('{"id": "x", "context": [], "replies": {"FIR": "b"}}', "'FIR' is also spelled 'fir'"),
        ("[1]", "should be a JSON object"),
        (GOOD, "i0 is used twice"),
        ('{"context": [], "replies": {"a": "b"}}', "`id` is missing"),
        ('{"id": "x", "context": []}', "`replies` is missing"),
        ('{"id": "x", "context": [], "replies": {"a": "b", "a": "c"}}', "'a' appears twice"),
        ('{"id": "x", "context": [], "replies": {"a": ["b"]}}', "`replies.a` should be text"),
        ('{"id": "x", "context": [{"role": "cat", "content": ""}], "replies": {"a": "b"}}', "role"),
        ('{"id": "x", "context": [], "replies": {"a": "\\u0000"}}', "NUL"),
        ('{"id": "x", "context": [], "replies": {"a": NaN}}', "NaN"),
        (json.dumps({"id": "x", "context": [], "replies": {"a": "b" * 30_001}}), "30,000"),
        ('{"id": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    path = tmp_path / "items.jsonl"
    path.write_text(f"{GOOD}\n\n{line}\n")
    with pytest.raises(InputError, match=rf"items\.jsonl, line 3: .*{cause}"):
        load_items([path])


def test_a_json_array_names_the_line_of_the_bad_element(tmp_path):
    path = tmp_path / "items.json"
    path.write_text(f'[\n{GOOD},\n\n{{"id": 2}}\n]')
    with pytest.raises(InputError, match="line 4: `context` is missing"):
        load_items([path])


def test_a_table_gives_the_same_items_however_it_was_saved(tmp_path):
    rows = [
        ["My replies"],
        [],
        ["Item", "Context", "System ", "Reply", "Reference"],
        [3, "User: Hi\nSystem: Hello\nUser: A room?", "a", "NA", "Yes."],
        [3, "", "b", "007", ""],
    ]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "items.xlsx")
    text = "\r\n".join(";".join(f'"{cell}"' for cell in row) for row in rows)
    (tmp_path / "items.csv").write_bytes(text.encode("utf-8-sig"))
    context = (Message("user", "Hi"), Message("system", "Hello"), Message("user", "A room?"))
    expected = [Item("3", context, {"a": "NA", "b": "007"}, ("Yes.",))]
    assert load_items([tmp_path / "items.xlsx"]).items == expected
    assert load_items([tmp_path / "items.csv"]).items == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,Hi,a,Again", "second reply from a"),
        ("1,Bye,b,Hello", "different `context`"),
        ("1,Hi,b,Yes, of course", "more cells"),
        ('1,Hi,b,"Never closed', "quotation mark"),
        ("1,Hi,b", "ends before"),
        ("1,Hi,b,caf\xe9", "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, cause):
    path = tmp_path / "items.csv"
    path.write_bytes(f"item,context,system,reply\n1,Hi,a,Hello\n{row}\n".encode("latin-1"))
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        load_items([path])


def test_a_missing_or_empty_file_says_so(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        load_items([tmp_path / "absent.jsonl"])
    with pytest.raises(InputError, match="holds no items"):
        load_items([write_lines(tmp_path / "empty.jsonl", [])])


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4))
def test_any_text_survives_writing_and_reading(texts):
    items = [Item(str(n), (Message("user", a, b),), {"s": b}) for n, (a, b) in enumerate(texts)]
    item_set = ItemSet(items, {"s": System("control", {"seed": 1})})
    with TemporaryDirectory() as folder:
        write_items(item_set, Path(folder, "items.jsonl"))
        assert read_items(Path(folder, "items.jsonl")) == item_set
