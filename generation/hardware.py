"""What a device can do, and its memory."""

import ctypes
import os
import platform
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from corpora.errors import InputError
from generation.settings import Precision
from metrics.devices import has_bfloat16

# glibc's `mallopt` options. Setting one ends its self-tuning, so afterwards they get the values
# that the tuning reaches in a process with large tensors.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_USUAL = {_TRIM_THRESHOLD: 64 * 2**20, _MMAP_THRESHOLD: 32 * 2**20, _MMAP_MAX: 65_536}
_keeping = threading.Lock()


def number_type(precision: Precision, device: torch.device, *, training: bool) -> torch.dtype:
    """A CPU decodes in float32 unless told otherwise, so that it agrees with transformers."""
    native, on_gpu = has_bfloat16(device), device.type == "cuda"
    if precision == "bfloat16" and on_gpu and not native:
        raise InputError("this GPU has no bfloat16; choose the precision float32")
    half = precision == "bfloat16" or (precision == "auto" and native and (on_gpu or training))
    return torch.bfloat16 if half else torch.float32


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@cache
def has_triton() -> bool:
    """Triton builds its launcher with the C compiler, which a slim container lacks."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    return bool(compiler and find_spec("triton")) and torch.cuda.get_device_capability() >= (8, 0)


def upload(values: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the work that a GPU has queued."""
    tensor = torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator raises a plain RuntimeError.
    named = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return named or "can't allocate memory" in str(error)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Stop glibc from unmapping each large tensor, only to fault it in again at the next step."""
    if platform.libc_ver()[0] != "glibc" or not _keeping.acquire(blocking=False):
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        for option, value in _USUAL.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)
        _keeping.release()
