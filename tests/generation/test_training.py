from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer, BertConfig

from benchmarks import stock
from corpora.errors import InputError
from generation import resuming
from generation.attention import dropout
from generation.checkpoint_writer import CheckpointWriter
from generation.data import TrainingData, pretraining_data
from generation.gradients import Gradients
from generation.model import load_model, start_model
from generation.packing import NO_TARGET, SteadyPacker, size_of
from generation.record import read_record
from generation.settings import Decoding, TrainingSettings
from generation.training import deal, train
from generation.transformer import Transformer


@pytest.fixture
def settings(small_gpt2):
    def make(**changes):
        usual = {"base": str(small_gpt2), "learning_rate": 4e-3, "device": "cpu"}
        return TrainingSettings(**usual | {"precision": "float32"} | changes)

    return make


def flat(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors])


def weights(folder):
    return flat(load_file(folder / "model.safetensors").values())


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize("alpha", [1, 1.3])
def test_loss_and_gradient_equal_those_of_stock_transformers(
    half_trained, items, device, alpha, dtype, tolerance
):
    model = replace(load_model(half_trained, device), alpha=alpha)
    gradients, examples = Gradients(model, dtype, 0, 5), model.layout.examples(items)
    # On a GPU these record a graph, replay it with other turns, and outgrow it.
    long = model.layout.examples([replace(item, context=item.context * 9) for item in items[:7]])
    for rows in (examples[:3], examples[3:16], long, examples[:1]):
        loss = gradients.compute(rows)
        wanted = stock.loss(model.network, rows, alpha, torch.float32)
        expected = flat(torch.autograd.grad(wanted, gradients.parameters))
        wanted = wanted.detach()  # Recording fails while another stream's backward pass is kept.
        found = flat(parameter.grad for parameter in gradients.parameters)
        assert loss.item() == pytest.approx(wanted.item(), rel=tolerance)
        assert gradients.mean_loss(rows) == pytest.approx(wanted.item(), rel=tolerance)
        allowed = tolerance * expected.norm()
        if dtype == torch.bfloat16:  # Rounding alone moves stock's gradient by 0.6 to 2.5%.
            rounded = stock.loss(model.network, rows, alpha, dtype)
            rounded = flat(torch.autograd.grad(rounded, gradients.parameters))
            allowed = 2 * (rounded - expected).norm()
        assert (found - expected).norm() < allowed


def test_dropout_is_as_strong_as_in_stock_transformers(half_trained, items, device):
    torch.manual_seed(0)
    kept = dropout(torch.ones(1001, 999, device=device), 0.1)
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert kept.mean().item() == pytest.approx(1, abs=0.002)

    model = load_model(half_trained, device)
    for module in model.network.train().modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.5
    rows, gradients = model.layout.examples(items), Gradients(model, torch.bfloat16, 0.5, 40)
    ours = [gradients.compute(rows).item() for _ in range(8)]
    theirs = [stock.loss(model.network, rows, 1, torch.float32).item() for _ in range(8)]
    assert len(set(ours)) == 8
    effect = np.mean(theirs) - gradients.mean_loss(rows)
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=effect / 8)


@pytest.mark.parametrize("loss", ["softmax", "entmax"])
def test_a_model_learns_its_replies_and_plain_transformers_loads_it(
    settings, items, tmp_path, loss, device
):
    chosen = settings(loss=loss, device=device, epochs=25, patience=25, dropout=0, precision="auto")
    record = train(TrainingData(items, items[:8]), chosen, tmp_path)
    assert record.validation_loss < record.curve.validation[0][1] / 10
    assert record.settings.alpha == (1.3 if loss == "entmax" else 1)
    written = CheckpointWriter(load_model(tmp_path, device)).write(items, Decoding(), "0")
    assert {w.item: w.text for w in written} == {item.id: item.references[0] for item in items}
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    config = AutoModelForCausalLM.from_pretrained(tmp_path).config
    assert tokenizer.decode(config.eos_token_id) == "<eos>"


def test_the_small_preset_needs_no_pretrained_model(items, tmp_path, monkeypatch):
    monkeypatch.setattr("generation.model.load_pretrained", None)
    record = train(TrainingData(items, items), TrainingSettings(base="small", epochs=2), tmp_path)
    monkeypatch.undo()
    assert record.curve.validation[1][1] < record.curve.validation[0][1]
    layout, text = load_model(tmp_path).layout, "[restaurant_name] serves crème brûlée."
    (example,) = layout.examples([replace(items[0], references=(text,))])
    assert layout.tokenizer.decode(example.targets[0]) == " [restaurant_name]"
    assert layout.text(example.targets) == text


def test_training_stops_early_and_keeps_the_best_epoch(settings, items, tmp_path):
    unlike = [replace(item, references=("qz jx vk",)) for item in items[:4]]
    record = train(TrainingData(items, unlike), settings(epochs=30, patience=2), tmp_path)
    losses = [loss for _, loss in record.curve.validation]
    assert (record.stopped_early, record.steps) == (True, record.saved_step + 2 * 5)
    assert record.validation_loss == min(losses) == losses[-3] < losses[-1]
    model = load_model(tmp_path, "cpu")
    saved = stock.loss(model.network, model.layout.examples(unlike), 1, torch.float32)
    assert saved.item() == pytest.approx(min(losses), rel=1e-4)
    assert read_record(tmp_path) == record


