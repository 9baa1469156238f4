import math

import pytest

from corpora.config import StudyConfig
from corpora.config_file import config_text, read_config
from corpora.errors import InputError
from corpora.presets import THESIS_RUBRIC
from corpora.ratings_file import read_scores
from tests.inputs import CASES, read_ratings


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_a_european_spreadsheet_reads_like_a_clean_file():
    clean, saved = (read_ratings(CASES / f"ratings-{n}.csv") for n in ("missing", "spreadsheet"))
    assert (saved.item, saved.annotator) == (clean.item, clean.annotator)
    assert saved.values["overall"] == pytest.approx(
        [1, 1, 2, 1, 1, math.nan, math.nan, 1, 2], nan_ok=True
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("i2,a,p,good", "'good', which is not a number"),
        ("i2,a,p,inf", "not a number"),
        ("i2,a,p,6", "outside its scale of 1 to 5"),
        ("i1,a,p,2", "p already rated a for item i1, on line 2"),
        ("i2,A,p,2", "system 'A' is also spelled 'a'"),
        ("i2,a,p.,2", "annotator 'p.' is also spelled 'p'"),
        ("i2,a,,2", "`annotator` is empty"),
    ],
)
def test_a_bad_rating_is_named_with_its_line(tmp_path, row, cause):
    path = written(tmp_path, f"item,system,annotator,Overall Quality\ni1,a,p,1\n{row}\n")
    with pytest.raises(InputError, match=f"table.csv, line 3: .*{cause}"):
        read_ratings(path, THESIS_RUBRIC[-1:])


def test_a_rater_column_is_never_taken_for_a_criterion(tmp_path):
    with pytest.raises(InputError, match="`rater` says who rated, name it `annotator`"):
        read_ratings(written(tmp_path, "item,system,rater,overall\ni1,a,7,1\n"))


def test_a_column_of_timestamps_is_refused_as_a_criterion(tmp_path):
    with pytest.raises(InputError, match=r"line 2: `sent` is 1\.7e\+12, too large"):
        read_ratings(written(tmp_path, "item,system,overall,sent\ni1,a,1,1700000000000\n"))


def test_half_a_surrogate_pair_is_refused_in_ratings_too(tmp_path):
    path = written(tmp_path, '{"item": 1, "system": "\\ud83d", "overall": 1}', "ratings.jsonl")
    with pytest.raises(InputError, match=r"line 1: .*surrogate"):
        read_ratings(path)


def test_two_unicode_forms_of_a_name_are_shown_apart(tmp_path):
    path = written(tmp_path, "item,system,overall\n1,\xe9,1\n2,e\u0301,2\n")
    with pytest.raises(InputError, match=r"line 3: .*'e\\u0301' is also spelled '\\xe9'"):
        read_ratings(path)


def test_only_counted_rows_are_read(tmp_path):
    text = "item,system,overall,status,notes\n1,a,1,counted,x\n1,a,2,Surplus,y\n1,a,3,excluded,z\n"
    ratings = read_ratings(written(tmp_path, text))
    assert ratings.values == {"overall": [1]}
    assert ratings.uncounted == {"surplus": 1, "excluded": 1}
    assert (ratings.annotator, ratings.ignored_columns) == (None, ("notes",))


def test_decimal_commas_are_read_unless_they_could_be_thousands(tmp_path):
    assert read_scores(written(tmp_path, "item;system;m\n1;a;1,234\n")) == {
        "m": {("1", "a"): 1.234}
    }
    assert read_scores(written(tmp_path, "item\tsystem\tm\n1\ta\t0,5\n")) == {
        "m": {("1", "a"): 0.5}
    }
    with pytest.raises(InputError, match=r"line 2: .*write decimals with a point"):
        read_scores(written(tmp_path, "item\tsystem\tm\n1\ta\t1,234\n"))


def test_a_config_survives_writing_and_reading(tmp_path):
    config = StudyConfig(title='"α"', systems={"a b": "control"}, criteria=THESIS_RUBRIC)
    assert read_config(written(tmp_path, config_text(config), "study.toml")) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n[design]\noverlap = 0\n", "line 3: `design.overlap`"),
        ("seed = 1\n[design]\n\novrelap = 2\n", "line 4: `design.ovrelap` is not a known"),
        ("seed = 1\ntitle = oops\n", "line 2: is not valid TOML"),
        ("title = '''\nseed = 1\n'''\nseed = 'x'\nlive = false\n", "line 4: `seed`"),
        ("[systems]\na = 'model'\nb = 'bad'\n", "line 3: `systems.b`"),
        ("\n[[criteria]]\nkey = 'x'\nlevels = {1 = 'a', 300 = 'b'}\n", "line 2: .*2 to 101 points"),
        ("[[criteria]]\nkey = 'item'\nlevels = {1 = 'a', 2 = 'b'}\n", "line 2: .*already a column"),
    ],
)
def test_a_bad_config_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"study.toml, {message}"):
        read_config(written(tmp_path, text, "study.toml"))
