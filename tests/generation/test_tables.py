import numpy as np
import pytest
from scipy import stats

from corpora.errors import InputError
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.transcripts import read_transcripts, transcript_items, unseen
from generation.data import after_pretraining, pretraining_settings
from generation.grid import TABLES, Measured
from generation.settings import TrainingSettings
from generation.tables import build_tables
from tests.inputs import dialogues


def measured(inform):
    ones = [(1.0, 1.0)] * len(inform)
    means = {"surprisal": ones, "success": ones, "inform": [(100.0 * x, 1.0) for x in inform]}
    bleu = [[9, 9, 8, 6, 4, 2, 9, 8, 7, 6]] * len(inform)
    return Measured(epsilon=0.1, cut_short=0, bleu=bleu, means=means, signatures={})


def test_intervals_match_the_binomial_and_differences_are_paired():
    informed = np.arange(1000) < 700
    systems = {system: measured(informed) for table in TABLES for system in table.rows.values()}
    systems["softmax/sampling"] = measured(np.arange(1000) < 660)
    rows = dict(build_tables(systems, np.random.default_rng(0))[0].rows)
    inform, difference = rows["Greedy"]["inform"], rows["Sampling"]["difference"]
    assert (inform.value, inform.n, difference.value) == pytest.approx((70, 1000, -2))
    exact = np.array(stats.binom.interval(0.95, 1000, 0.7)) / 10
    assert (inform.low, inform.high) == pytest.approx(exact, abs=0.3)
    # Only the 40 dialogues that differ make the difference vary. Each is worth 0.05 of Combined.
    exact = np.array(stats.binom.interval(0.95, 1000, 0.04))[::-1] / -20
    assert (difference.low, difference.high) == pytest.approx(exact, abs=0.1)
    assert rows["Greedy"]["perplexity"].value == pytest.approx(np.e)


def test_fine_tuning_a_pretrained_preset_is_gentle_unless_told_otherwise():
    usual, told = (
        after_pretraining(TrainingSettings(base="small", learning_rate=r)) for r in (None, 0.01)
    )
    assert (usual.peak_rate, usual.most_epochs, told.peak_rate) == (2e-4, 3, 0.01)
    assert pretraining_settings(usual, 5).peak_rate == 1e-3


def test_transcripts_become_turns_and_none_repeats_the_corpus(small_corpus, tmp_path):
    leaked = [turn["text"].upper() for turn in dialogues()["SNG0029.json"]["log"]]
    fresh = ["Any [thai] food?", "Call Saffron Yard on 01223555555.", "And a taxi?", "01223555556"]
    text = "\r\n".join([*leaked, "More?", "No.", " ", "", *fresh, ""])
    (tmp_path / "text.txt").write_text(text, encoding="utf-8-sig")
    corpus = MultiWOZ(small_corpus)
    items = transcript_items(unseen(read_transcripts(tmp_path), corpus), corpus)
    assert [(len(item.context), *item.references) for item in items] == [
        (1, "call [restaurant_name] on [restaurant_phone]."),
        (3, "[taxi_phone]"),
    ]
    assert items[0].context[0].delexicalised == "any [value_food] food?"
    (tmp_path / "text.txt").write_text("Hello\nHi\n\nOne\nTwo\nThree\n")
    with pytest.raises(InputError, match="line 4: the dialogue that starts here has an odd number"):
        read_transcripts(tmp_path)
