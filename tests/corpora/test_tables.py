import csv
import gzip
import json
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from corpora.errors import InputError
from corpora.items import Message
from corpora.sources import Columns, Reading, describe, load_items, load_ratings
from tests.inputs import CASES, item_records, write_lines

ASKED = [f"Is there a table for {n} people?" for n in range(6)]
CELLS = {
    "id": [f"q{n}" for n in range(6)],
    "asked": ASKED,
    "said": [f"Yes, we have a table for {n}." for n in range(6)],
    "number": ["3", "4,5", "", "1", "2", "5"],
    "label": ["easy", "hard"] * 3,
    "sparse": ["This one needs a second look.", "", "", "", "", ""],
    "name": ["GPT-4", "Ours"] * 3,
}


def saved(path, rows, separator=","):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for y, row in enumerate(rows):
                for x, cell in enumerate(row):
                    sheet.write_string(y, x, cell)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return path


def table(tmp_path, header):
    """`Prompt=asked` heads a column of questions; a bare heading heads replies."""
    columns = [[*part.split("="), "said"][:2] for part in header.split(",")]
    cells = [[heading, *CELLS[kind]] for heading, kind in columns]
    return saved(tmp_path / "table.csv", list(zip(*cells, strict=True)))


def wide(*systems, **roles):
    return Columns(systems=systems, **roles)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Prompt=asked,GPT-4,Ours", wide("GPT-4", "Ours", context="Prompt")),
        ("=id,history=asked,alder,birch", wide("alder", "birch", context="history")),
        (
            "Question ID=id,Question=asked,Gold,alder,Llama 3,Notes,Score=number,Topic=label",
            wide("alder", "Llama 3", item="Question ID", context="Question", reference="Gold"),
        ),
        (
            "prompt=asked,Reply (A),Reply (B),Anmerkungen,fluency=number",
            wide("Reply (A)", "Reply (B)", context="prompt"),
        ),
        (
            "context=asked,question=asked,a,b,conversation_id=id,Knowledge",
            wide(
                "a",
                "b",
                context="context",
                message="question",
                dialogue="conversation_id",
                fact="Knowledge",
            ),
        ),
        (
            "Input=asked,Model Name=name,Output,Score=number",
            Columns(context="Input", system="Model Name", reply="Output"),
        ),
        (
            "question=asked,answer,model=name,prediction",
            Columns(context="question", system="model", reply="prediction", reference="answer"),
        ),
        (
            "prompt=asked,meta-llama/Llama-3,GPT-4,GPT-4 notes,GPT-4 tokens=number,Source",
            wide("meta-llama/Llama-3", "GPT-4", context="prompt"),
        ),
        ("dialogue=asked,Response", Columns(context="dialogue", reply="Response")),
    ],
)
def test_usual_headings_are_guessed(tmp_path, header, expected):
    found = describe([table(tmp_path, header)])
    assert (found.kind, found.guess, found.doubt) == ("items", expected, "")


