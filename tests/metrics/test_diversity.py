import math
from collections import Counter
from itertools import combinations
from statistics import fmean

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import usr_items
from tests.metrics.scored import by_system, items_from, scoring_of

REPLIES = st.lists(
    st.lists(st.sampled_from("abc"), max_size=7).map(" ".join), min_size=2, max_size=8
)


def pair_by_pair(replies):
    return fmean(
        sacrebleu.sentence_bleu(reply, replies[:n] + replies[n + 1 :]).score
        for n, reply in enumerate(replies)
    )


def test_dist_and_ent_count_within_replies_and_ignore_case():
    # Words: a a a b b c. Bigrams: ab ab bc, and none across replies.
    replies = ["A b", "a b c", "a", ""]
    assert by_system("dist_1", replies) == pytest.approx(100 * 3 / 6)
    assert by_system("dist_2", replies) == pytest.approx(100 * 2 / 6)
    assert by_system("ent_2", replies) == pytest.approx(math.log(3) - 2 / 3 * math.log(2))
    assert by_system("ent_3", replies) == 0
    assert "too short" in scoring_of(items_from(replies)).score("ent_4").undefined["a"]


def test_the_controlled_forms_are_the_mean_over_every_sample():
    words = "a a a a b b c c d".split()
    samples = [Counter(sample).values() for sample in combinations(words, 4)]
    entropy = fmean(sum(c / 4 * math.log(4 / c) for c in counts) for counts in samples)
    replies = [" ".join(words[:5]), " ".join(words[5:])]
    found = [by_system(f"{n}_1_controlled", replies, sample_ngrams=4) for n in ("dist", "ent")]
    assert found == pytest.approx([25 * fmean(map(len, samples)), entropy])
    assert by_system("dist_1_controlled", replies, sample_ngrams=10) is None


def test_more_of_the_same_text_moves_the_plain_forms_far_more_than_the_controlled_ones(data):
    turns = list(dict.fromkeys(m.content for item in usr_items(data) for m in item.context))
    for name in ("dist_1", "self_bleu"):
        plain, controlled = (
            by_system(form, turns) / by_system(form, turns[::6])
            for form in (name, f"{name}_controlled")
        )
        assert abs(math.log(plain)) > 0.4
        assert abs(math.log(controlled)) < abs(math.log(plain)) / 3


@given(REPLIES)
def test_self_bleu_equals_comparing_every_pair(replies):
    assert by_system("self_bleu", replies) == pytest.approx(pair_by_pair(replies))
    whole = by_system("self_bleu_controlled", replies, sample_replies=len(replies))
    assert whole == pytest.approx(pair_by_pair(replies))


def test_controlled_self_bleu_looks_only_within_a_group():
    replies = ["a b c", "a b", "b c a a", "c"]
    splits = [(pair, [r for r in replies if r not in pair]) for pair in combinations(replies, 2)]
    possible = [fmean(pair_by_pair(list(group)) for group in groups) for groups in splits]
    found = by_system("self_bleu_controlled", replies, sample_replies=2)
    assert min(abs(found - value) for value in possible) < 1e-9
    assert found != pytest.approx(pair_by_pair(replies))
    assert by_system("self_bleu", ["alone"]) is None


def test_richness_on_a_case_worked_out_by_hand():
    # Punctuation goes, leaving a b a | a b: 5 words; bigrams ab, ba, ab.
    expected = {
        "mean_length": 2.5,
        "distinct_words": 2,
        "distinct_bigrams": 2,
        "distinct_trigrams": 1,
        "word_entropy": 0.6 * math.log2(5 / 3) + 0.4 * math.log2(5 / 2),
        "bigram_conditional_entropy": 2 / 5 * math.log2(3 / 2) + 1 / 5 * math.log2(2),
        "msttr": 40,
    }
    found = {name: by_system(name, ["A, b a!", "a b."]) for name in expected}
    assert found == pytest.approx(expected)
    runs = ["x " * 50, " ".join(f"w{n}" for n in range(60))]
    assert by_system("msttr", runs) == pytest.approx(100 * (1 + 50) / 100)
