"""Every model-based metric gives about the same on a GPU, in half precision, as on the CPU."""

import pytest

from corpora.items import Item, Message
from metrics.automatic.registry import METRICS, for_rubric
from tests.metrics.scored import AWKWARD, scoring_of

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
]
ITEMS = [
    Item(
        str(n),
        (Message("user", f"Is there a train at {n}?"), Message("assistant", "Where to?")),
        {"short": "Yes" + ", yes" * n, "odd": text[:300]},
        (f"It leaves at {n}.",),
        grounding={"fact": f"Trains leave every {n} hours."},
    )
    for n, text in enumerate(AWKWARD)
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Real architectures and tokenizers, with one narrow layer of random weights."""
    folder = tmp_path_factory.mktemp("models")
    encoder = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    bart = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    kinds = {
        "distilroberta-base": (
            "MaskedLM",
            transformers.RobertaConfig(num_hidden_layers=5, **encoder),
        ),
        "facebook/bart-large-cnn": ("Seq2SeqLM", transformers.BartConfig(d_model=16, **bart)),
        "google/flan-t5-small": (
            "Seq2SeqLM",
            transformers.T5Config(
                d_model=16, d_ff=16, d_kv=4, num_layers=1, decoder_start_token_id=0
            ),
        ),
        "HuggingFaceTB/SmolLM2-135M-Instruct": (
            "CausalLM",
            transformers.PhiConfig(vocab_size=49152, num_hidden_layers=1, **encoder),
        ),
    }
    torch.manual_seed(0)
    for name, (kind, config) in kinds.items():
        model = getattr(transformers, f"AutoModelFor{kind}").from_config(config)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if kind == "CausalLM":  # Or none of its answers would be on the scale.
            model.lm_head.bias.data[tokenizer.convert_tokens_to_ids(list("123"))] = 16
        model.save_pretrained(folder / name), tokenizer.save_pretrained(folder / name)
    roberta, bart, t5, chat = (str(folder / name) for name in kinds)
    keys = ("bertscore", "sent_bert", "bartscore", "unieval", "judge")
    return {f"{k}_model": v for k, v in zip(keys, (roberta, roberta, bart, t5, chat), strict=True)}


def test_a_gpu_agrees_with_the_cpu(models, tmp_path):
    from metrics.automatic.usr.data import UsrSettings, examples_of
    from metrics.automatic.usr.training import train_usr

    base = models["bertscore_model"]
    settings = UsrSettings(base=base, mlm_steps=2, retrieval_steps=2, tokens=32, device="cuda")
    train_usr(examples_of(ITEMS), settings, tmp_path)
    ratings = {(item.id, s): len(text) % 5 for item in ITEMS for s, text in item.replies.items()}
    exact, half = (
        scoring_of(ITEMS, ratings=ratings.copy, usr_model=str(tmp_path), **models, **hardware)
        for hardware in ({"device": "cpu"}, {"device": "cuda"})
    )
    names = [name for name, entry in METRICS.items() if entry.needs_model]
    for name in for_rubric(names, exact.inputs.rubric[:1]):
        expected, found = exact.score(name), half.score(name)
        assert "float16" in half.signature(name)
        assert len(found.systems) == 2
        if name != "usr":  # A regression on near-constant scores magnifies any rounding.
            values = [
                {s: own.value for s, own in f.systems.items()} | f.replies
                for f in (found, expected)
            ]
            assert values[0] == pytest.approx(values[1], rel=0.02, abs=0.1), name