@pytest.mark.parametrize(
    ("header", "doubt"),
    [
        ("prompt=asked,a,b,Hinweis=sparse", "`Hinweis` may not be a system: many of its cells"),
        ("prompt=asked,a,b,level=label", "`level` may not be a system: it holds short labels"),
        ("prompt=asked,system prompt,a,b", "`system prompt` may not be a system: its heading"),
        ("prompt=asked,a,b,low temperature", "`low temperature` may not be a system: its heading"),
        ("scene,prompt=asked,a,b", "`scene` may not be a system: it stands before"),
        ("prompt=asked,answer,a,b", "`answer` may not be a system: it could be the reference"),
        ("prompt=asked,model_a=name,response_a,response_b", "`model_a` may not be a system"),
        ("prompt=asked,question=asked,a,b", "both `prompt` and `question`"),
        ("prompt=asked,a,a", "the column `a` appears twice"),
        ("prompt=asked,a,,b", "heading is missing"),
        ("eins=asked,zwei,drei", "no column is named like a context"),
        ("prompt=asked,model=name,said", "no column is named like a reply"),
    ],
)
def test_an_unsure_guess_is_shown_but_never_loaded(tmp_path, header, doubt):
    path = table(tmp_path, header)
    assert doubt in describe([path]).doubt
    with pytest.raises(InputError, match=f"table.csv, line 1: .*{doubt}"):
        load_items([path])


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_table_with_no_known_heading_is_mapped_by_hand(tmp_path, name):
    rows = [["Vergleich, März"], [], ["Eins", " Zwei", "Drei"], ["Hi; du", "a, b", "c"]]
    path = saved(tmp_path / name, [*rows, ["Tschüss", "d", "e"]], ";")
    found = describe([path])
    assert (found.columns, found.rows[0]) == (["Eins", "Zwei", "Drei"], rows[3])
    reading = Reading(columns=wide("Zwei", "Drei", context="Eins"))
    assert Reading.model_validate_json(reading.model_dump_json()) == reading
    first = load_items([path], reading).items[0]
    assert first.context == (Message("user", "Hi; du"),)
    assert first.replies == {"Zwei": "a, b", "Drei": "c"}
    with pytest.raises(InputError, match=r"no column `Vier` \(the columns are Eins, Zwei, Drei"):
        load_items([path], Reading(columns=wide("Vier", context="Eins")))


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t"), ("t.xlsx", "")])
def test_awkward_replies_are_the_same_in_every_layout(tmp_path, name, separator):
    items = load_items([CASES / "awkward-replies.jsonl"]).items
    shared = [[item.id, item.context[0].content, *item.references] for item in items]
    pairs = list(zip(shared, (item.replies for item in items), strict=True))
    header = ["item", "context", "reference"]
    long = [[*header, "system", "reply"], *([*s, *r] for s, rs in pairs for r in rs.items())]
    across = [[*header, *"abcdef"], *([*s, *rs.values()] for s, rs in pairs)]
    for rows in (long, across):
        assert load_items([saved(tmp_path / name, rows, separator)]).items == items


def test_without_ids_the_context_joins_rows_and_files(tmp_path):
    rows = [
        [str(n), text, s, f"{s} {text}"]
        for n, (s, text) in enumerate(
            (s, text) for s in ("Big", "small") for text in [*ASKED, ASKED[0]]
        )
    ]
    one = load_items([saved(tmp_path / "t.csv", [["id", "prompt", "model", "output"], *rows])])
    files = [
        saved(tmp_path / f"{s}.csv", [["prompt", "output"], *(r[1::2] for r in rows if r[2] == s)])
        for s in ("Big", "small")
    ]
    assert load_items(files) == one
    assert [item.replies["Big"] for item in one.items] == [f"Big {t}" for t in [*ASKED, ASKED[0]]]


def test_cells_merged_down_an_item_belong_to_it(tmp_path):
    rows = [["item", "context", "system", "reply"], ["1", "Hi", "a", "x"], ["", "", "b", "y"]]
    assert load_items([saved(tmp_path / "t.csv", rows)]).items[0].replies == {"a": "x", "b": "y"}


@pytest.mark.parametrize(
    "history",
    ['["Hi", "It\'s me"]', "['Hi', \"It's me\"]", "Customer: Hi\nAgent: It's me"],
)
def test_a_history_and_a_last_message_make_one_context(tmp_path, history):
    path = saved(tmp_path / "t.csv", [["history", "query", "reply"], [history, "A room?", "Yes"]])
    assert load_items([path]).items[0].context == (
        Message("user", "Hi"),
        Message("assistant", "It's me"),
        Message("user", "A room?"),
    )


