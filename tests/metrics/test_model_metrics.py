"""Each model-based metric against its package, or against the plainest use of transformers."""

import math
from itertools import combinations
from statistics import fmean

import pytest

from corpora.errors import InputError
from corpora.items import Item, Message
from corpora.presets import THESIS_RUBRIC
from tests.metrics.scored import AWKWARD, by_reply, by_system, items_from, scoring_of

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

ROBERTA, T5, CHAT = (
    "distilroberta-base",
    "google/flan-t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
EXACT = {"precision": "float32", "device": "cpu"}
PAIRS = [
    ("Sure, which area would you like?", ["Which part of town do you prefer?"]),
    ("Booked.", ["Your table is booked.", "Done, it is booked."]),
    ("i have [value_count] cheap hotels", ["Which part of town do you prefer?"]),
    ("请问前台。", ["Ask at the desk."]),
    ("word " * 700, ["One word."]),
]


@pytest.fixture(scope="module")
def package():
    from bert_score import BERTScorer

    scorer = BERTScorer(ROBERTA, lang="en", rescale_with_baseline=True, device="cpu", nthreads=0)
    # Under transformers 5 the package loses the space before the first word.
    scorer._tokenizer = transformers.AutoTokenizer.from_pretrained(ROBERTA, add_prefix_space=True)
    scorer.compute_idf([text for _, own in PAIRS for text in own])
    return scorer


@pytest.mark.parametrize(("name", "rescale"), [("bertscore", True), ("bertscore_idf", False)])
def test_bertscore_equals_the_package(name, rescale, package, monkeypatch):
    monkeypatch.setattr("metrics.automatic.bertscore._TEXTS_AT_ONCE", {"cpu": 3})
    package._idf, package._rescale_with_baseline = name.endswith("idf"), rescale
    expected = package.score(*map(list, zip(*PAIRS, strict=True)), batch_size=1)
    scoring = scoring_of(
        items_from(PAIRS), bertscore_model=ROBERTA, bertscore_rescale=rescale, **EXACT
    )
    for part, values in zip(("_precision", "_recall", ""), expected, strict=True):
        found = scoring.score(name + part)
        assert list(found.replies.values()) == pytest.approx((100 * values).tolist(), abs=0.005)
        assert found.systems["a"].truncated == 1


def test_bertscore_encodes_each_distinct_text_once_for_all_systems_and_parts(monkeypatch):
    from metrics.automatic.network import Network

    encoded, encode = [], Network.encode
    monkeypatch.setattr(
        Network, "encode", lambda n, t, most: encoded.extend(t) or encode(n, t, most)
    )
    monkeypatch.setattr("metrics.automatic.bertscore._TEXTS_AT_ONCE", {"cpu": 3})
    items = [
        Item(str(n), (), {"a": "Bye.", "b": f"At {n}.", "c": " "}, (f"Come at {n % 3}.",))
        for n in range(6)
    ]
    scoring = scoring_of(items, bertscore_model=ROBERTA, **EXACT)
    scores = [scoring.score(name).systems for name in ("bertscore", "bertscore_recall")]
    assert len(encoded) == len(set(encoded)) == 2 + 6 + 3
    assert [own["c"].value for own in scores] == [0, 0]


def test_half_precision_is_near_and_has_a_signature_of_its_own():
    exact, half = (
        scoring_of(items_from(PAIRS[:4]), bertscore_model=ROBERTA, precision=p).score("bertscore")
        for p in ("float32", "half")
    )
    assert half.replies == pytest.approx(exact.replies, abs=0.6)
    assert half.replies != exact.replies
    assert half.systems["a"].signature != exact.systems["a"].signature


def test_bartscore_is_the_mean_of_transformers_losses_in_both_directions(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(ROBERTA)  # BART's vocabulary too.
    sizes = {
        f"{side}_{key}": n
        for side in ("encoder", "decoder")
        for key, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
    }
    torch.manual_seed(0)
    config = transformers.BartConfig(d_model=16, max_position_embeddings=40, init_std=0.5, **sizes)
    model = transformers.BartForConditionalGeneration(config).eval()
    model.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)

    def likelihood(*texts):
        source, target = (
            tokenizer(t.strip(), truncation=True, max_length=40, return_tensors="pt") for t in texts
        )
        return -model(**source, labels=target.input_ids).loss.item()

    pairs = [*PAIRS, ("", ["Hello."])]
    expected = [max(likelihood(a, b) + likelihood(b, a) for b in own) / 2 for a, own in pairs]
    found = scoring_of(items_from(pairs), bartscore_model=str(tmp_path), **EXACT).score("bartscore")
    assert list(found.replies.values()) == pytest.approx(expected, abs=1e-3)
    assert found.systems["a"].truncated == 1


def test_sent_bert_is_the_mean_negative_cosine_of_all_pairs():
    embed = transformers.pipeline("feature-extraction", MINILM, device="cpu")
    replies = ["Which area?", "Which area?", "It leaves at nine.", *AWKWARD]
    cut = {"tokenize_kwargs": {"truncation": True, "max_length": 256}}
    vectors = [torch.tensor(embed(text, **cut))[0].mean(0) for text in replies]
    cosines = [torch.cosine_similarity(a, b, 0).item() for a, b in combinations(vectors, 2)]
    score = scoring_of(items_from(replies), **EXACT).score("sent_bert").systems["a"]
    assert (score.value, score.truncated) == (pytest.approx(-100 * fmean(cosines), abs=1e-3), 1)
    assert by_system("sent_bert", ["Same."] * 3, **EXACT) == pytest.approx(-100, abs=1e-3)


def test_unieval_asks_the_published_questions_and_averages_them():
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5)

    def yes(question, reply, *rest):
        text = " </s> ".join([f"question: Is this {question}", f"response: {reply}", *rest])
        labels = tokenizer("No", return_tensors="pt").input_ids[:, :1]
        chances = (
            model(**tokenizer(text, return_tensors="pt"), labels=labels).logits[0, 0].softmax(0)
        )
        good, bad = (chances[tokenizer(word).input_ids[0]].item() for word in ("Yes", "No"))
        return 100 * good / (good + bad)

    sentences = ["Cats sleep a lot.", "Do you have one?"]
    reply, history, fact = " ".join(sentences), "dialogue history: Any news?", "fact: Cats nap."
    lively = "an engaging and informative response according to the dialogue history and fact?"
    expected = {
        "naturalness": yes("a natural response in the dialogue?", reply),
        "coherence": yes("a coherent response given the dialogue history?", reply, history),
        "engagingness": sum(yes(lively, text, history, fact) for text in sentences),
        "groundedness": yes("response consistent with knowledge in the fact?", reply, fact),
        "understandability": yes("an understandable response in the dialogue?", reply),
    }
    scoring = scoring_of(items_from([reply, "No."], fact="Cats nap."), unieval_model=T5, **EXACT)
    found = {key: scoring.score(f"unieval_{key}").replies["0", "a"] for key in expected}
    assert found == pytest.approx(expected, abs=1e-3)
    assert scoring.score("unieval").replies["0", "a"] == pytest.approx(fmean(found.values()))
    bare = scoring_of(items_from([reply]), unieval_model=T5)
    assert "groundedness" in scoring.signature("unieval")
    assert "groundedness" not in bare.signature("unieval")


