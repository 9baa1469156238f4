import json
import math
from random import Random

import numpy as np
import pytest
from django.core.management import CommandError

from annotation.models import UsrModel
from corpora.items import Item, Message
from metrics.automatic.base import Inputs
from metrics.automatic.usr.data import examples_of
from metrics.automatic.usr.regression import Overall
from tests.annotation.conftest import run
from tests.inputs import write_lines
from tests.metrics.scored import AWKWARD

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TOPICS = ("tea", "trains")


@pytest.fixture
def small_roberta(tmp_path):
    """A real RoBERTa of two narrow layers, which trains in seconds."""
    texts = [f"i like {topic} too\n" for topic in TOPICS] * 9
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        "distilroberta-base", add_prefix_space=True
    )
    tokenizer = tokenizer.train_new_from_iterator(texts, 300)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        intermediate_size=64,
        initializer_range=0.2,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.RobertaForMaskedLM(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def records(count, **replies):
    """People keep to their topic. A reply names the item's topic as {0}, and the other as {1}."""
    for n in range(count):
        topics = (TOPICS[n % 2], TOPICS[1 - n % 2])
        yield {
            "id": n,
            "context": [
                f"I like {topics[0]}" + " too" * (n // 2 % 5) + "!" * (n // 10),
                f"{topics[0]} too",
            ],
            "grounding": topics[0] + "!" * (n // 2),
            "replies": {name: text.format(*topics) for name, text in replies.items()},
        }


def test_usr_trains_scores_and_fits_the_ratings(small_roberta, tmp_path):
    corpus = write_lines(tmp_path / "corpus.jsonl", records(30))
    settings = ("--base", small_roberta, "--tokens", 48, "--learning-rate", 0.002)
    steps = ("--mlm-steps", 40, "--retrieval-steps", 150)
    record = json.loads(run("train_usr", "mine", corpus, *settings, *steps))
    assert record["validation"]["mlm_loss"] < record["validation"]["mlm_loss_before"] / 2
    with pytest.raises(CommandError, match="already exists"):
        run("train_usr", "mine", corpus)

    rated = list(records(8, apt="{0} too", astray="{1} too", empty="", long=AWKWARD[-1]))
    ratings = [
        {"item": n, "system": system, "overall": value}
        for n in range(8)
        for system, value in (("apt", 5), ("astray", 1))
    ]
    names = "usr_mlm,usr_mlm_nll,usr_context,usr_fact,usr"
    files = (
        write_lines(tmp_path / "items.jsonl", rated),
        "--ratings",
        write_lines(tmp_path / "r.jsonl", ratings),
    )
    lines = run("score", *files, "--metrics", names, "--device", "cpu", "--format", "jsonl")
    rows = {(row["item"], row["system"]): row for row in map(json.loads, lines.splitlines())}
    for item in map(str, range(8)):
        for name in ("usr_context", "usr_fact", "usr"):
            assert rows[item, "apt"][name] > rows[item, "astray"][name]
    assert all(math.isfinite(row[name]) for row in rows.values() for name in names.split(","))

    folder = UsrModel.objects.get().path / "mlm"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    model = transformers.AutoModelForMaskedLM.from_pretrained(folder)
    ids = tokenizer("i like tea\ntea too", "trains too", return_tensors="pt").input_ids
    losses = [
        model(
            ids.masked_fill(place, tokenizer.mask_token_id), labels=ids.masked_fill(~place, -100)
        ).loss.item()
        for place in torch.eye(ids.shape[1], dtype=bool)[-3:-1]
    ]
    found = rows["0", "astray"]
    assert [found["usr_mlm_nll"], found["usr_mlm"]] == pytest.approx(
        [sum(losses), -sum(losses) / 2], abs=1e-4
    )


def test_training_never_sees_the_reference_of_an_item_that_is_to_be_scored():
    def said(replies):
        context = (Message("user", "Hi"), Message("assistant", "Hello"))
        items = [
            Item(str(n), (Message("user", str(n)), *context), replies, ("True",)) for n in range(4)
        ]
        return {example.reply for example in examples_of(items)["context"]}

    assert (said({}), said({"a": "Mine"})) == ({"hi", "hello", "true"}, {"hi", "hello"})


def test_the_regression_never_sees_a_rating_from_the_dialogue_that_it_scores():
    rng = Random(0)
    items = [Item(str(n), (), dialogue=f"d{n // 2}") for n in range(18)]
    x = {(item.id, system): rng.random() for item in items for system in "ab"}
    ratings = {key: 3 * value + rng.random() for key, value in x.items() if int(key[0]) < 16}
    found = Overall(Inputs(items, ratings=ratings.copy)).combine({"part": x})
    for key, value in x.items():
        others = [other for other in ratings if int(other[0]) // 2 != int(key[0]) // 2]
        line = np.polyfit([x[other] for other in others], [ratings[other] for other in others], 1)
        assert found[key] == pytest.approx(np.polyval(line, value))