def test_json_with_other_keys_is_a_table_however_it_is_packed(tmp_path):
    records = [
        {
            "Prompt": text,
            "responses": {"A": "Yes, sure.", "B": None if n else "No, sorry."},
            "meta": {"n": n},
        }
        for n, text in enumerate(ASKED[:2])
    ]
    lines = write_lines(tmp_path / "t.jsonl", records)
    expected = load_items([lines])
    assert [i.replies for i in expected.items] == [
        {"A": "Yes, sure.", "B": "No, sorry."},
        {"A": "Yes, sure."},
    ]
    (tmp_path / "t.json").write_text(json.dumps({"data": records}, indent=1))
    (tmp_path / "t.jsonl.gz").write_bytes(gzip.compress(lines.read_bytes()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(lines, "run/t.jsonl")
        archive.writestr("run/README.md", "Replies")
    for name in ("t.json", "t.jsonl.gz", "t.zip"):
        assert load_items([tmp_path / name]) == expected


def test_files_with_the_same_ids_merge_their_systems(tmp_path):
    first = write_lines(tmp_path / "first.jsonl", item_records(3, ["a", "b"]))
    rows = [["id", "prompt", "C"], *([f"i{n}", ASKED[n], f"Reply {n}"] for n in (2, 0, 1))]
    merged = load_items([first, saved(tmp_path / "more.csv", rows)])
    assert list(merged.systems) == ["a", "b", "C"]
    assert [item.replies["C"] for item in merged.items] == ["Reply 0", "Reply 1", "Reply 2"]
    with pytest.raises(
        InputError, match=r"copy.jsonl, line 1: .* from a, in .*first.jsonl, line 1"
    ):
        load_items([first, shutil.copy(first, tmp_path / "copy.jsonl")])
    rows[2][1] = "Something else"
    with pytest.raises(InputError, match=r"more.csv, line 3: item i0 has a different `context`"):
        load_items([first, saved(tmp_path / "more.csv", rows)])


def test_rows_that_share_no_item_are_refused(tmp_path):
    with pytest.raises(InputError, match="no item has replies from two systems"):
        load_items([table(tmp_path, "prompt=asked,model=name,reply")])


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for name in ("Pilot", "Main"):
        sheet = workbook.create_sheet(name)
        sheet.append(["prompt", "a", name])
        sheet.append(["Hi", "Hello there", "Good day"])
    workbook.save(path := tmp_path / "t.xlsx")
    assert describe([path]).splits == ["Pilot", "Main"]
    assert describe([path], "Main").columns[-1] == "Main"
    assert list(load_items([path], Reading(split="Main")).systems) == ["a", "Main"]
    with pytest.raises(InputError, match="Pilot and Main each hold a table"):
        load_items([path])


def test_ratings_from_elsewhere_are_told_from_items_and_mapped(tmp_path):
    rows = [["Prompt", "Model", "Response", "Worker ID", "Fluency", "turn_id"]]
    rows += [["Hi", system, "Hello", rater, "4,5", "7"] for system in "AB" for rater in "12"]
    path = saved(tmp_path / "t.csv", rows, ";")
    found = describe([path])
    assert (found.kind, found.guess.annotator) == ("ratings", "Worker ID")
    ratings = load_ratings(path)
    assert (ratings.system, ratings.annotator) == (list("AABB"), list("1212"))
    assert (len(set(ratings.item)), ratings.values) == (1, {"fluency": [4.5] * 4})
    swapped = Columns(item="turn_id", system="Worker ID", annotator="Model")
    assert load_ratings(path, swapped).annotator == list("AABB")
    with pytest.raises(InputError, match="holds ratings"):
        load_items([path])


def test_a_european_spreadsheet_of_ratings_loads_like_a_clean_file():
    clean, saved = (load_ratings(CASES / f"ratings-{n}.csv") for n in ("missing", "spreadsheet"))
    assert (saved.item, saved.system, saved.annotator) == (
        clean.item,
        clean.system,
        clean.annotator,
    )
    assert str(saved.values) == str(clean.values)


TEXT = st.text(st.sampled_from("ab ,;|\t\n\"'=é"))


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_replies_survive_any_separator(replies, separator):
    rows = [["prompt", "x", "y"], *([f"Hi {n}", *pair] for n, pair in enumerate(replies))]
    with TemporaryDirectory() as folder:
        path = saved(Path(folder, "t.csv"), rows, separator)
        found = load_items([path], Reading(columns=wide("x", "y", context="prompt")))
    assert [tuple(item.replies.values()) for item in found.items] == replies


def test_a_typed_table_may_have_spaces_after_commas_and_accents_in_two_forms(tmp_path):
    text = 'prompt, model, reply\nCaf\xe9?, a, "Yes, here"\nCafe\u0301?, b, No\n'
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    [item] = load_items([tmp_path / "t.csv"]).items
    assert item.replies == {"a": "Yes, here", "b": "No"}
