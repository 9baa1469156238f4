"""CUDA graphs. A step is hundreds of small kernels, which Python launches slower than they run."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """Records a function's kernels at its first call, and replays them while shapes stay the same.

    Nothing is compiled. The function must not read a tensor's values, and each replay overwrites
    the result of the last.
    """

    def __init__(self) -> None:
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []
        self._result = torch.empty(0)

    def __call__(self, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        if self._graph and [t.shape for t in inputs] == [t.shape for t in self._inputs]:
            for recorded, given in zip(self._inputs, inputs, strict=True):
                recorded.copy_(given)
            self._graph.replay()
            return self._result
        self._graph, self._result = None, torch.empty(0)
        self._inputs = [tensor.clone() for tensor in inputs]
        # Recording does no work, and libraries must have set themselves up before it.
        result = function(*inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            self._result = function(*self._inputs)
        self._graph = graph
        return result
