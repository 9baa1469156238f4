from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

torch = pytest.importorskip("torch")

from entmax import entmax_bisect, sparsemax_loss
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from benchmarks import stock
from corpora.errors import InputError
from generation.checkpoint_writer import CheckpointWriter
from generation.likelihood import Likelihood, likelihoods
from generation.model import load_model
from generation.settings import Decoding, Hardware
from generation.strategies import choose, distribution, random_draws
from generation.transformer import Transformer

DECODINGS = [
    Decoding(strategy="sampling"),
    Decoding(strategy="sampling", temperature=0.6),
    Decoding(strategy="top-k", top_k=7, temperature=1.5),
    Decoding(strategy="nucleus", top_p=0.5),
    Decoding(strategy="nucleus", top_p=0.99),
    Decoding(strategy="sampling", alpha=1.3),
    Decoding(strategy="sampling", alpha=2, temperature=4),
]


def reference(scores, decoding):
    """The distribution as transformers and the entmax package have it."""
    if decoding.strategy == "greedy":
        return torch.nn.functional.one_hot(scores.argmax(-1), scores.shape[1]).double()
    scores = TemperatureLogitsWarper(float(decoding.temperature))(None, scores.double())
    if decoding.strategy == "top-k":
        scores = TopKLogitsWarper(decoding.top_k)(None, scores)
    if decoding.strategy == "nucleus":
        scores = TopPLogitsWarper(decoding.top_p)(None, scores)
    return entmax_bisect(scores, decoding.alpha) if decoding.alpha else scores.softmax(-1)


def writer_of(folder, device, **hardware):
    hardware = Hardware(**{"precision": "float32"} | hardware)
    return CheckpointWriter(load_model(folder, device), hardware)


def texts(writer, items, decoding, seed="0"):
    return {reply.item: reply.text for reply in writer.write(items, decoding, seed)}


def varied(items):
    return [replace(i, context=i.context * (n % 7 + 1)) for n, i in enumerate(items)]


@pytest.mark.parametrize("decoding", DECODINGS, ids=lambda d: str(d.in_effect()))
def test_a_sampler_draws_from_its_distribution_and_nothing_else(decoding, device):
    scores = 1.5 * torch.randn(1, 300, generator=torch.Generator().manual_seed(0)).to(device)
    expected = reference(scores, decoding)[0].cpu()
    draws = torch.tensor([random_draws(f"item {n}", 2)[1] for n in range(20_000)], device=device)
    counts = choose(scores.repeat(len(draws), 1), decoding, 1, draws).bincount(minlength=300).cpu()
    assert counts[expected == 0].sum() == 0
    common = expected * len(draws) > 5
    observed, wanted = ([*x[common], x[~common].sum()] for x in (counts, expected * len(draws)))
    assert stats.chisquare(*np.array([observed, wanted])[:, np.array(wanted) > 0]).pvalue > 0.001
    extremes = torch.tensor([0, 1 - 2**-53], dtype=torch.float64, device=device)
    assert (expected[choose(scores.repeat(2, 1), decoding, 1, extremes).cpu()] > 0).all()


@pytest.mark.parametrize("decoding", DECODINGS, ids=lambda d: str(d.in_effect()))
def test_distributions_match_on_a_whole_vocabulary_of_flat_and_sharp_rows(decoding, device):
    scores = torch.randn(4, 50_257, generator=torch.Generator().manual_seed(0))
    scores = (scores * torch.tensor([[0.5], [3], [5], [9]])).to(device)
    gap = distribution(scores, decoding, 1) - reference(scores, decoding)
    assert gap.abs().sum(-1).max() < 2e-4


@pytest.mark.parametrize("batch_size", [1, 9, 64])
def test_greedy_decoding_equals_transformers_token_for_token(
    half_trained, items, device, batch_size
):
    writer = writer_of(half_trained, device, batch_size=batch_size)
    layout, decoding = writer.model.layout, Decoding(max_tokens=9)
    prompts = layout.prompts(varied(items))
    expected = stock.decode(writer.model.network, layout, prompts, decoding, 1, 16)
    found = sorted(writer.decode(prompts, decoding, [""] * len(prompts)))
    assert [words for _, words, _ in found] == expected
    assert [cut for *_, cut in found] == [len(words) == 9 for words in expected]
    assert len(set(map(len, expected))) > 1  # Replies did leave the batch at different steps.


