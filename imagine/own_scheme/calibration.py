"""From the raw scores of an own scheme to probabilities."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from imagine.taxonomies.tree import LabelTree

_FLOOR = 0.02  # a regression's score may be negative; below this one it fades out smoothly
_PRIOR = 3  # keeps a few books from moving the weights far
_FEATURES = 5


def _features(scores: Tensor, by_head: Tensor | None, tree: LabelTree) -> tuple[Tensor, Tensor]:
    """The logit to start from, and `[books, nodes, features]`."""
    logit = (_FLOOR * softplus(scores / _FLOOR)).clamp(1e-4, 0.98).logit()
    siblings = torch.from_numpy(tree.parent + 1).expand(len(scores), -1)
    best = scores.new_zeros(len(scores), len(tree) + 1).scatter_reduce(1, siblings, scores, "amax", include_self=False)
    head = torch.zeros_like(logit) if by_head is None else by_head - logit
    return logit, torch.stack([torch.ones_like(logit), logit, scores, scores - best.gather(1, siblings), head], -1)


class Calibration(nn.Module):
    """A logistic regression for each level. All of a level's nodes share it, so it needs few books.

    `by_head` has the logits of a fine-tuned encoder's own head, where there is one.
    """

    def __init__(self, tree: LabelTree) -> None:
        super().__init__()
        self.tree, self.weights = tree, nn.Parameter(torch.zeros(len(tree.levels), _FEATURES))

    def _logits(self, start: Tensor, features: Tensor) -> Tensor:
        levels = zip(self.tree.levels, self.weights, strict=True)
        return start + torch.cat([features[:, nodes] @ weights for nodes, weights in levels], 1)

    def forward(self, scores: Tensor, by_head: Tensor | None = None) -> Tensor:
        """`[books, nodes]`: the probability of each node's whole path."""
        return self._logits(*_features(scores, by_head, self.tree)).sigmoid()

    def fit(self, scores: Tensor, by_head: Tensor | None, true: Tensor, weights: Tensor) -> None:
        from imagine.training.optimisation import minimise

        data = _features(scores, by_head, self.tree)

        def loss() -> Tensor:
            errors = binary_cross_entropy_with_logits(self._logits(*data), true, weights, reduction="sum")
            return (errors + _PRIOR * self.weights.square().sum()) / len(scores)

        minimise(self.parameters(), loss)


def given_parents(paths: Tensor, tree: LabelTree) -> Tensor:
    """From the probabilities of whole paths, each node's logit given its parent; for a category, its log-probability."""
    parents = paths[:, tree.parent]
    if tree.category_count == 1:
        parents[:, tree.genres] = 1
    logits = (paths / parents.clamp(min=1e-6)).clamp(1e-6, 0.999).logit()
    logits[:, tree.categories] = paths[:, tree.categories].clamp(min=1e-6).log()
    return logits
