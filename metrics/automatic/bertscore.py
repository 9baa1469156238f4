"""BERTScore (Zhang et al. 2020): precision, recall and F1, with or without IDF and rescaling.

The bert-score package supplies only the baselines. It encodes a reference again for every system,
and under transformers 5 it loses the space before RoBERTa's first word, which changes the values.
"""

import csv
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.metadata import distribution
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel

from corpora.errors import InputError
from metrics.automatic.base import TRUNCATED, Inputs, Pair, PairScorer, Row
from metrics.automatic.network import by_length, network_for

# The layer that the authors found best for each model.
LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "distilroberta-base": 5,
    "bert-large-uncased": 18,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "xlm-roberta-large": 17,
    "xlm-roberta-base": 9,
}
_MAX_TOKENS = 512
_TEXTS_AT_ONCE = {"cpu": 512, "cuda": 16_384}
_COLUMNS = ("precision", "recall", "f1")


class _Encoded(NamedTuple):
    ids: Sequence[int]
    vectors: Tensor  # [tokens, width], of length 1
    truncated: bool


class BertScore(PairScorer):
    """Each of the three is the best over the references.

    An empty reply scores 0. Rescaled, that is what unrelated text scores; the package's raw 0
    would become about −490, and one such reply would swamp a mean.
    """

    def __init__(self, inputs: Inputs, weighting: str = "") -> None:
        super().__init__(inputs)
        name, rescale = inputs.options.bertscore_model, inputs.options.bertscore_rescale
        # A folder, or a name with its publisher, ends with the model's usual name.
        if (known := name.rstrip("/").rpartition("/")[2]) not in LAYERS:
            raise InputError(f"BERTScore has no baseline for {name}; use {', '.join(LAYERS)}")
        self._network = network_for(inputs, name, AutoModel, num_hidden_layers=LAYERS[known])
        self._baseline = _baseline(known) if rescale else np.zeros(3)
        self._documents = [text for item in inputs.items for text in item.references]
        self._idf = weighting == "idf"
        idf = (
            hashlib.sha256(ascii(sorted(self._documents)).encode()).hexdigest()[:12]
            if self._idf
            else "no"
        )
        self.signature = (
            f"bertscore|{self._network.signature}|layer:{LAYERS[known]}|idf:{idf}"
            f"|rescaled:{'yes' if rescale else 'no'}|empty:0"
        )

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        # One reference's cases go together. A text is kept only while a later case needs it.
        cases = sorted(cases, key=lambda pair: pair.references)
        uses = Counter(chain.from_iterable(map(_texts, cases)))
        kept: dict[str, _Encoded] = {}
        chunk: list[Pair] = []
        texts: dict[str, None] = {}
        for pair in cases:
            chunk.append(pair)
            texts |= dict.fromkeys(_texts(pair))
            if len(texts) >= _TEXTS_AT_ONCE[self._network.device.type] or pair is cases[-1]:
                new = self._encode([text for text in texts if text not in kept])
                yield self._match(chunk, {text: kept.get(text) or new[text] for text in texts})
                uses.subtract(chain.from_iterable(map(_texts, chunk)))
                for text in texts:
                    if not uses[text]:
                        kept.pop(text, None)
                    elif text in new:  # A copy, or it would hold on to its whole batch.
                        kept[text] = new[text]._replace(vectors=new[text].vectors.clone())
                chunk, texts = [], {}

    def _encode(self, texts: list[str]) -> dict[str, _Encoded]:
        sequences, cut = self._network.encode(texts, _MAX_TOKENS)
        found = {}
        for batch in self._network.batches(sequences):
            with self._network.running() as model:
                hidden = model(input_ids=batch.ids, attention_mask=batch.mask).last_hidden_state
            vectors = torch.nn.functional.normalize(hidden.float(), dim=-1).unbind()
            for row, own in zip(batch.rows, vectors, strict=True):
                found[texts[row]] = _Encoded(sequences[row], own[: len(sequences[row])], cut[row])
        return found

    def _match(self, cases: list[Pair], encoded: dict[str, _Encoded]) -> dict[Pair, Row]:
        number = {text: n for n, text in enumerate(encoded)}
        lengths = np.array([len(text.ids) for text in encoded.values()])
        starts = np.cumsum(lengths) - lengths
        vectors = torch.cat([text.vectors for text in encoded.values()])
        ids = np.fromiter(chain.from_iterable(text.ids for text in encoded.values()), np.int64)
        weights = torch.from_numpy(self._weights(ids, starts, lengths)).to(vectors)

        def gathered(texts: np.ndarray) -> tuple[Tensor, Tensor]:
            # Padded with the closing marker, which has no weight and can be matched to anyway.
            steps = np.minimum(np.arange(lengths[texts].max()), lengths[texts, None] - 1)
            places = torch.from_numpy(starts[texts, None] + steps).to(vectors.device)
            return vectors[places], weights[places]

        listed = [[number[text] for text in _texts(pair)] for pair in cases]
        pairs = np.array([(reply, other) for reply, *others in listed for other in others])
        raw = np.zeros((len(pairs), 3))
        for rows in by_length(lengths[pairs].max(axis=1).tolist(), 4 * self._network.batch_tokens):
            (reply, own), (reference, theirs) = map(gathered, pairs[rows].T)
            similarity = reply @ reference.mT
            precision = (similarity.amax(2) * own).sum(1)
            recall = (similarity.amax(1) * theirs).sum(1)
            f1 = (2 * precision * recall / (precision + recall)).nan_to_num()
            raw[rows] = torch.stack([precision, recall, f1], 1).cpu().numpy()
        values = 100 * (raw - self._baseline) / (1 - self._baseline)
        values[lengths[pairs].min(axis=1) <= 2] = 0
        firsts = np.cumsum([0, *(len(pair.references) for pair in cases[:-1])])
        return {
            pair: dict(zip(_COLUMNS, best, strict=True))
            | {TRUNCATED: any(encoded[text].truncated for text in _texts(pair))}
            for pair, best in zip(cases, np.maximum.reduceat(values, firsts).tolist(), strict=True)
        }

    def _weights(self, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """They sum to 1 in each text. One whose words are in every reference gets even weights."""
        tokenizer = self._network.tokenizer
        weights = even = np.isin(ids, [tokenizer.cls_token_id, tokenizer.sep_token_id], invert=True)
        if self._idf:
            usable = np.repeat(np.add.reduceat(self._idf_of[ids], starts) > 0, lengths)
            weights = np.where(usable, self._idf_of[ids], even)
        sums = np.add.reduceat(weights.astype(float), starts)
        return np.asarray(weights / np.repeat(np.where(sums > 0, sums, 1), lengths))

    @cached_property
    def _idf_of(self) -> np.ndarray:
        """By token. Each reference of each item is a document."""
        sequences, _ = self._network.encode([d.strip() for d in self._documents], _MAX_TOKENS)
        present = list(chain.from_iterable(map(set, sequences)))
        counts = np.bincount(present, minlength=len(self._network.tokenizer))
        return np.asarray(np.log((len(sequences) + 1) / (counts + 1)))


def _texts(pair: Pair) -> list[str]:
    return [text.strip() for text in (pair.reply, *pair.references)]


def _baseline(model: str) -> np.ndarray:
    """Precision, recall and F1 of unrelated English texts. Importing the package takes seconds."""
    path = distribution("bert-score").locate_file(f"bert_score/rescale_baseline/en/{model}.tsv")
    row = list(csv.DictReader(path.read_text().splitlines()))[LAYERS[model]]
    return np.array([float(row[key]) for key in "PRF"])
