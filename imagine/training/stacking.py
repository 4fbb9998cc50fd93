"""Fitting the stackers, which also calibrates the scores, on books that no expert has learned from."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.batch import Batch
from imagine.model.network import Network
from imagine.model.stacker import ExpertLogits, Stacker
from imagine.training.augmentation import AugmentedBatch
from imagine.training.optimisation import minimise


@dataclass
class ScoredBatch(Batch):
    books: AugmentedBatch
    experts: ExpertLogits

    @classmethod
    def of(cls, network: Network, books: AugmentedBatch) -> ScoredBatch:
        with torch.no_grad():
            books = books.to(network.device)
            return cls(books, network.eval().expert_logits(books.inputs))


def fit_stacker(stacker: Stacker, experts: ExpertLogits, true: Tensor, weights: Tensor) -> None:
    """`true` and `weights` have a column for each of the stacker's nodes."""

    def loss() -> Tensor:
        errors = binary_cross_entropy_with_logits(stacker(experts), true, weights, reduction="sum")
        return (errors + stacker.penalty()) / len(true)

    minimise(stacker.parameters(), loss, steps=60)


def fit_stackers(network: Network, scored: ScoredBatch, copies: int, partial_weight: float) -> None:
    """`scored` has so many augmented `copies` of each book. A branch learns only from the books that it is meant for."""
    stacker, targets, nodes = network.category_stacker, scored.books.targets, network.tree.below_categories

    def category_loss() -> Tensor:
        errors = cross_entropy(stacker(scored.experts), targets.category, reduction="sum") / copies
        return (errors + stacker.penalty()) / len(scored)

    minimise((weight for weight in stacker.parameters() if weight is not stacker.damping), category_loss, steps=60)
    for branch, rows in zip(network.branches, scored.books.trainable.T, strict=True):
        if rows.any():
            weights = targets.weights(partial_weight)[rows, nodes] / copies
            fit_stacker(branch.stacker, scored.experts[rows], targets.nodes[rows, nodes], weights)