def test_unieval_takes_a_studys_own_criteria_and_any_text(monkeypatch):
    monkeypatch.setattr("metrics.automatic.unieval._MAX_TOKENS", 128)
    scoring = scoring_of(items_from(AWKWARD), unieval_model=T5)
    first, second = (scoring.score(f"unieval_rubric_{c.key}") for c in THESIS_RUBRIC[:2])
    assert all(0 < value < 100 for value in first.replies.values())
    assert (first.systems["a"].n, first.systems["a"].truncated) == (len(AWKWARD), 1)
    assert first.replies != second.replies
    with pytest.raises(InputError, match="the rubric has no criterion wit, only grammaticality"):
        scoring.score("unieval_rubric_wit")


def test_a_local_judge_gives_the_expected_point_of_the_scale(monkeypatch):
    from metrics.automatic.conversation import Exchange
    from metrics.automatic.judge import Form

    monkeypatch.setattr("metrics.automatic.local_judge._MAX_TOKENS", 200)
    criterion, replies = (
        THESIS_RUBRIC[0],
        ["Yes, at nine.", "nine yes the at of the a", AWKWARD[-1]],
    )
    items = [
        Item(str(n), (Message("user", "Open?"),), {"a": text}) for n, text in enumerate(replies)
    ]
    found = scoring_of(items, judge_model=CHAT, **EXACT).score("judge_grammaticality")

    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT)
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT, dtype=torch.float32)
    prompt = Form(criterion).prompt(Exchange(replies[0], "User: Open?"))[0]
    messages = [{"role": "user", "content": prompt}]
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    with torch.no_grad():
        logs = (
            model(**tokenizer(text + "Rating: ", return_tensors="pt"), logits_to_keep=1)
            .logits[0, 0]
            .log_softmax(0)
        )
    chances = {n: math.exp(logs[tokenizer.convert_tokens_to_ids(str(n))]) for n in (1, 2, 3)}
    expected = sum(n * chance for n, chance in chances.items()) / sum(chances.values())
    assert found.replies["0", "a"] == pytest.approx(expected, abs=1e-3)
    assert found.systems["a"].truncated == 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bertscore", {"bertscore_model": "gpt2"}, "no baseline for gpt2"),
        ("bartscore", {"bartscore_model": ROBERTA}, "a roberta model, not an encoder-decoder"),
        ("unieval", {"unieval_model": ROBERTA}, "not a T5"),
        ("judge_overall", {"judge_model": "distilgpt2"}, "has no chat template"),
        ("usr_mlm", {"usr_model": "."}, "is not a model that `rejoinder train_usr` made"),
    ],
)
def test_the_wrong_kind_of_model_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        by_reply(name, ["Hello."], **options)
