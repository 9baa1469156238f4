"""A GPT-2 with the dialogue markers in its vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from transformers import AddedToken, AutoConfig, AutoTokenizer, GPT2LMHeadModel

from corpora.errors import InputError
from generation.layout import MARKERS, Layout
from generation.record import TrainingRecord, read_record
from generation.settings import MAX_REPLY_TOKENS, TrainingSettings
from metrics.pretrained import load_pretrained, pick_device


@dataclass(frozen=True)
class DialogueModel:
    network: GPT2LMHeadModel
    layout: Layout
    alpha: float

    @property
    def device(self) -> torch.device:
        return self.network.device

    def scores(self, hidden: Tensor) -> Tensor:
        """[rows, width] to [rows, vocabulary].

        Always float32: GPT-2's scores lie near −100, where bfloat16 moves in steps of a half.
        """
        with torch.autocast(self.device.type, enabled=False):
            scores: Tensor = self.network.lm_head(hidden.float())
        return scores

    def save(self, folder: Path, record: TrainingRecord) -> None:
        self.network.save_pretrained(folder)
        self.layout.tokenizer.save_pretrained(folder)
        record.save(folder)


def start_model(settings: TrainingSettings, placeholders: Iterable[str]) -> DialogueModel:
    """Load the base checkpoint, and give each marker and placeholder a token of its own."""
    config = load_pretrained(AutoConfig, settings.base)
    if config.model_type != "gpt2":
        raise InputError(f"{settings.base} is a {config.model_type} model, not a GPT-2")
    if settings.context_tokens + MAX_REPLY_TOKENS > config.n_positions:
        most = config.n_positions - MAX_REPLY_TOKENS
        raise InputError(f"{settings.base} has room for at most {most} context tokens")
    config.attn_pdrop = config.embd_pdrop = config.resid_pdrop = settings.dropout
    if config.activation_function == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, in one kernel.
    tokenizer = load_pretrained(AutoTokenizer, settings.base)
    network = load_pretrained(GPT2LMHeadModel, settings.base, config=config)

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
    layout = Layout(tokenizer, settings.context_tokens)
    for target in (network.config, network.generation_config):
        target.bos_token_id, target.eos_token_id = layout.bos, layout.eos
        target.pad_token_id = layout.pad
    return DialogueModel(network.to(pick_device(settings.device)), layout, settings.loss_alpha)


def load_model(folder: Path, device: str = "auto") -> DialogueModel:
    settings = read_record(folder).settings
    network = load_pretrained(GPT2LMHeadModel, str(folder)).to(pick_device(device)).eval()
    layout = Layout(load_pretrained(AutoTokenizer, str(folder)), settings.context_tokens)
    return DialogueModel(network, layout, settings.loss_alpha)
