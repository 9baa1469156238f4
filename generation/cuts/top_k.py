from typing import TYPE_CHECKING

from pydantic import Field

from generation.cuts.base import Cut

if TYPE_CHECKING:
    from torch import Tensor


class TopK(Cut):
    top_k: int = Field(default=10, ge=1, le=1_000_000, description="words that top-k keeps")

    def least(self, p: "Tensor") -> "Tensor":
        return p.topk(min(self.top_k, p.shape[1])).values[:, -1:]