def test_pretraining_on_whole_dialogues_teaches_every_turn(settings, items, tmp_path):
    data = pretraining_data(items[:20], TrainingData(items[20:]))
    record = train(data, settings(epochs=30, dropout=0), tmp_path / "first")
    assert record.turns == len(items) / 2
    model = load_model(tmp_path / "first", "cpu")
    (dialogue,) = model.layout.dialogues(items[1:2])
    assert model.layout.tokenizer.decode(dialogue.targets) == (
        "<usr> a train from [value_place] after [value_time]?<sys> the train [train_id] leaves at "
        "[value_time].<eos> thanks, goodbye.<sys> have a nice trip.<eos>"
    )
    cold, warm = (
        train(TrainingData(items, items), settings(epochs=1), tmp_path / "next", pretrained=start)
        for start in (None, tmp_path / "first")
    )
    assert warm.validation_loss < cold.validation_loss / 4


def test_a_resumed_run_ends_where_an_unbroken_one_does(
    settings, items, tmp_path, monkeypatch, device
):
    monkeypatch.setattr(resuming, "SAVE_SECONDS", 0)
    data, state = TrainingData(items, items[:8]), tmp_path / "state.safetensors"
    chosen = settings(epochs=3, device=device, precision="auto")
    whole, steps = train(data, chosen, tmp_path / "whole"), []

    def die_at_step_8(step, total, note):
        steps.append(step)
        if step == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(data, chosen, tmp_path / "broken", state_file=state, progress=die_at_step_8)
    resumed = train(data, chosen, tmp_path / "broken", state_file=state, progress=die_at_step_8)
    assert steps == list(range(1, 16))
    if device == "cpu":
        assert resumed.curve == whole.curve
        assert torch.equal(weights(tmp_path / "broken"), weights(tmp_path / "whole"))
    assert np.allclose(resumed.curve.training, whole.curve.training, rtol=0.005)

    with pytest.raises(KeyboardInterrupt):  # Another run's state is not taken for its own.
        train(data, settings(seed=1), tmp_path / "other", state_file=state, progress=die_at_step_8)


def test_accumulating_and_running_out_of_memory_change_no_result(
    settings, items, tmp_path, monkeypatch
):
    def run(name, **changes):
        return train(TrainingData(items, items), settings(dropout=0, **changes), tmp_path / name)

    whole, accumulated = run("whole", batch_size=16), run("parts", batch_size=4, accumulation=4)
    read = Transformer.read

    def read_at_most(turns):
        def limited(self, batch, *args, **options):
            if batch.bounds.shape[1] - 1 > turns:
                torch.empty(2**60, dtype=torch.uint8)
            return read(self, batch, *args, **options)

        monkeypatch.setattr(Transformer, "read", limited)

    read_at_most(5)
    halved = run("halved", batch_size=16)
    assert (halved.last_batch_size, halved.steps, accumulated.steps) == (4, 9, 9)
    for record in (accumulated, halved):
        assert np.allclose(record.curve.training, whole.curve.training, rtol=1e-4)
    read_at_most(0)
    with pytest.raises(InputError, match="memory ran out on a single turn"):
        run("hopeless")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_that_really_runs_out_of_memory_halves_the_batch(items, tmp_path):
    long = [replace(item, context=item.context * 30) for item in items] * 12
    chosen = TrainingSettings(base="small", batch_size=240, epochs=2)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        record = train(TrainingData(long, items), chosen, tmp_path)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert (record.last_batch_size < 240, record.steps) == (True, 4)
    assert record.curve.training[-1][1] < record.curve.training[0][1]


def test_an_epoch_holds_every_turn_once_in_steps_of_one_shape(half_trained, items):
    rng, layout = np.random.default_rng(0), load_model(half_trained, "cpu").layout
    rows = layout.examples([replace(i, context=i.context * rng.integers(1, 9)) for i in items * 9])
    steps, packer = deal(rows, 32, rng), SteadyPacker(100)
    assert sorted(id(row) for step in steps for row in step) == sorted(map(id, rows))
    assert {len(step) for step in steps} <= {29, 30, 31, 32}
    shapes = set()
    for step in steps:
        batch = packer.pack(step, torch.device("cpu"))
        shapes.add(tuple(tensor.shape for tensor in batch))
        assert (batch.outputs[1] != NO_TARGET).sum() == size_of(step).outputs
        assert batch.bounds[:, -1].tolist() == [batch.tokens.shape[1], batch.outputs.shape[1]]
    assert len(shapes) <= 3


def test_a_diverging_run_says_so(settings, items, tmp_path):
    with pytest.raises(InputError, match="the loss diverged"):
        train(TrainingData(items), settings(learning_rate=1e30), tmp_path)


def test_other_architectures_and_pickled_weights_are_refused(small_gpt2, tmp_path):
    BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(InputError, match="a bert model, not a GPT-2"):
        start_model(TrainingSettings(base=str(tmp_path / "bert")), [])
    (tmp_path / "pickled").mkdir()
    for file in small_gpt2.glob("*.json"):
        (tmp_path / "pickled" / file.name).write_bytes(file.read_bytes())
    torch.save(
        AutoModelForCausalLM.from_pretrained(small_gpt2).state_dict(),
        tmp_path / "pickled/pytorch_model.bin",
    )
    with pytest.raises(InputError, match=r"cannot be loaded.*safetensors"):
        start_model(TrainingSettings(base=str(tmp_path / "pickled")), [])
