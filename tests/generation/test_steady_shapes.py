"""A GPU fills its batches up to one shape. That logic runs here on a CPU, without the graphs."""

from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from generation.checkpoint_writer import CheckpointWriter
from generation.gradients import Gradients
from generation.model import load_model
from generation.settings import Decoding, Hardware


@pytest.fixture
def fill_batches(monkeypatch):
    """Returns the set of input shapes that a graph would have been recorded for."""

    def start():
        shapes = set()

        def call(function, *inputs):
            shapes.add(tuple(tensor.shape for tensor in inputs))
            return function(*inputs)

        for module in ("generation.gradients", "generation.checkpoint_writer"):
            monkeypatch.setattr(f"{module}.is_fused", lambda *args, **options: True)
            monkeypatch.setattr(f"{module}.Replay", lambda: call)
        return shapes

    return start


def test_filling_a_batch_changes_no_gradient(half_trained, items, fill_batches):
    model = load_model(half_trained, "cpu")
    long = [replace(item, context=item.context * 40) for item in items[:3]]
    steps = [model.layout.examples(turns) for turns in (items[:9], long, items[9:10])]

    def results():
        gradients = Gradients(model, torch.float32, 0, 5)
        return [
            [gradients.compute(rows), *(weight.grad.clone() for weight in gradients.parameters)]
            for rows in steps
        ]

    expected, shapes = results(), fill_batches()
    torch.testing.assert_close(results(), expected)
    assert len(shapes) == 2


def test_idle_rows_change_no_reply(half_trained, items, fill_batches):
    writer = CheckpointWriter(load_model(half_trained, "cpu"), Hardware(batch_size=17))
    decoding = Decoding(strategy="top-k", max_tokens=9)
    expected, shapes = list(writer.write(items, decoding, "0")), fill_batches()
    assert (list(writer.write(items, decoding, "0")), len(shapes)) == (expected, 1)
