"""Sent-BERT diversity: the mean negative cosine similarity of two of a system's replies.

The embeddings are Sentence-BERT's (Reimers and Gurevych 2019). A mean over pairs does not move
with the number of replies.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import AutoModel

from corpora.items import Item
from metrics.automatic.base import TRUNCATED, Inputs, SystemRow, SystemScorer
from metrics.automatic.network import network_for

_MAX_TOKENS = 256


class SentBert(SystemScorer):
    undefined = "it needs two replies"

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._network = network_for(inputs, inputs.options.sent_bert_model, AutoModel)
        self._network.require("an encoder", not self._network.config.is_encoder_decoder)
        self._known: dict[str, tuple[Tensor, bool]] = {}
        self.signature = f"sent-bert|{self._network.signature}|pooling:mean|tokens:{_MAX_TOKENS}"

    def row(self, system: str, items: Sequence[Item]) -> SystemRow:
        if (n := len(items)) < 2:
            return SystemRow({}, 0)
        counts = Counter(item.replies[system].strip() for item in items)
        self._embed([text for text in counts if text not in self._known])
        vectors = torch.stack([self._known[text][0] for text in counts]).double()
        # For unit vectors, the square of their sum is n plus the cosines of all ordered pairs.
        total = torch.tensor(list(counts.values())).double() @ vectors
        similarity = (float(total @ total) - n) / (n * (n - 1))
        cut = sum(count for text, count in counts.items() if self._known[text][1])
        return SystemRow({"sent_bert": -100 * similarity, TRUNCATED: cut}, n)

    def _embed(self, texts: list[str]) -> None:
        sequences, cut = self._network.encode(texts, _MAX_TOKENS)
        for batch in self._network.batches(sequences):
            with self._network.running() as model:
                hidden = model(input_ids=batch.ids, attention_mask=batch.mask).last_hidden_state
            summed = (hidden.float() * batch.mask[..., None]).sum(1)
            for row, vector in zip(
                batch.rows, torch.nn.functional.normalize(summed).cpu(), strict=True
            ):
                self._known[texts[row]] = vector, cut[row]
