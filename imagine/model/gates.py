"""The two selective gates, which route each book to one branch (paper, III-A)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from imagine.config import Constants
from imagine.model.branches import MULTIMODAL, TEXTUAL, VISUAL
from imagine.model.stacker import ExpertLogits


def allowed_branches(has_cover: Tensor, has_text: Tensor) -> Tensor:
    """`[books, 3]`. A book with neither goes to the textual branch, on its authors and publisher."""
    return torch.stack([has_cover & has_text, has_cover, has_text | ~has_cover], 1)


class Gate(nn.Module):
    weight_decay: float

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 3))

    def features(self, experts: ExpertLogits, category_score: Tensor, genre_scores: Tensor) -> Tensor:
        """`genre_scores` is `[books, 3, genres]`, with zeros outside the predicted category."""
        raise NotImplementedError

    def loss(self, route: Tensor, reward: Tensor) -> Tensor:
        """From this gate's output and each branch's reward, both `[books, 3]`."""
        raise NotImplementedError

    def forward(self, features: Tensor, allowed: Tensor) -> Tensor:
        """Log-probabilities of the branches; one that the book's inputs rule out has none."""
        return self.layers(features).masked_fill(~allowed, -1e4).log_softmax(1)


class PublishedGate(Gate):
    """Reads the cover and text vectors, and learns to name the branch that did best."""

    weight_decay = 1e-3

    def features(self, experts: ExpertLogits, category_score: Tensor, genre_scores: Tensor) -> Tensor:
        return experts.vectors

    def loss(self, route: Tensor, reward: Tensor) -> Tensor:
        return nll_loss(route, reward.argmax(1))


class EvidenceGate(Gate):
    """Reads the junk detectors, the branches' confidence and their agreement, and maximises the expected reward."""

    weight_decay = 1e-4
    ENTROPY = 0.003  # a lead of this much reward makes a branch e times as likely

    def __init__(self, hidden: int, constants: Constants) -> None:
        super().__init__(12, hidden)
        self.constants = constants

    def features(self, experts: ExpertLogits, category_score: Tensor, genre_scores: Tensor) -> Tensor:
        constants, context = self.constants, experts.context
        expected_f1 = genre_scores.square().sum(2) / genre_scores.sum(2).clamp(min=1e-6)
        pairs = ((VISUAL, TEXTUAL), (MULTIMODAL, TEXTUAL), (MULTIMODAL, VISUAL))
        agreement = [torch.cosine_similarity(genre_scores[:, a], genre_scores[:, b]) for a, b in pairs]
        features = [
            *(constants.gate_junk_scale * context[name] for name in ("junk_cover", "junk_text")),
            *(context[name] for name in ("text_length", "has_cover_text", "known_author")),
            category_score,
            *(
                constants.gate_agreement_scale * (x - constants.gate_agreement_offset)
                for x in (*expected_f1.T, *agreement)
            ),
        ]
        return torch.stack(features, 1).detach()

    def loss(self, route: Tensor, reward: Tensor) -> Tensor:
        return (route.exp() * (self.ENTROPY * route - reward)).sum(1).mean()
