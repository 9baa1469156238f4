"""Times the entmax loss, training and decoding beside stock transformers, on MultiWOZ's turns.

    python -m benchmarks.generation DATA/multiwoz/2.1

Both sides get the same model, turns, dropout, batch size and memory allocator settings.
"""

import argparse
import copy
import gc
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import entmax
import numpy as np
import torch
from torch import Tensor

from benchmarks import stock
from corpora.items import Item
from corpora.multiwoz.reader import MultiWOZ
from generation.checkpoint_writer import CheckpointWriter
from generation.data import TrainingData
from generation.entmax import entmax_loss
from generation.hardware import device_name, keeping_freed_memory, number_type
from generation.layout import Encoded, Layout
from generation.model import load_model, start_model
from generation.settings import Decoding, Hardware, TrainingSettings
from generation.training import Learner, deal, train
from metrics.devices import pick_device, type_name

ALPHA = 1.2


class Scale(NamedTuple):
    base: str
    rows: int  # of scores for the entmax loss
    batch_size: int
    steps: int
    reply_batches: int
    # Enough training for the decoded models to end their replies: every nth turn, and settings.
    stride: int
    lessons: dict[str, Any]


SCALES = {
    "cuda": Scale("gpt2", 4096, 32, 60, 7, 1, {"epochs": 3}),
    "cpu": Scale("distilgpt2", 128, 8, 4, 2, 7, {"epochs": 1, "learning_rate": 3e-4}),
}


