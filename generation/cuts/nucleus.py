from typing import TYPE_CHECKING

from pydantic import Field

from generation.cuts.base import Cut

if TYPE_CHECKING:
    from torch import Tensor

_USUAL_WORDS = 128


class Nucleus(Cut):
    top_p: float = Field(default=0.9, gt=0, le=1, description="probability that nucleus keeps")

    def least(self, p: "Tensor", count: int = _USUAL_WORDS) -> "Tensor":
        """Sorts only the likeliest words, and more of them for the rows where those fall short."""
        if self.top_p == 1:
            return p.new_zeros(())
        top = p.topk(min(count, p.shape[1])).values
        short = top.double().cumsum(-1) < self.top_p
        cut = top.gather(1, short.sum(-1, keepdim=True).clamp_(max=top.shape[1] - 1))
        if count < p.shape[1] and len(rows := short[:, -1].nonzero()[:, 0]):
            cut[rows] = self.least(p[rows], count * 32)
        return cut
