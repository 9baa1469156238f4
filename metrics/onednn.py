"""The same products through oneDNN. torch's default, MKL, is half as fast on AMD."""

from typing import Any

import torch
from torch import Tensor


def has_onednn(dtype: torch.dtype) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (x86 and torch.backends.mkldnn.is_available()):  # type: ignore[no-untyped-call]
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def laid_out(weight: Tensor, usual_rows: int) -> Tensor:
    """A copy in the layout of oneDNN's kernels, which BLAS would make in every call."""
    copy: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, usual_rows)
    return copy


def multiply(rows: Tensor, weight: Tensor, bias: Tensor | None, *, gelu: bool = False) -> Tensor:
    then: Any = ("gelu", [], "tanh") if gelu else ("none", [], "")
    output: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, *then)
    return output


def use_onednn(model: torch.nn.Module, *, copy: bool) -> None:
    """A `copy` of the weights in oneDNN's own layout is a tenth faster, for twice the memory."""
    for layer in model.modules():
        plain = type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32
        if plain and layer.weight.is_cpu and has_onednn(torch.float32):
            layer.__class__ = _Packed if copy else _Linear


class _Linear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return multiply(input, self.weight, self.bias)


class _Packed(torch.nn.Linear):
    _packed: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        if self._packed is None:
            self._packed = laid_out(self.weight, 512)
        return multiply(input, self._packed, self.bias)
