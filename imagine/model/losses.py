"""The asymmetric loss (Ridnik et al., 2021; the paper's Eq. 1, with the minus sign that it lacks)."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from imagine.config import LossConfig
from imagine.model.labels import Labels, given


def asymmetric_loss(logits: Tensor, targets: Tensor, negative_weight: Tensor, config: LossConfig) -> Tensor:
    """The loss of each score."""
    score = logits.sigmoid()
    shifted = (score - config.margin).clamp(min=1e-8, max=1 - 1e-6)
    positive = (1 - score).clamp(min=1e-8) ** config.gamma_positive * logsigmoid(logits)
    negative = shifted**config.gamma_negative * torch.log1p(-shifted)
    return -(targets * positive + negative_weight * (1 - targets) * negative)


def genre_loss(logits: Tensor, labels: Labels, config: LossConfig) -> Tensor:
    """Each book's loss on the genres of its true category (Eq. 2); the other category's head is left alone."""
    negative_weight = torch.where(labels.partial, config.partial_weight, 1.0)[:, None]
    return asymmetric_loss(given(logits, labels.category), labels.genres, negative_weight, config).sum(1)
