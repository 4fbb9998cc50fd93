"""Fitting the stackers, and calibrating their scores, on books that no expert has learned from."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.batch import Batch
from imagine.model.network import Network
from imagine.model.stacker import ExpertLogits, Stacker
from imagine.training.augmentation import AugmentedBatch
from imagine.training.optimisation import minimise

_LOWEST_CALIBRATED = -3  # a logit; a score of about 0.05


@dataclass
class ScoredBatch(Batch):
    books: AugmentedBatch
    experts: ExpertLogits

    @classmethod
    def of(cls, network: Network, books: AugmentedBatch) -> "ScoredBatch":
        with torch.no_grad():
            books = books.to(network.device)
            return cls(books, network.eval().expert_logits(books.inputs))


def fit_stacker(stacker: Stacker, experts: ExpertLogits, true: Tensor, weights: Tensor) -> None:
    """`true` and `weights` have a column for each of the stacker's nodes."""

    def loss() -> Tensor:
        errors = binary_cross_entropy_with_logits(stacker(experts), true, weights, reduction="sum")
        return (errors + stacker.penalty()) / len(true)

    minimise(stacker.parameters(), loss, steps=60)


def calibrate(stacker: Stacker, experts: ExpertLogits, true: Tensor, weights: Tensor) -> None:
    """Rescale each level on the scores that anyone looks at, because the many near zero dominate the stacker's own fit.

    It minimises the Brier score: a few confident mistakes would dominate a log loss.
    """

    def loss(line: Tensor, logits: Tensor, true: Tensor, weights: Tensor) -> Tensor:
        errors = weights * (((1 + line[0]) * logits + line[1]).sigmoid() - true).square()
        return (errors.sum() + 3 * line.square().sum()) / max(len(logits), 1)

    with torch.no_grad():
        logits, sizes = stacker(experts), [nodes.stop - nodes.start for nodes in stacker.levels]
    for level, parts in enumerate(zip(*(part.split(sizes, 1) for part in (logits, true, weights)), strict=True)):
        counted, line = (parts[0] > _LOWEST_CALIBRATED) & (parts[2] > 0), nn.Parameter(logits.new_zeros(2))
        minimise([line], partial(loss, line, *(part[counted] for part in parts)))
        stacker.rescale(level, 1 + line[0].item(), line[1].item())


def fit_stackers(network: Network, scored: ScoredBatch, copies: int, partial_weight: float) -> None:
    """`scored` has so many augmented `copies` of each book. A branch learns only from the books that it is meant for."""
    stacker, targets, nodes = network.category_stacker, scored.books.targets, network.tree.below_categories

    def category_loss() -> Tensor:
        errors = cross_entropy(stacker(scored.experts), targets.category, reduction="sum") / copies
        return (errors + stacker.penalty()) / len(scored)

    minimise(stacker.parameters(), category_loss, steps=60)
    for branch, rows in zip(network.branches, scored.books.trainable.T, strict=True):
        if rows.any():
            data = (
                scored.experts[rows],
                targets.nodes[rows, nodes],
                targets.weights(partial_weight)[rows, nodes] / copies,
            )
            fit_stacker(branch.stacker, *data)
            calibrate(branch.stacker, *data)
