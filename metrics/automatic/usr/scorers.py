"""USR's two scorers, from a folder that `train_usr` wrote."""

import math
from abc import ABC
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from corpora.errors import InputError
from corpora.items import Item
from corpora.text import normalise
from metrics.automatic.base import TRUNCATED, Inputs, ReplyScorer, Row, in_chunks
from metrics.automatic.needs import fact_of
from metrics.automatic.network import network_for
from metrics.automatic.usr.data import history_text, read_record
from metrics.automatic.usr.layout import lay_out

Case = tuple[str, str]  # the history or the fact, and the reply

_CASES_AT_ONCE = {"cpu": 8, "cuda": 512}


class _Trained(ReplyScorer[Case], ABC):
    def __init__(self, inputs: Inputs, kind: str, loader: Any) -> None:
        super().__init__(inputs)
        folder = Path(inputs.options.usr_model or "")
        record = read_record(folder)
        if kind not in record.examples:
            raise InputError("this USR model has no fact scorer, as its corpus had no facts")
        self._kind, self._limit = kind, record.settings.tokens
        self._network = network_for(inputs, str(folder / kind), loader)
        self.signature = f"usr|{kind}|{self._network.signature}|tokens:{self._limit}"

    def case(self, item: Item, system: str) -> Case:
        said = [m.delexicalised or m.content for m in item.context if m.role != "system"]
        given = normalise(fact_of(item)) if self._kind == "fact" else history_text(said)
        return given, normalise(item.replies[system])


class MaskedLikelihood(_Trained):
    """Each of the reply's tokens is masked in turn. `nll` sums their losses, and so grows with
    length; `mean` is their mean log-likelihood. An empty reply is one token guessed blindly."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs, "mlm", AutoModelForMaskedLM)

    def rows(self, cases: Sequence[Case]) -> Iterator[dict[Case, Row]]:
        network = self._network
        for chunk in in_chunks(cases, _CASES_AT_ONCE[network.device.type]):
            laid = lay_out(network, chunk, self._kind, self._limit)
            copies = [(number, place) for number, own in enumerate(laid) for place in own.reply]
            losses = [0.0 if own.reply else math.log(network.config.vocab_size) for own in laid]
            for batch in network.batches([laid[number].ids for number, _ in copies]):
                chosen = torch.zeros_like(batch.mask)
                chosen[range(len(batch.rows)), [copies[row][1] for row in batch.rows]] = True
                hidden = batch.ids.masked_fill(chosen, network.tokenizer.mask_token_id)
                with network.running() as model:
                    scores = scores_at(model, hidden, batch.mask, chosen)
                found = torch.nn.functional.cross_entropy(
                    scores, batch.ids[chosen], reduction="none"
                )
                for row, loss in zip(batch.rows, found.tolist(), strict=True):
                    losses[copies[row][0]] += loss
            yield {
                case: {"nll": loss, "mean": -loss / (len(own.reply) or 1), TRUNCATED: own.truncated}
                for case, own, loss in zip(chunk, laid, losses, strict=True)
            }


class Retrieval(_Trained):
    """The probability that the reply is the true one, and not drawn from another dialogue."""

    def __init__(self, inputs: Inputs, kind: str) -> None:
        super().__init__(inputs, kind, AutoModelForSequenceClassification)

    def rows(self, cases: Sequence[Case]) -> Iterator[dict[Case, Row]]:
        network = self._network
        for chunk in in_chunks(cases, 16 * _CASES_AT_ONCE[network.device.type]):
            laid, found = lay_out(network, chunk, self._kind, self._limit), dict[Case, Row]()
            for batch in network.batches([own.ids for own in laid]):
                with network.running() as model:
                    scores = model(input_ids=batch.ids, attention_mask=batch.mask).logits
                for row, chance in zip(
                    batch.rows, scores.float().softmax(1)[:, 1].tolist(), strict=True
                ):
                    found[chunk[row]] = {"value": 100 * chance, TRUNCATED: laid[row].truncated}
            yield found


def scores_at(model: Any, ids: Tensor, mask: Tensor, chosen: Tensor) -> Tensor:
    """[chosen places, vocabulary]. The output layer is not run at the other places."""
    hook = model.get_output_embeddings().register_forward_pre_hook(lambda _, x: x[0][chosen])
    try:
        scores: Tensor = model(input_ids=ids, attention_mask=mask).logits
    finally:
        hook.remove()
    return scores.float()
