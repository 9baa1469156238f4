"""A GPT-2 with the dialogue markers in its vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import (
    AddedToken,
    AutoConfig,
    AutoTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    GPT2Tokenizer,
)

from corpora.errors import InputError
from corpora.items import Item
from corpora.text import PLACEHOLDER, normalise
from generation.layout import CONTEXTS, MARKERS, Layout, segments
from generation.record import TrainingRecord, read_record
from generation.settings import MAX_REPLY_TOKENS, SMALL, TrainingSettings
from metrics.devices import pick_device
from metrics.pretrained import load_pretrained

_SMALL_SIZES: dict[str, Any] = {"n_layer": 4, "n_embd": 256, "n_head": 4}
_SMALL_VOCABULARY = 3000


@dataclass(frozen=True)
class DialogueModel:
    network: GPT2LMHeadModel
    layout: Layout
    alpha: float

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def longest(self) -> int:
        """The most tokens in a training example."""
        return self.layout.context_tokens + MAX_REPLY_TOKENS

    def save(self, folder: Path, record: TrainingRecord) -> None:
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.network.save_pretrained(folder)
        self.layout.tokenizer.save_pretrained(folder)
        record.save(folder)


def start_model(
    settings: TrainingSettings, items: Sequence[Item], pretrained: Path | None = None
) -> DialogueModel:
    """The base model, with a token for each marker and for each placeholder in the items."""
    device = pick_device(settings.device)
    if pretrained:
        settings = settings.model_copy(update={"base": str(pretrained)})
    network, tokenizer = _small(settings, items) if settings.base == SMALL else _base(settings)
    placeholders = {found for text in _texts(items) for found in PLACEHOLDER.findall(text)}
    spaced = [" " + placeholder for placeholder in sorted(placeholders)]
    known = tokenizer.get_added_vocab()
    pieces = {
        token: tokenizer.encode(" " + token.strip(" <>[]").replace("_", " "))
        for token in (*MARKERS, *spaced)
        if token not in known
    }
    tokenizer.add_tokens(list(MARKERS), special_tokens=True)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in spaced])
    tokenizer.add_special_tokens({"bos_token": "<bos>", "eos_token": "<eos>", "pad_token": "<pad>"})
    embeddings = network.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight
    with torch.no_grad():
        # A new token starts from the words in its name, so a short training run can learn it.
        for token, ids in pieces.items():
            embeddings[tokenizer.convert_tokens_to_ids(token)] = embeddings[ids].mean(0)
    for target in (network.config, network.generation_config):
        target.bos_token_id, target.eos_token_id = tokenizer.bos_token_id, tokenizer.eos_token_id
        target.pad_token_id = tokenizer.pad_token_id
    return _assemble(network.to(device), tokenizer, settings)


def load_model(folder: Path, device: str = "auto") -> DialogueModel:
    settings = read_record(folder).settings
    network = load_pretrained(GPT2LMHeadModel, str(folder)).to(pick_device(device))
    return _assemble(network, load_pretrained(AutoTokenizer, str(folder)), settings)


def _assemble(network: Any, tokenizer: Any, settings: TrainingSettings) -> DialogueModel:
    layout = Layout(tokenizer, settings.context_tokens, settings.context)
    return DialogueModel(network.eval(), layout, settings.loss_alpha)


def _base(settings: TrainingSettings) -> tuple[Any, Any]:
    config = load_pretrained(AutoConfig, settings.base)
    if config.model_type != "gpt2":
        raise InputError(f"{settings.base} is a {config.model_type} model, not a GPT-2")
    usual = config.activation_function in ("gelu_new", "gelu_pytorch_tanh", "gelu_fast")
    if not (usual and config.scale_attn_weights) or config.scale_attn_by_inverse_layer_idx:
        raise InputError(f"{settings.base} changes GPT-2's activation or its scaling of attention")
    network = load_pretrained(GPT2LMHeadModel, settings.base, config=_fitted(config, settings))
    return network, load_pretrained(AutoTokenizer, settings.base)


def _small(settings: TrainingSettings, items: Sequence[Item]) -> tuple[Any, Any]:
    """Needs no download. Every context gets the same vocabulary, so perplexities compare."""
    words = [PLACEHOLDER.sub("", f" {normalise(text)}") for text in sorted(_texts(items))]
    blank: Any = GPT2Tokenizer()
    tokenizer = blank.train_new_from_iterator(words, _SMALL_VOCABULARY, show_progress=False)
    config = GPT2Config(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **_SMALL_SIZES)
    return GPT2LMHeadModel(_fitted(config, settings)), tokenizer


def _texts(items: Sequence[Item]) -> set[str]:
    parts = (part for item in items for part in segments(item, CONTEXTS["full"]))
    return {text for part in parts for _, text in part} | {item.references[0] for item in items}


def _fitted(config: Any, settings: TrainingSettings) -> Any:
    if settings.context_tokens > (most := config.n_positions - MAX_REPLY_TOKENS):
        raise InputError(f"{settings.base} has room for at most {most} context tokens")
    config.attn_pdrop = config.embd_pdrop = config.resid_pdrop = settings.dropout
    return config
