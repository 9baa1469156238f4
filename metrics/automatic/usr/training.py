"""Fine-tunes a masked language model on dialogues, and from it each retrieval scorer."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from corpora.progress import Progress, unwatched
from metrics.automatic.base import in_chunks
from metrics.automatic.network import Network
from metrics.automatic.options import MetricOptions
from metrics.automatic.usr.data import RECORD, Example, UsrRecord, UsrSettings
from metrics.automatic.usr.layout import lay_out
from metrics.automatic.usr.scorers import scores_at
from metrics.devices import has_bfloat16
from metrics.pretrained import load_pretrained

_MASKED = 0.15
_MOST_HELD_OUT = 256
_FINISHED = "validation.json"


def train_usr(
    examples: Mapping[str, Sequence[Example]],
    settings: UsrSettings,
    folder: Path,
    progress: Progress = unwatched,
) -> UsrRecord:
    """A scorer that an earlier run finished in `folder` is kept."""
    plan = {"mlm": examples["context"], **examples}
    steps = {k: settings.mlm_steps if k == "mlm" else settings.retrieval_steps for k in plan}
    counts, validation, done = {}, dict[str, float](), 0
    for kind, own in plan.items():
        dialogues = sorted({example.dialogue for example in own})
        held = set(Random(settings.seed).sample(dialogues, max(len(dialogues) // 10, 2)))
        training = [example for example in own if example.dialogue not in held]
        if not (finished := folder / kind / _FINISHED).exists():
            start = settings.base if kind == "mlm" else str(folder / "mlm")
            run = _Run(kind, start, settings)
            held_out = [example for example in own if example.dialogue in held]
            found = {"loss_before": run.validate(held_out)} if kind == "mlm" else {}
            for step, loss in enumerate(run.train(training, steps[kind]), 1):
                progress(done + step, sum(steps.values()), f"{kind} loss {loss:.3f}")
            found["loss" if kind == "mlm" else "accuracy"] = run.validate(held_out)
            run.save(folder / kind)
            finished.with_suffix(".part").write_text(json.dumps(found))
            finished.with_suffix(".part").replace(finished)
        validation |= {f"{kind}_{k}": v for k, v in json.loads(finished.read_text()).items()}
        counts[kind], done = len(training), done + steps[kind]
    record = UsrRecord(settings=settings, examples=counts, validation=validation)
    (folder / RECORD).write_text(record.model_dump_json(indent=1), encoding="utf-8")
    return record


class _Run:
    def __init__(self, kind: str, start: str, settings: UsrSettings) -> None:
        loader = AutoModelForMaskedLM if kind == "mlm" else AutoModelForSequenceClassification
        self._kind, self._settings = kind, settings
        self._network = network = Network(start, loader, MetricOptions(device=settings.device))
        network.require("a masked language model", network.tokenizer.mask_token_id is not None)
        torch.manual_seed(settings.seed)
        self._model: Any = load_pretrained(loader, start).to(network.device)
        # A third of the weights, each of which a small corpus would rarely touch.
        self._model.get_input_embeddings().requires_grad_(False)
        self._scores: Callable[
            [Sequence[Example], Sequence[Example], Random], tuple[Tensor, Tensor]
        ]
        self._scores = self._masked if kind == "mlm" else self._true_and_false

    def train(self, examples: Sequence[Example], steps: int) -> Iterator[float]:
        settings, rng = self._settings, Random(self._settings.seed)
        weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, settings.learning_rate, fused=True)
        size = settings.batch_size if self._kind == "mlm" else settings.batch_size // 2
        waiting: list[Example] = []
        self._model.train()
        for step in range(steps):
            while len(waiting) < size:
                waiting += rng.sample(examples, len(examples))
            rise, fall = (step + 1) / max(steps / 10, 1), (steps - step) / (steps * 0.9)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(rise, fall, 1)
            batch = [waiting.pop() for _ in range(size)]
            loss = cross_entropy(*self._scores(batch, examples, rng))
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            yield loss.item()

    @torch.no_grad()
    def validate(self, examples: Sequence[Example]) -> float:
        """The loss of a masked token, or the retrieval's accuracy."""
        self._model.eval()
        rng = Random(self._settings.seed)
        sample = rng.sample(examples, min(len(examples), _MOST_HELD_OUT))
        found = []
        for chunk in in_chunks(sample, self._settings.batch_size):
            scores, right = self._scores(chunk, examples, rng)
            if self._kind == "mlm":
                found += cross_entropy(scores, right, reduction="none").tolist()
            else:
                found += (scores.argmax(1) == right).tolist()
        return fmean(found)

    def save(self, folder: Path) -> None:
        self._model.save_pretrained(folder)
        self._network.tokenizer.save_pretrained(folder)

    def _masked(
        self, batch: Sequence[Example], everything: Sequence[Example], rng: Random
    ) -> tuple[Tensor, Tensor]:
        """Only the reply is masked, as when it is scored."""
        laid = lay_out(self._network, [e[:2] for e in batch], self._kind, self._settings.tokens)
        ids, mask = self._network.padded([own.ids for own in laid])
        chosen = torch.zeros_like(mask)
        for row, own in enumerate(laid):
            count = min(max(round(_MASKED * len(own.reply)), 1), len(own.reply))
            chosen[row, rng.sample(own.reply, count)] = True
        hidden = ids.masked_fill(chosen, self._network.tokenizer.mask_token_id)
        with self._autocast():
            return scores_at(self._model, hidden, mask, chosen), ids[chosen]

    def _true_and_false(
        self, batch: Sequence[Example], everything: Sequence[Example], rng: Random
    ) -> tuple[Tensor, Tensor]:
        pairs = []
        for example in batch:
            while (other := rng.choice(everything)).dialogue == example.dialogue:
                pass
            pairs += [(example.given, other.reply), (example.given, example.reply)]
        laid = lay_out(self._network, pairs, self._kind, self._settings.tokens)
        ids, mask = self._network.padded([own.ids for own in laid])
        with self._autocast():
            scores = self._model(input_ids=ids, attention_mask=mask).logits
        return scores.float(), torch.arange(len(pairs), device=ids.device) % 2

    def _autocast(self) -> torch.autocast:
        native = has_bfloat16(device := self._network.device)
        return torch.autocast(device.type, torch.bfloat16 if native else None, native)
