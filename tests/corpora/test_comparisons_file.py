import math

import pytest

from corpora.config import StudyConfig
from corpora.errors import InputError
from corpora.judgments import read_judgments

HEADER = "item,annotator,left,right,overall"


def read(tmp_path, text, **config):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return read_judgments(tmp_path / "table.csv", StudyConfig(**config))


def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path):
    found = read(
        tmp_path,
        "Our study\n\nItem;Annotator;Left;Right;Overall;Seconds;Notes\n"
        "1;p;a;b; LEFT ;1,5;b\n;;;;;;\n2;p;b;a;A;;hard\n3;p;a;b;Draw;;odd\n4;p;a;b;N/A (blank);;\n",
    )
    assert found.values == {"overall": pytest.approx([1, -1, 0, math.nan], nan_ok=True)}
    assert (found.left, found.seconds[0], found.ignored_columns) == ([*"abaa"], 1.5, ("notes",))


def test_a_side_is_a_side_even_when_a_system_has_its_name(tmp_path):
    assert read(tmp_path, f"{HEADER}\n1,p,right,left,left\n").values == {"overall": [1]}


def test_an_export_gives_its_roles_and_only_its_counted_rows(tmp_path):
    found = read(
        tmp_path,
        f"{HEADER},status,left_role,right_role,identical,comment\n"
        "1,p,a,h,left,counted,model,reference,False,left is better\n"
        "1,q,a,h,right,surplus,model,reference,False,tie\n"
        "2,,h,a,,counted,reference,model,True,\n",
    )
    assert (found.values, found.annotator) == ({"overall": [1, 0]}, ["p", ""])
    assert (found.roles, found.uncounted) == ({"a": "model", "h": "reference"}, {"surplus": 1})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,p,a,b,1", "'1'; it should be left, right or tie"),
        ("2,p,a,b,c", "'c'; it should be left, right or tie"),
        ("2,p,a,a,tie", "a is compared with itself"),
        ("2,p,a,,left", "`right` is empty"),
        ("2,p,c,A,left", "system 'A' is also spelled 'a'"),
        ("2,,a,b,left", "`annotator` is empty"),
        ("1,p,a,b,right,d1", "p already compared a with b for item 1, on line 2"),
        ("1,p,a,b,right", "p already compared a with b for item 1, on line 2"),
        ("1,q,a,b,left,d2", "item 1 belongs to two dialogues"),
        ("2,,a,b,left,,yes", "`identical`, so `overall` must be a tie"),
    ],
)
def test_a_bad_comparison_is_named_with_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"table.csv, line 3: .*{cause}"):
        read(tmp_path, f"{HEADER},dialogue,identical\n1,p,a,b,left,d1\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,left,right,overall\n1,a,b,3\n", "no column whose cells say left, right or tie"),
        ("item,left,right,judge,overall\n1,a,b,p,tie\n", "name it `annotator`"),
        ("item,first,second,overall\n1,a,b,tie\n", "item, system; or item, left, right"),
    ],
)
def test_a_table_that_cannot_be_understood_says_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
