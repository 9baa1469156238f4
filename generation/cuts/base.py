from abc import abstractmethod
from typing import TYPE_CHECKING

from corpora.strict import Strict

if TYPE_CHECKING:
    from torch import Tensor


class Cut(Strict):
    """Its fields become options of commands, forms and the API, and are sent to an endpoint.

    The web process imports it, so it works through a tensor's own methods and never imports torch.
    """

    @abstractmethod
    def least(self, p: "Tensor") -> "Tensor":
        """[rows, vocabulary] probabilities → [rows, 1], the least that a word needs to be kept."""
