"""The asymmetric loss (Ridnik et al., 2021; the paper's Eq. 1, with the minus sign that it lacks)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid

from imagine.config import LossConfig
from imagine.model.targets import Targets
from imagine.taxonomies.tree import LabelTree


def asymmetric_loss(logits: Tensor, targets: Tensor, config: LossConfig) -> Tensor:
    """The loss of each score."""
    score = logits.sigmoid()
    shifted = (score - config.margin).clamp(min=1e-8, max=1 - 1e-6)
    positive = (1 - score).clamp(min=1e-8) ** config.gamma_positive * logsigmoid(logits)
    negative = shifted**config.gamma_negative * torch.log1p(-shifted)
    return -(targets * positive + (1 - targets) * negative)


def category_loss(logits: Tensor, targets: Targets, tree: LabelTree) -> Tensor:
    """Each book's cross-entropy over the categories."""
    return cross_entropy(logits[:, tree.categories], targets.category, reduction="none")


def genre_loss(logits: Tensor, targets: Targets, tree: LabelTree, config: LossConfig) -> Tensor:
    """Each book's loss on the children of its true nodes (Eq. 2, for any depth). `logits` is `[books, nodes]`."""
    losses = asymmetric_loss(logits, targets.nodes, config) * targets.weights(config.partial_weight)
    return losses[:, tree.below_categories].sum(1)
