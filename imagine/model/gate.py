"""The selective gate, which routes each book to one branch (paper, III-A)."""

import torch
from torch import Tensor, nn

from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL

EVIDENCE_WIDTH = 12


def allowed_branches(has_cover: Tensor, has_text: Tensor) -> Tensor:
    """`[books, 3]`. A book with neither goes to the textual branch, on its authors and publisher."""
    return torch.stack([has_cover & has_text, has_cover, has_text | ~has_cover], 1)


def branch_evidence(scores: Tensor) -> Tensor:
    """From `[books, 3, genres]`: the F1 that each branch expects of itself, and how far each pair agrees."""
    expected = scores.square().sum(2) / scores.sum(2).clamp(min=1e-6)
    pairs = ((VISUAL, TEXTUAL), (MULTIMODAL, TEXTUAL), (MULTIMODAL, VISUAL))
    agreement = [torch.cosine_similarity(scores[:, a], scores[:, b]) for a, b in pairs]
    return 4 * (torch.cat([expected, torch.stack(agreement, 1)], 1) - 0.7)


class Gate(nn.Sequential):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 3))

    def route(self, features: Tensor, allowed: Tensor) -> Tensor:
        """Log-probabilities of the branches; one that the book's inputs rule out has none."""
        return self(features).masked_fill(~allowed, -1e4).log_softmax(1)
