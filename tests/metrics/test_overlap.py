import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.datasets import usr_items
from benchmarks.nltk_wordnet import DEBIAN, nltk_wordnet
from benchmarks.published import dstc9_conventions
from metrics.automatic.words import tokens
from tests.metrics.scored import AWKWARD, by_reply, by_system, items_from, scoring_of

PIECES = st.sampled_from(
    [*"abc.,-1 ", " ", " a ", " b ", "Ab", "\n", "&amp;", "'s", "é한", "\u00a0"]
)
TEXT = st.lists(PIECES, max_size=14).map("".join)
PAIRS = st.lists(
    st.tuples(TEXT, st.lists(TEXT.filter(str.strip), min_size=1, max_size=3)),
    min_size=1,
    max_size=6,
)


def streams(pairs):
    most = max(len(references) for _, references in pairs)
    return [[r[n] if n < len(r) else None for _, r in pairs] for n in range(most)]


@pytest.fixture(scope="module")
def topical_chat(data):
    """With a second reference: the reply that a person wrote for the study."""
    return [
        (text, (*item.references, item.replies["New Human Generated"]))
        for item in usr_items(data)
        for text in item.replies.values()
    ]


def check_against_sacrebleu(pairs):
    scoring, replies = scoring_of(items_from(pairs)), [reply for reply, _ in pairs]
    peers = {"chrf": (sacrebleu.CHRF(), sacrebleu.CHRF())}
    for name, order in {"bleu_1": 1, "bleu_2": 2, "bleu_3": 3, "bleu": 4}.items():
        peers[name] = [
            sacrebleu.BLEU(max_ngram_order=order, effective_order=e, force=True) for e in (1, 0)
        ]
    for name, (sentence, corpus) in peers.items():
        found = scoring.score(name)
        expected = [sentence.sentence_score(reply, list(own)).score for reply, own in pairs]
        assert list(found.replies.values()) == pytest.approx(expected, abs=1e-9)
        whole = corpus.corpus_score(replies, streams(pairs)).score
        assert found.systems["a"].value == pytest.approx(whole, abs=1e-9)


@given(PAIRS)
def test_bleu_and_chrf_equal_sacrebleu_by_reply_and_by_corpus(pairs):
    check_against_sacrebleu(pairs)


def test_bleu_and_chrf_equal_sacrebleu_on_real_and_awkward_replies(topical_chat):
    awkward = [(text, ["a word", "안내 데스크"]) for text in AWKWARD if "请" not in text]
    check_against_sacrebleu([*topical_chat[:120], *awkward])


def test_chinese_goes_by_character_as_in_sacrebleus_zh():
    pairs = [
        ("请问前台在哪里？我要订2间房。", ["前台在哪里？我想订2间房。"]),
        ("请问前台在哪里。", ["请问前台"]),
    ]
    expected = [sacrebleu.sentence_bleu(*pair, tokenize="zh").score for pair in pairs]
    assert by_reply("bleu", pairs) == pytest.approx(expected)
    assert min(*expected, *by_reply("meteor", pairs)) > 30


@pytest.mark.parametrize("name", ["bleu_1", "meteor", "rouge_l"])
@pytest.mark.parametrize("text", ["フロントはどこですか", "แผนกต้อนรับอยู่ที่ไหน"])
def test_most_of_a_sentence_without_spaces_gets_most_of_the_score(name, text):
    assert by_reply(name, [(text[:-1], [text])])[0] > 80


@given(st.lists(TEXT, min_size=10))
def test_cutting_word_by_word_gives_the_13a_tokens(texts):
    cut = sacrebleu.BLEU().tokenizer
    assert [tokens(text) for text in texts] == [cut(text.rstrip()).split() for text in texts]


@pytest.mark.parametrize("name", ["bleu", "bleu_1", "meteor", "rouge_l"])
def test_a_placeholder_counts_as_one_word(name):
    masked = [("[hotel_name] is in the [value_area].", ["[hotel_phone] is in the [value_area]."])]
    assert by_reply(name, masked) == by_reply(name, [("xq is in the zq.", ["yq is in the zq."])])


def test_rouge_l_equals_the_package_on_english(topical_chat):
    pairs = [pair for pair in topical_chat if "".join([pair[0], *pair[1]]).isascii()]
    pairs += [("", ["Yes."]), ("?!", ["..."]), ("a word " * 700, ["word a"])]
    package = RougeScorer(["rougeL"])
    expected = [100 * package.score_multi(own, reply)["rougeL"].fmeasure for reply, own in pairs]
    assert len(pairs) > 300
    assert by_reply("rouge_l", pairs) == pytest.approx(expected)


def test_rouge_l_reads_other_scripts():
    # Two characters in common, of four and two; one word in common, of two and two.
    pairs = [("请问前台", ["前台"]), ("नमस्ते दुनिया", ["नमस्ते दोस्त"])]
    assert by_reply("rouge_l", pairs) == pytest.approx([200 * 2 / 6, 50])


def test_meteor_matches_stems_and_synonyms():
    # All three words match, in one run: F = 1, and the penalty is 0.5 × (1/3)³.
    pairs = [("big cars stopped", ["no", "big auto stops"]), ("", ["Hello."])]
    assert by_reply("meteor", pairs) == pytest.approx([100 * (1 - 0.5 / 27), 0])
    assert by_system("meteor", pairs) == pytest.approx(50 * (1 - 0.5 / 27))


@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_meteor_equals_nltk_with_the_whole_of_wordnet(topical_chat, tmp_path):
    if not DEBIAN.exists():
        pytest.skip("Debian's wordnet-base is not installed")
    wordnet, split = nltk_wordnet(tmp_path), sacrebleu.BLEU().tokenizer
    expected = [
        100 * meteor_score([split(r).split() for r in own], split(reply).split(), wordnet=wordnet)
        for reply, own in topical_chat
    ]
    assert by_reply("meteor", topical_chat) == expected


def test_dstc9s_conventions_give_its_published_figures(data):
    found = dstc9_conventions(data, "baseline_entry0")
    assert [found["bleu_1"], found["bleu_4"]] == pytest.approx([30.311, 6.553], abs=0.005)
    # docs/metrics.md explains the rest: an old NLTK's METEOR, and a ROUGE that counts word types.
    assert found["meteor"] == pytest.approx(29.83, abs=0.7)
    assert found["rouge_l"] == pytest.approx(30.39, abs=1.05)
