"""ε-perplexity and the sparsemax score (Martins, Marinho and Martins 2020).

Both judge the distribution that a strategy draws from, given the reference so far. For greedy
decoding, that puts all the mass on one word.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import brentq

from corpora.items import Item
from generation.checkpoint_writer import CheckpointWriter
from generation.packing import pack
from generation.settings import Decoding
from generation.strategies import distribution


@dataclass(frozen=True)
class Likelihood:
    """An entry for each token of the references, `<eos>` among them."""

    items: np.ndarray  # the index of the token's item
    probabilities: np.ndarray
    sparsemax: np.ndarray  # p_w + ½(1 − ‖p‖²)
    vocabulary: int

    def surprisals(self, epsilon: float) -> np.ndarray:
        """The exponential of their mean is the ε-perplexity."""
        return np.asarray(
            np.log1p(epsilon * self.vocabulary) - np.log(self.probabilities + epsilon)
        )

    def best_epsilon(self) -> float:
        """Adding ε mixes in the uniform distribution, and the loss is convex in its share."""
        p, uniform = self.probabilities, 1 / self.vocabulary

        def slope(share: float) -> float:
            return float(np.mean((p - uniform) / (p + share * (uniform - p))))

        # Never 0, or one unseen word of probability 0 would make the perplexity infinite.
        low, high = 1e-9, 1 - 1e-9
        share = low if slope(low) >= 0 else high if slope(high) <= 0 else brentq(slope, low, high)
        return float(share * uniform / (1 - share))


@torch.no_grad()
def likelihoods(
    writer: CheckpointWriter, items: Sequence[Item], decodings: Sequence[Decoding]
) -> list[Likelihood]:
    """One for each decoding, from a single pass through the model."""
    model, transformer = writer.model, writer.transformer
    examples = model.layout.examples(items)
    markers = torch.tensor(list(model.layout.markers.values()), device=model.device)
    size = max(writer.batch_size // 4, 1)
    found: list[list[torch.Tensor]] = [[] for _ in decodings]
    for start in range(0, len(examples), size):
        batch = pack(examples[start : start + size], model.device)
        scores = transformer.scores(transformer.read(batch, model.longest))
        scores[batch.bounds[1, :-1, None], markers] = -torch.inf  # As in decoding.
        for parts, decoding in zip(found, decodings, strict=True):
            p = distribution(scores, decoding, model.alpha)
            right = p.gather(1, batch.outputs[1, :, None])[:, 0]
            parts.append(torch.stack([right, right + (1 - p.square().sum(-1)) / 2]))
    owners = np.arange(len(items)).repeat([len(example.targets) for example in examples])
    arrays = (torch.cat(parts, 1).double().cpu().numpy() for parts in found)
    return [Likelihood(owners, p, score, len(model.layout.tokenizer)) for p, score in arrays]
