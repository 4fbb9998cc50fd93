"""The genres of the training covers that a cover looks like. A series, or an author's books, tend to share a design."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from imagine.features.words import lift

_SHARPNESS = 18
_DOUBT = 0.02


class Lookalikes(nn.Module):
    """Holds small groups of like covers: each one's mean vector, its size and its label shares."""

    centres: Tensor
    sizes: Tensor
    shares: Tensor

    def __init__(self, groups: int, width: int, labels: int) -> None:
        super().__init__()
        stored = groups > 0
        self.register_buffer("centres", torch.zeros(groups, width), persistent=stored)
        self.register_buffer("sizes", torch.ones(groups), persistent=stored)
        self.register_buffer("shares", torch.zeros(groups, labels), persistent=stored)

    def forward(self, covers: Tensor) -> Tensor:
        """From centred vectors, a lift for each category and genre."""
        likeness = (_SHARPNESS * normalize(covers) @ self.centres.T + self.sizes.log()).softmax(1)
        usual = self.sizes @ self.shares / self.sizes.sum().clamp(min=1)
        return lift((likeness @ self.shares + _DOUBT * usual) / (1 + _DOUBT), usual)
