"""The one way that pretrained models are loaded: safetensors only, and never remote code."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import cached_file

from corpora.errors import InputError


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Call `from_pretrained` on a transformers class, for a hub name or a folder."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if loader not in (transformers.AutoTokenizer, transformers.AutoConfig):
        options = {"dtype": torch.float32} | options | {"use_safetensors": True}
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"the model {name} cannot be loaded: {cause}") from error


def hub_revision(name: str) -> str:
    """The commit of a hub model whose config has been loaded: the cache's folder is named so."""
    return Path(cached_file(name, "config.json", local_files_only=True) or "").parent.name
