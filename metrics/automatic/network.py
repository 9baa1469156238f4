"""The one way that model-based metrics load a model and feed it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor

from corpora.errors import InputError
from corpora.files import folder_digest
from metrics.automatic.base import Inputs
from metrics.automatic.options import MetricOptions
from metrics.devices import pick_device, type_name
from metrics.onednn import use_onednn
from metrics.pretrained import hub_revision, load_pretrained

Tokens = Sequence[int]

_TOKENS_A_BATCH = {"cpu": 1024, "cuda": 32_768}
# These overflow in float16.
_NEEDS_RANGE = (transformers.AutoModelForCausalLM, "t5", "mt5")


class Batch(NamedTuple):
    rows: list[int]  # the places of its sequences among those given
    ids: Tensor  # [rows, longest], padded on the right
    mask: Tensor


class Network:
    """A tokenizer and a model. The weights are loaded at the first use."""

    def __init__(self, name: str, loader: Any, options: MetricOptions, **settings: Any) -> None:
        self.name, self._loader, self._settings = name, loader, settings
        self.config = load_pretrained(transformers.AutoConfig, name)
        self.device = pick_device(options.device)
        on_gpu = self.device.type == "cuda"
        self.dtype = torch.float32
        if options.precision == "half" or (options.precision == "auto" and on_gpu):
            narrow = on_gpu and not {loader, self.config.model_type} & {*_NEEDS_RANGE}
            self.dtype = torch.float16 if narrow else torch.bfloat16
        self.batch_tokens = _TOKENS_A_BATCH[self.device.type]

    @cached_property
    def signature(self) -> str:
        """A folder is known by its contents, so that scores never outlive the weights."""
        folder = Path(self.name)
        if folder.is_dir():
            name, revision = "folder", folder_digest(folder, "*.json", "*.jinja", "*.safetensors")
        else:
            name, revision = self.name, hub_revision(self.name)
        return (
            f"model:{name}@{revision[:12]}|{type_name(self.dtype)}"
            f"|transformers:{transformers.__version__}"
        )

    @cached_property
    def tokenizer(self) -> Any:
        # As the metrics' authors ran it: RoBERTa's first word is spelled like any other.
        spaced = {"add_prefix_space": True} if self.config.model_type == "roberta" else {}
        return load_pretrained(transformers.AutoTokenizer, self.name, **spaced)

    @cached_property
    def model(self) -> Any:
        model = load_pretrained(self._loader, self.name, **self._settings).eval()
        model.requires_grad_(False).to(self.device)
        for layer in model.modules():
            if type(layer) is torch.nn.Linear and self.dtype != torch.float32:
                # A copy, because an output layer may share the embeddings' weights.
                layer.weight = torch.nn.Parameter(layer.weight.to(self.dtype), False)
        use_onednn(model, copy=True)
        return model

    def require(self, kind: str, fits: bool) -> None:
        if not fits:
            raise InputError(f"{self.name} is a {self.config.model_type} model, not {kind}")

    def encode(self, texts: Sequence[str], limit: int) -> tuple[list[Tokens], list[bool]]:
        """With the model's markers, at most `limit` tokens each; and which texts were cut."""
        found = (
            self.tokenizer(list(texts), return_attention_mask=False)["input_ids"] if texts else []
        )
        cut = [ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:] for ids in found]
        return cut, [len(ids) > limit for ids in found]

    def pieces(self, texts: Sequence[str]) -> dict[str, list[int]]:
        """Each distinct text's tokens, with no markers; nor can a text spell one."""
        if not (distinct := list(dict.fromkeys(texts))):
            return {}
        found = self.tokenizer(distinct, add_special_tokens=False, split_special_tokens=True)
        return dict(zip(distinct, found["input_ids"], strict=True))

    def batches(
        self, sequences: Sequence[Tokens], costs: Sequence[int] | None = None
    ) -> Iterator[Batch]:
        """Sequences of about one length go together. `costs` stand in for the lengths."""
        sizes = costs or [len(sequence) for sequence in sequences]
        for rows in by_length(sizes, self.batch_tokens):
            yield Batch(rows, *self.padded([sequences[row] for row in rows]))

    def padded(self, sequences: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        return padded(sequences, self.tokenizer.pad_token_id or 0, self.device)

    @contextmanager
    def running(self) -> Iterator[Any]:
        """Products are taken in `dtype`. Sums along the way stay in float32."""
        model, half = self.model, self.dtype != torch.float32
        with (
            torch.inference_mode(),
            torch.autocast(self.device.type, self.dtype if half else None, half),
        ):
            yield model


def network_for(inputs: Inputs, name: str, loader: Any, **settings: Any) -> Network:
    key = (name, loader, *settings.items())
    return inputs.shared(key, lambda: Network(name, loader, inputs.options, **settings))


def by_length(sizes: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Longest first. A batch ends early, once a quarter full, rather than waste room on padding."""
    rows: list[int] = []
    for row in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        if rows:
            longest = sizes[rows[0]]
            used = len(rows) * longest
            if used + longest > budget or (4 * used >= budget and sizes[row] < 0.95 * longest):
                yield rows
                rows = []
        rows.append(row)
    if rows:
        yield rows


def padded(sequences: Sequence[Tokens], pad: int, device: torch.device) -> tuple[Tensor, Tensor]:
    lengths = np.fromiter(map(len, sequences), np.int64)
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad)
    ids[mask] = np.fromiter(chain.from_iterable(sequences), np.int64)
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)
