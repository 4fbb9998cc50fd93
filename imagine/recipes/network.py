"""A baseline's network: a layer for each input, a fusion, and the classifiers of the category and the genres."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from imagine.config import BaselineConfig, Config
from imagine.model.layers import Fusion, GenreHeads
from imagine.recipes.bilstm import BiLstm
from imagine.recipes.fusions import Fuse
from imagine.recipes.input_layers import InputLayer, Projection, Tokens
from imagine.recipes.inputs import Features
from imagine.recipes.text_design import DesignTransformer
from imagine.taxonomies.tree import LabelTree


def _input_layer(name: str, width: int, baseline: BaselineConfig, config: Config) -> InputLayer:
    sizes = (width, baseline.width, baseline.input_dropout)
    if name == "typography":
        return DesignTransformer(*sizes, baseline.design)
    if name == "word_vectors":
        return BiLstm(*sizes)
    return Projection(*sizes, config.network.text_noise if name == "text" and config.tuning.epochs else 0)


class BaselineNetwork(nn.Module):
    thresholds: Tensor  # [nodes]

    def __init__(self, baseline: BaselineConfig, config: Config, widths: dict[str, int], tree: LabelTree) -> None:
        super().__init__()
        self.baseline, self.widths, self.tree, sizes = baseline, widths, tree, config.network
        self.input_layers = nn.ModuleDict({name: _input_layer(name, widths[name], baseline, config) for name in widths})
        self.fuse = Fuse(baseline.fusion, len(widths), baseline.width)
        self.level1 = Fusion(self.fuse.width, sizes.latent, sizes.dropout)
        self.category = nn.Linear(sizes.latent, tree.category_count)
        self.level2 = Fusion(self.fuse.width + sizes.latent, sizes.hidden, sizes.dropout)
        self.heads = GenreHeads(sizes.hidden, tree)
        self.estimate: Callable[[Tensor], Tensor] | None = None  # takes the place of the two levels
        self.register_buffer("thresholds", torch.full((len(tree),), 0.5))

    def tokens(self, features: Features, rows: Sequence[int]) -> list[Tokens]:
        device = self.thresholds.device
        return [Tokens.of([features[name][row] for row in rows], width, device) for name, width in self.widths.items()]

    def project(self, inputs: Sequence[Tokens]) -> list[Tokens]:
        return [layer(tokens) for layer, tokens in zip(self.input_layers.values(), inputs, strict=True)]

    def forward(self, inputs: Sequence[Tokens]) -> Tensor:
        """`[books, nodes]` logits."""
        tree = self.tree
        if self.baseline.inputs == ("words",):  # the word model is a classifier already
            return 2 * inputs[0].mean()[:, tree.column]
        fused = self.fuse(self.project(inputs))
        if self.estimate:
            return self.estimate(fused).to(fused.device)[:, tree.column]
        latent = self.level1.fuse(fused)
        below, category = self.heads(self.level2.fuse(fused, latent)), self.category(latent)
        if self.baseline.flat:  # a category is as likely as its genres together
            owner = torch.as_tensor(tree.category[tree.genres], device=fused.device)
            category = torch.zeros_like(category).index_add(1, owner, below[:, : len(owner)].sigmoid()).log()
        return torch.cat([category, below], 1)