def seconds(work: Callable[[], Any]) -> float:
    wait = torch.get_device_module(pick_device()).synchronize
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def sample(items: Sequence[Item], layout: Layout, size: int, count: int) -> list[Item]:
    """Batches from all over the sorted split, so that stock pads as little as in a whole run."""
    batches = stock.sorted_batches(layout.prompts(items), size)[: len(items) // size]
    chosen = (batches[(2 * n + 1) * len(batches) // (2 * count)] for n in range(count))
    return Random(0).sample([items[index] for batch in chosen for index in batch], size * count)


def time_loss(scale: Scale, device: torch.device) -> None:
    print(f"\nLoss and gradient, α = {ALPHA}, {scale.rows} × 50,257 float32 scores, median ms")
    losses: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
        "ours": partial(entmax_loss, alpha=ALPHA),
        "cross-entropy": partial(torch.nn.functional.cross_entropy, reduction="none"),
        "entmax package": partial(entmax.entmax_bisect_loss, alpha=ALPHA),
    }
    targets = torch.randint(50_257, (scale.rows,), device=device)
    for spread in (3, 1, 0.01):
        scores = (spread * torch.randn(scale.rows, 50_257, device=device)).requires_grad_()
        found = []
        for name, loss in losses.items():

            def work(loss: Any = loss, scores: Tensor = scores) -> None:
                torch.autograd.grad(loss(scores, targets).mean(), scores)

            first, *rest = (seconds(work) for _ in range(12 if device.type == "cuda" else 3))
            found.append(f"{name} {1000 * statistics.median(rest):.2f} (first {1000 * first:.0f})")
        print(f"  deviation {spread}: {', '.join(found)}")


def time_training(scale: Scale, settings: TrainingSettings, items: Sequence[Item]) -> None:
    model = start_model(settings, items)
    device, size = model.device, scale.batch_size
    rows = model.layout.examples(sample(items, model.layout, size, scale.steps))
    tokens = statistics.fmean(len(row.words) for row in rows)
    print(f"\nTraining, {settings.loss}, {size} turns a step, {tokens:.0f} tokens a turn")

    def report(name: str, step: Callable[[Any], Any], steps: list[list[Encoded]]) -> float:
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        first = seconds(lambda: step(steps[0]))
        for turns in steps if device.type == "cuda" else ():
            step(turns)  # A GPU library may set itself up anew for each shape.
        rate = len(rows) / seconds(lambda: [step(turns) for turns in steps])
        memory = ""
        if device.type == "cuda":
            memory = f", {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB"
            memory += f" ({torch.cuda.max_memory_reserved() / 2**30:.1f} reserved)"
        print(f"  {name}: {rate:.1f} turns/s{memory}, first step {first:.1f} s")
        return rate

    learner = Learner(model, settings)
    dtype, step = learner.dtype, partial(learner.step, rate=settings.peak_rate)
    ours = report(f"ours, {type_name(dtype)}", step, deal(rows, size, np.random.default_rng(0)))
    del learner, step
    batches = [[rows[index] for index in batch] for batch in stock.sorted_batches(rows, size)]
    for stock_type in dict.fromkeys([dtype] if device.type == "cuda" else [torch.float32, dtype]):
        _release()
        step = _stock_step(model.network.train(), settings, stock_type)
        print(f"    {ours / report(f'stock, {type_name(stock_type)}', step, batches):.1f}×")


def _stock_step(network: Any, settings: TrainingSettings, dtype: torch.dtype) -> Any:
    optimiser = torch.optim.AdamW(network.parameters(), settings.peak_rate, fused=True)

    def step(rows: list[Encoded]) -> None:
        optimiser.zero_grad()
        stock.loss(network, rows, settings.loss_alpha, dtype).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()

    return step


def time_decoding(folder: Path, decoding: Decoding, items: list[Item], hardware: Hardware) -> None:
    """From items to text, so both sides pay for tokenising."""
    model = load_model(folder, hardware.device)
    layout, writer = model.layout, CheckpointWriter(model, hardware)
    network = copy.deepcopy(model.network).to(writer.transformer.dtype)
    ours: dict[str, str | None] = {}
    theirs: list[str] = []

    def write(items: list[Item]) -> None:
        ours.update((reply.item, reply.text) for reply in writer.write(items, decoding, "0"))

    def write_stock(items: list[Item]) -> None:
        prompts = layout.prompts(items)
        written = stock.decode(network, layout, prompts, decoding, model.alpha, writer.batch_size)
        theirs[:] = map(layout.text, written)

    few = seconds(lambda: write(items[:28]))
    # A GPU library may set itself up anew for each shape.
    for warm_up in (write, write_stock):
        warm_up(items if model.device.type == "cuda" else items[:2])
    rate, stock_rate = (len(items) / seconds(partial(f, items)) for f in (write, write_stock))
    words = statistics.fmean(len(layout.tokenizer.encode(text)) for text in theirs)
    same = sum(ours[item.id] == text for item, text in zip(items, theirs, strict=True))
    print(
        f"  {decoding.strategy}, α = {model.alpha}, {type_name(writer.transformer.dtype)}, "
        f"batch {writer.batch_size}: ours {rate:.1f} replies/s, stock {stock_rate:.1f}, "
        f"{rate / stock_rate:.1f}×; {words:.0f} tokens a reply; the first 28 took {few:.2f} s"
        + (f"; {same} of {len(items)} replies equal" if decoding.strategy == "greedy" else "")
    )


def _release() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--base", help="a GPT-2's name or folder")
    parser.add_argument("--only", nargs="+", default=["loss", "training", "decoding"])
    parser.add_argument(
        "--checkpoints", type=Path, help="keeps `softmax` and `entmax` between runs"
    )
    options = parser.parse_args()
    device = pick_device()
    scale, corpus = SCALES[device.type], MultiWOZ(options.corpus)
    print(f"{device_name(device)}, torch {torch.__version__}, {torch.get_num_threads()} threads")
    shared: dict[str, Any] = {"base": options.base or scale.base, "batch_size": scale.batch_size}
    shared |= scale.lessons
    models = {
        "entmax": TrainingSettings(loss="entmax", alpha=ALPHA, **shared),
        "softmax": TrainingSettings(**shared),
    }
    turns = corpus.items("val")
    if "loss" in options.only:
        time_loss(scale, device)
    for settings in models.values() if "training" in options.only else ():
        _release()
        with keeping_freed_memory():
            time_training(scale, settings, turns)
    if "decoding" not in options.only:
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.checkpoints or Path(scratch)
        for name, settings in models.items():
            _release()
            if not (folder / name).exists():
                record = train(TrainingData(turns[:: scale.stride]), settings, folder / name)
                rate = record.turns * settings.most_epochs / record.seconds
                print(f"\nA whole {name} run, loading included: {rate:.1f} turns/s")
        writer = CheckpointWriter(load_model(folder / "softmax"))
        layout, size = writer.model.layout, writer.batch_size
        items = sample(corpus.items("test"), layout, size, scale.reply_batches)
        print(f"\nDecoding {len(items)} test items")
        for name, strategy in (
            ("softmax", "greedy"),
            ("softmax", "nucleus"),
            ("entmax", "sampling"),
        ):
            decoding = Decoding.model_validate({"strategy": strategy})
            with keeping_freed_memory():
                time_decoding(folder / name, decoding, items, Hardware())
        if number_type("auto", device, training=False) != torch.float32:
            time_decoding(
                folder / "softmax", Decoding(), items[:1024], Hardware(precision="float32")
            )


if __name__ == "__main__":
    main()
