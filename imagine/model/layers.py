"""The parts that the level-1 classifier and the branches are made of."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from imagine.config import NetworkConfig
from imagine.model.labels import GenreHeads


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

    def forward(self, vectors: Tensor, there: Tensor) -> Tensor:
        return (vectors - self.mean) / self.spread * there[:, None]


class Fusion(nn.Sequential):
    """Concatenation, then one hidden layer: the fusion that the paper found best."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__(nn.Linear(width, hidden), nn.GELU(), nn.Dropout(dropout))

    def fuse(self, *parts: Tensor) -> Tensor:
        return self(torch.cat(parts, 1))


class Blend(nn.Module):
    """A weighted sum of several opinions' logits, with weights that follow what is known of the book.

    It is fitted with plain cross-entropy on books that no opinion has seen. That undoes both the text
    encoder's overconfidence on its training rows and the asymmetric loss's inflation of scores.
    """

    def __init__(self, opinions: int, context: int, shape: Sequence[int]) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.full((opinions,), 1 / opinions))
        self.slope = nn.Parameter(torch.zeros(context, opinions + 1))
        self.offset = nn.Parameter(torch.zeros(()))
        self.bias = nn.Parameter(torch.zeros(*shape))

    def forward(self, opinions: Sequence[Tensor], context: Tensor) -> Tensor:
        shift = context @ self.slope
        stacked = torch.stack([opinion.expand_as(opinions[0]).flatten(1) for opinion in opinions], 1)
        mixed = ((self.mean + shift[:, 1:])[..., None] * stacked).sum(1) + shift[:, :1] + self.offset
        return mixed.view_as(opinions[0]) + self.bias

    @torch.no_grad()
    def rescale(self, factor: float, shift: float) -> None:
        for weight in self.parameters():
            weight.mul_(factor)
        self.offset.add_(shift)

    def penalty(self) -> Tensor:
        return 4 * self.bias.square().sum() + 10 * self.slope.square().sum()


class HouseRules(nn.Module):
    """What retraining adds to a branch: a team's own links between genres, and genres that are new."""

    source: Tensor

    def __init__(self, hidden: int, categories: int, base_genres: int, source: Sequence[int]) -> None:
        """`source` gives each genre's place among the genres first trained on, or -1."""
        super().__init__()
        self.register_buffer("source", torch.tensor(source), persistent=False)
        self.from_scores = nn.Parameter(torch.zeros(len(source), base_genres))
        self.from_hidden = nn.Parameter(torch.zeros(len(source), hidden))
        self.bias = nn.Parameter(torch.zeros(len(source), categories))

    def forward(self, logits: Tensor, hidden: Tensor) -> Tensor:
        inherited = torch.where(self.source >= 0, logits[:, :, self.source], -5.0)
        return inherited + logits.sigmoid() @ self.from_scores.T + (hidden @ self.from_hidden.T)[:, None] + self.bias.T


class Branch(nn.Module):
    """A level-2 module: a head for each category on the branch's inputs and the level-1 latent (III-B2 to III-D)."""

    def __init__(
        self,
        width: int,
        opinions: int,
        context: int,
        shape: tuple[int, int],
        source: Sequence[int],
        config: NetworkConfig,
    ) -> None:
        super().__init__()
        self.fusion = Fusion(width, config.hidden, config.dropout)
        self.heads = GenreHeads(config.hidden, *shape)
        self.blend = Blend(opinions, context, shape)
        self.rules = HouseRules(config.hidden, *shape, source)
