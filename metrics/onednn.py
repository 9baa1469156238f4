"""The same float32 products through oneDNN. torch's default, MKL, is half as fast on AMD."""

import torch
from torch import Tensor

from metrics.devices import has_onednn


def use_onednn(model: torch.nn.Module, *, copy: bool) -> None:
    """A `copy` of the weights in oneDNN's own layout is a tenth faster, for twice the memory."""
    for layer in model.modules():
        plain = type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32
        if plain and layer.weight.is_cpu and has_onednn(torch.float32):
            layer.__class__ = _Packed if copy else _Linear


class _Linear(torch.nn.Linear):
    def _weights(self) -> Tensor:
        return self.weight

    def forward(self, input: Tensor) -> Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        output: Tensor = multiply(input, self._weights(), self.bias, "none", [], "")
        return output


class _Packed(_Linear):
    _packed: Tensor | None = None

    def _weights(self) -> Tensor:
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, 512)
        return self._packed