def test_bfloat16_changes_few_replies(half_trained, items, device):
    exact, half = (
        texts(
            writer_of(half_trained, device, precision=p, batch_size=16), varied(items), Decoding()
        )
        for p in ("float32", "bfloat16")
    )
    assert len(exact.items() & half.items()) >= 0.85 * len(items)


@pytest.mark.parametrize("decoding", DECODINGS[::2], ids=lambda d: str(d.in_effect()))
def test_a_reply_depends_on_its_seed_and_item_but_not_on_its_batch(
    half_trained, items, device, decoding
):
    writer, decoding = (
        writer_of(half_trained, device),
        decoding.model_copy(update={"max_tokens": 9}),
    )
    sampled = texts(writer, items, decoding)
    assert texts(writer_of(half_trained, device, batch_size=3), items[::-1], decoding) == sampled
    assert texts(writer, items[5:6], decoding).items() <= sampled.items()
    assert texts(writer, items, decoding, "1") != sampled
    twins = [replace(items[0], id=str(n)) for n in range(10)]
    assert len(set(texts(writer, twins, decoding).values())) > 1


def test_decoding_halves_its_batch_when_memory_runs_out(half_trained, items, monkeypatch):
    writer, decoding = writer_of(half_trained, "cpu"), Decoding(strategy="top-k", max_tokens=9)
    expected, scores = texts(writer, items, decoding), Transformer.scores

    def limited(self, hidden):
        if len(hidden) > 12:
            raise torch.OutOfMemoryError
        return scores(self, hidden)

    monkeypatch.setattr(Transformer, "scores", limited)
    assert sorted(w[:2] for w in writer.write(items, decoding, "0")) == sorted(expected.items())
    with pytest.raises(InputError, match="replies of at most 512 tokens"):
        texts(writer, items, Decoding(max_tokens=513))


@pytest.mark.parametrize("strategy", ["greedy", "nucleus"])
def test_a_model_that_wants_to_stop_at_once_still_writes_a_token(
    half_trained, items, strategy, monkeypatch
):
    writer = writer_of(half_trained, "cpu")
    scores = torch.zeros(1, len(writer.model.layout.tokenizer))
    scores[0, writer.model.layout.eos], scores[0, 7] = 200, 100
    monkeypatch.setattr(Transformer, "scores", lambda self, hidden: scores.clone())
    prompts = writer.model.layout.prompts(items[:1])
    assert list(writer.decode(prompts, Decoding(strategy=strategy), [""])) == [(0, [7], False)]


@pytest.mark.parametrize("decoding", [Decoding(), *DECODINGS[1::2]], ids=lambda d: d.strategy)
def test_perplexity_and_the_sparsemax_score_follow_the_strategy(
    half_trained, items, device, decoding
):
    writer = writer_of(half_trained, device, batch_size=8)
    layout, rows = writer.model.layout, []
    examples = layout.examples(items[:5])
    for example in examples:
        words, types = (
            torch.tensor(x[None]).long().to(device) for x in (example.words, example.types)
        )
        scores = writer.model.network(words, token_type_ids=types).logits[0].detach().cpu()
        rows.append(scores[-len(example.targets) :])
        rows[-1][0, list(layout.markers.values())] = -1e9
    p = reference(torch.cat(rows), decoding)
    targets = torch.tensor(np.concatenate([example.targets for example in examples]))
    smoothed = (p + 1e-4) / (p + 1e-4).sum(-1, keepdim=True)

    _, found = likelihoods(writer, items[:5], [DECODINGS[2], decoding])
    wanted = torch.nn.functional.nll_loss(smoothed.log(), targets)
    assert found.surprisals(1e-4).mean() == pytest.approx(wanted.item(), rel=1e-4)
    # Equation 9's least loss is at z = p.
    assert np.allclose(found.sparsemax, 1 - sparsemax_loss(p, targets).numpy(), atol=1e-4)


def test_epsilon_gives_the_least_perplexity():
    def of(*probabilities):
        return Likelihood(np.zeros(1), np.array(probabilities), np.zeros(1), vocabulary=1000)

    # Right three times in four, greedy should keep 3/4 for its word: (1 + ε) / (1 + 1000ε).
    assert of(1, 1, 1, 0).best_epsilon() == pytest.approx(1 / 2996)
    mixed = of(0.9, 0.5, 0.2, 0, 1e-5)
    least = min(mixed.surprisals(epsilon).mean() for epsilon in np.logspace(-9, 0, 500))
    assert least - 1e-4 < mixed.surprisals(mixed.best_epsilon()).mean() <= least
    assert 0 < of(0.9, 0.5).best_epsilon() < 1e-11
