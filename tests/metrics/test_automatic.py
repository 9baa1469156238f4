import json
import shutil
from pathlib import Path

import nltk
import pytest
import sacrebleu
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.translate.meteor_score import meteor_score

from corpora.errors import InputError
from corpora.items import Item
from metrics.automatic.base import Pair
from metrics.automatic.registry import load_metric
from metrics.automatic.scoring import score_replies, score_systems

PAIRS = [
    Pair("Sure, which area would you like?", ("Which part of town do you prefer?",)),
    Pair("Booked.", ("Your table is booked.", "Done, it is booked.")),
    Pair("i have 3 cheap hotels", ("there are 3 cheap hotels.",)),
    Pair("请问前台。", ("Ask at the desk.",)),
    Pair("word " * 700, ("One word.",)),
]


def test_bleu_is_sacrebleus_by_reply_and_by_corpus():
    bleu = load_metric("bleu")
    assert bleu.replies(PAIRS) == [sacrebleu.sentence_bleu(*pair).score for pair in PAIRS]
    second = [None, "Done, it is booked.", None, None, None]
    corpus = sacrebleu.corpus_bleu(
        [p.reply for p in PAIRS], [[p.references[0] for p in PAIRS], second]
    )
    value, signature = bleu.system(PAIRS, [])
    assert value == corpus.score
    assert "eff:no" in signature


def test_meteor_matches_stems_and_synonyms():
    # All three words match, in one run: F = 1, and the penalty is 0.5 × (1/3)³.
    pairs = [Pair("big cars stopped", ("big auto stops",)), Pair("", ("Hello.",))]
    assert load_metric("meteor").replies(pairs) == pytest.approx([100 * (1 - 0.5 / 27), 0])


@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_meteor_equals_nltk_with_the_whole_of_wordnet(data, tmp_path, monkeypatch):
    if not Path("/usr/share/wordnet/data.noun").exists():
        pytest.skip("Debian's wordnet-base is not installed")
    folder = shutil.copytree("/usr/share/wordnet", tmp_path / "wordnet")
    (folder / "lexnames").write_text("".join(f"{n:02} file{n} 1\n" for n in range(45)))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(WordNetCorpusReader, "map_wn", lambda self, version="": None)
    wordnet, split = WordNetCorpusReader(str(folder), None), sacrebleu.BLEU().tokenizer
    contexts = json.loads((data / "ratings/usr/tc_usr_data.json").read_text())
    pairs = [
        Pair(r["response"], (c["responses"][0]["response"],))
        for c in contexts
        for r in c["responses"]
    ]
    expected = [
        100
        * meteor_score([split(p.references[0]).split()], split(p.reply).split(), wordnet=wordnet)
        for p in pairs
    ]
    assert load_metric("meteor").replies(pairs) == expected


def test_bertscore_equals_the_package_once_its_tokenizer_is_corrected():
    package = pytest.importorskip("bert_score")
    from transformers import AutoTokenizer

    model = "roberta-base"
    scorer = package.BERTScorer(
        model_type=model, lang="en", rescale_with_baseline=True, device="cpu"
    )
    scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    expected = scorer.score([p.reply for p in PAIRS], [list(p.references) for p in PAIRS])[2]
    metric = load_metric("bertscore", model=model)
    assert metric.replies(PAIRS) == pytest.approx((100 * expected).tolist(), abs=0.005)

    baseline = scorer.baseline_vals[2].item()
    assert metric.replies([Pair(" ", ("Hello.",))]) == pytest.approx(
        [-100 * baseline / (1 - baseline)]
    )
    with pytest.raises(InputError, match="no baseline for gpt2"):
        load_metric("bertscore", model="gpt2")


def test_an_item_with_no_reference_is_left_out():
    items = [
        Item("1", (), {"a": "one two three four"}, ("one two three four",)),
        Item("2", (), {"a": "x", "b": "y"}),
    ]
    metric = load_metric("bleu")
    (values,) = score_replies(metric, items)
    assert values == pytest.approx({("1", "a"): 100})
    assert {name: score.n for name, score in score_systems(metric, items, values).items()} == {
        "a": 1
    }
