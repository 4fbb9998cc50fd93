"""A baseline's network: a reader for each input, a fusion, and the two levels of labels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from imagine.config import BaselineConfig, Config
from imagine.model.labels import GenreHeads
from imagine.model.layers import Fusion
from imagine.recipes.bilstm import BiLstm
from imagine.recipes.fusions import Fuse
from imagine.recipes.readers import Projection, Reader, Tokens
from imagine.recipes.sources import Features
from imagine.recipes.text_design import DesignTransformer
from imagine.taxonomies.taxonomy import Taxonomy


class Logits(NamedTuple):
    category: Tensor  # [books, categories]
    genres: Tensor  # [books, categories, genres]


def _reader(name: str, width: int, settings: BaselineConfig, config: Config) -> Reader:
    sizes = (width, settings.width, settings.input_dropout)
    if name == "typography":
        return DesignTransformer(*sizes, settings.design)
    if name == "word_vectors":
        return BiLstm(*sizes)
    return Projection(*sizes, config.network.text_noise if name == "text" and config.tuning.epochs else 0)


class BaselineNetwork(nn.Module):
    thresholds: Tensor
    possible: Tensor

    def __init__(self, settings: BaselineConfig, config: Config, widths: dict[str, int], taxonomy: Taxonomy) -> None:
        super().__init__()
        self.settings, self.widths, sizes = settings, widths, config.network
        self.grid = (len(taxonomy.categories), len(taxonomy.genres))
        self.readers = nn.ModuleDict({name: _reader(name, width, settings, config) for name, width in widths.items()})
        self.fuse = Fuse(settings.fusion, len(widths), settings.width)
        self.level1, self.category = (
            Fusion(self.fuse.width, sizes.latent, sizes.dropout),
            nn.Linear(sizes.latent, self.grid[0]),
        )
        self.level2 = Fusion(self.fuse.width + sizes.latent, sizes.hidden, sizes.dropout)
        self.heads = GenreHeads(sizes.hidden, *self.grid)
        self.estimate: Callable[[Tensor], Tensor] | None = None  # takes the place of the two levels
        self.register_buffer("thresholds", torch.full(self.grid, 0.5))
        self.register_buffer("possible", torch.tensor(taxonomy.allowed), persistent=False)

    def tokens(self, features: Features, rows: Sequence[int]) -> list[Tokens]:
        device = self.thresholds.device
        return [Tokens.of([features[name][row] for row in rows], width, device) for name, width in self.widths.items()]

    def read(self, inputs: Sequence[Tokens]) -> list[Tokens]:
        return [reader(tokens) for reader, tokens in zip(self.readers.values(), inputs, strict=True)]

    def forward(self, inputs: Sequence[Tokens]) -> Logits:
        if self.settings.inputs == ("words",):  # the word model is a classifier already
            return self._of_columns(2 * inputs[0].mean())
        fused = self.fuse(self.read(inputs))
        if self.estimate:
            return self._of_columns(self.estimate(fused).to(fused.device))
        latent = self.level1.fuse(fused)
        genres = self.heads(self.level2.fuse(fused, latent)).masked_fill(~self.possible, -30.0)
        return Logits(genres.sigmoid().sum(2).log() if self.settings.flat else self.category(latent), genres)

    def _of_columns(self, logits: Tensor) -> Logits:
        category, genres = logits.split(list(self.grid), 1)
        return Logits(category, genres[:, None].masked_fill(~self.possible, -30.0))
