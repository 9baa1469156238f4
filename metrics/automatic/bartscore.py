"""BARTScore (Yuan et al. 2021): how likely BART finds each of two texts, given the other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import torch
from transformers import AutoModelForSeq2SeqLM

from metrics.automatic.base import TRUNCATED, Inputs, Pair, PairScorer, Row, in_chunks
from metrics.automatic.network import Tokens, by_length, network_for

_CASES_AT_ONCE = {"cpu": 128, "cuda": 8192}
_MOST_SCORED_TOKENS = 8192  # Each has a score for every word of the vocabulary.


class BartScore(PairScorer):
    """The mean log-probability of a token, averaged over both directions; the best reference."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        network = network_for(inputs, inputs.options.bartscore_model, AutoModelForSeq2SeqLM)
        network.require("an encoder-decoder", network.config.is_encoder_decoder)
        self._network, self._limit = (
            network,
            getattr(network.config, "max_position_embeddings", 1024),
        )
        self.signature = f"bartscore|{network.signature}|direction:both|references:best"

    def rows(self, cases: Sequence[Pair]) -> Iterator[dict[Pair, Row]]:
        together = sorted(cases, key=lambda pair: pair.references)
        for chunk in in_chunks(together, _CASES_AT_ONCE[self._network.device.type]):
            both = {pair: [(pair.reply, other) for other in pair.references] for pair in chunk}
            wanted = [way for own in both.values() for ways in own for way in (ways, ways[::-1])]
            found, cut = self.likelihoods(list(dict.fromkeys(wanted)))
            yield {
                pair: {
                    "value": max(fmean([found[a, b], found[b, a]]) for a, b in own),
                    TRUNCATED: not cut.isdisjoint([pair.reply, *pair.references]),
                }
                for pair, own in both.items()
            }

    def likelihoods(
        self, pairs: Sequence[tuple[str, str]]
    ) -> tuple[dict[tuple[str, str], float], set[str]]:
        """Of each (source, target), and the texts that were cut. A source is encoded once."""
        network, targets = self._network, defaultdict(list)
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        sequences, cut = network.encode([text.strip() for text in texts], self._limit)
        tokens: dict[str, Tokens] = dict(zip(texts, sequences, strict=True))
        for source, target in pairs:
            targets[source].append(target)
        sources, states = list(targets), {}
        for batch in network.batches([tokens[source] for source in sources]):
            with network.running() as model:
                hidden = model.get_encoder()(batch.ids, batch.mask).last_hidden_state
            for row, own in zip(batch.rows, hidden, strict=True):
                states[sources[row]] = own[: len(tokens[sources[row]])]
        found: dict[tuple[str, str], float] = {}
        costs = [max(len(tokens[text]) for text in pair) for pair in pairs]
        for rows in by_length(costs, min(network.batch_tokens, _MOST_SCORED_TOKENS)):
            chosen = [pairs[row] for row in rows]
            _, visible = network.padded([tokens[source] for source, _ in chosen])
            labels, counted = network.padded([tokens[target] for _, target in chosen])
            with network.running() as model:
                hidden = torch.nn.utils.rnn.pad_sequence([states[s] for s, _ in chosen], True)
                scores = model(
                    encoder_outputs=(hidden,),
                    attention_mask=visible,
                    decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels),
                    use_cache=False,
                ).logits.float()
                logs = scores.gather(2, labels[..., None])[..., 0] - scores.logsumexp(2)
                means = (logs * counted).sum(1) / counted.sum(1)
            found |= zip(chosen, means.tolist(), strict=True)
        return found, {text for text, long in zip(texts, cut, strict=True) if long}
