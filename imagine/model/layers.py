"""The small layers that the network and the recipes are made of."""

import torch
from torch import Tensor, nn

from imagine.taxonomies.tree import LabelTree


class Standardise(nn.Module):
    """Centres an encoder's vectors and scales them to unit spread. A missing input stays zero."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))

    def fit(self, vectors: Tensor) -> None:
        if len(vectors) > 1 and vectors.shape[1]:
            self.mean, self.spread = vectors.mean(0), vectors.var(0).mean().sqrt().clamp(min=1e-6)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return (vectors - self.mean) / self.spread * mask[:, None]


class Fusion(nn.Sequential):
    """Concatenation, then one hidden layer: the fusion that the paper found best."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(nn.Linear(width, hidden), nn.GELU(), nn.Dropout(dropout))

    def fuse(self, *parts: Tensor) -> Tensor:
        return self(torch.cat(parts, 1))


class GenreHeads(nn.Module):
    """A logit for each node below the categories, given its parent.

    A genre's nodes in different categories share part of their weights, so a genre that is rare in fiction learns from non-fiction.
    """

    def __init__(self, width: int, tree: LabelTree) -> None:
        super().__init__()
        self.columns = tree.column[tree.below_categories] - tree.category_count
        self.shared = nn.Linear(width, tree.column_count - tree.category_count, bias=False)
        self.own = nn.Linear(width, len(self.columns))
        nn.init.zeros_(self.own.weight)
        nn.init.constant_(self.own.bias, -2.5)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.shared(hidden)[:, self.columns] + self.own(hidden)


class TextHead(nn.Module):
    """The classifier that the text encoder is fine-tuned through. It also learns whether a text is junk."""

    def __init__(self, width: int, tree: LabelTree) -> None:
        super().__init__()
        self.tree = tree
        self.category = nn.Linear(width, tree.category_count)
        self.genres = GenreHeads(width, tree)
        self.junk = nn.Linear(width, 1)

    def forward(self, vectors: Tensor) -> Tensor:
        """`[books, nodes]` logits."""
        return torch.cat([self.category(vectors), self.genres(vectors)], 1)
