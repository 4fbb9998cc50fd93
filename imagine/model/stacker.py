"""Stacking: a weighted sum of the experts' logits, with weights that depend on the book's context."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from imagine.batch import Batch
from imagine.taxonomies.tree import LabelTree

_BIAS_PENALTY, _SLOPE_PENALTY = 4, 10


@dataclass
class ExpertLogits(Batch):
    """All that the stackers and the gate read."""

    logits: dict[str, Tensor]  # by expert; each [books, nodes]
    context: dict[str, Tensor]  # by name; each [books]
    hidden: Tensor  # [books, 3, width]
    vectors: Tensor  # the standardised cover and text vectors
    allowed: Tensor  # [books, 3]: the branches whose inputs the book has


class Stacker(nn.Module):
    """Each level of the tree has its own weights. A row of weights has a base value, then a slope for each context fact.

    It is fitted with plain cross-entropy on books that no expert has seen. That undoes both the text
    encoder's overconfidence on its training rows and the asymmetric loss's inflation of scores. Each level's `damping`
    flattens the high logits: where all experts agree, their evidence overlaps, and the labels' own noise sets the limit.
    """

    def __init__(self, experts: Sequence[str], context: Sequence[str], tree: LabelTree, levels: slice) -> None:
        super().__init__()
        self.context, self.levels = context, tree.levels[levels]
        start = torch.zeros(len(self.levels), 1 + len(context))
        self.intercept = nn.Parameter(start.clone())
        start[:, 0] = 1 / len(experts)
        self.weights = nn.ParameterDict({name: start.clone() for name in experts})
        self.bias = nn.Parameter(torch.zeros(self.levels[-1].stop - self.levels[0].start))
        self.damping = nn.Parameter(torch.zeros(len(self.levels)))

    def forward(self, experts: ExpertLogits) -> Tensor:
        """Logits for the nodes of this stacker's levels."""
        ones = self.bias.new_ones(len(experts))
        context = torch.stack([ones, *(experts.context[name] for name in self.context)], 1)
        parts = []
        for level, nodes in enumerate(self.levels):
            total = context @ self.intercept[level, :, None]
            for name, weight in self.weights.items():
                total = torch.addcmul(total, context @ weight[level, :, None], experts.logits[name][:, nodes])
            parts.append(total)
        logits = (torch.cat(parts, 1) + self.bias).split([part.shape[1] for part in parts], 1)
        return torch.cat(
            [own - damping.clamp(max=0.9) * softplus(own) for own, damping in zip(logits, self.damping, strict=True)], 1
        )

    def penalty(self) -> Tensor:
        slopes = torch.stack([self.intercept, *self.weights.values()])[..., 1:]
        return _BIAS_PENALTY * self.bias.square().sum() + _SLOPE_PENALTY * slopes.square().sum()
