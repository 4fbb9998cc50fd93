"""Choosing the score from which each node is named."""

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d

from imagine.features.inputs import Inputs
from imagine.model.branches import MULTIMODAL, VISUAL
from imagine.model.decisions import choose_nodes
from imagine.model.network import Network
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from imagine.training.augmentation import augment
from imagine.training.dataset import FeatureDataset

_CANDIDATES = np.linspace(0.2, 0.6, 17)
_COPIES = 4
_PRIOR_LABELS, _PRIOR_F1 = (
    40,
    0.6,
)  # a rare node is taken to reach this share of its level's F1 until its books say otherwise
_SLOPE = 0.4  # of a node's threshold against its F1


def best_thresholds(scores: np.ndarray, labels: Labels, taxonomy: Taxonomy) -> np.ndarray:
    """From `[books, nodes]` scores. Level by level, it finds the threshold with the best micro-F1.

    A calibrated score is best cut at half the F1 that can be reached, so a hard node then gets a lower
    threshold, by as much as its number of books allows.
    """
    tree, thresholds = taxonomy.tree, np.full(scores.shape[1], _CANDIDATES.mean())
    for nodes in tree.levels[1:]:
        if not (true := labels.true[:, nodes]).any():
            continue
        hits, sizes = np.zeros((2, len(_CANDIDATES), true.shape[1]))
        for index, thresholds[nodes] in enumerate(_CANDIDATES):
            chosen = (choose_nodes(scores, thresholds, labels.category, tree, taxonomy.max_genres) & labels.known)[
                :, nodes
            ]
            hits[index], sizes[index] = 2 * (chosen & true).sum(0), chosen.sum(0) + true.sum(0)
        micro = hits.sum(1) / sizes.sum(1)
        best = uniform_filter1d(micro, 5, mode="nearest").argmax()
        f1 = (hits[best] + _PRIOR_LABELS * _PRIOR_F1 * micro[best]) / (sizes[best] + _PRIOR_LABELS)
        thresholds[nodes] = (_CANDIDATES[best] + _SLOPE * (f1 - micro[best])).clip(0.1, 0.7)
    return thresholds


@torch.no_grad()
def fit_thresholds(network: Network, valid: FeatureDataset, junk: Inputs, taxonomy: Taxonomy) -> None:
    """For each branch, on the books that it is meant for. The visual branch is meant for covers without a useful text."""
    batch, tree = augment(valid.repeat(_COPIES), junk), taxonomy.tree
    scores, meant = network.scores(network.eval()(batch.inputs.to(network.device))), batch.trainable.numpy()
    meant[:, VISUAL] &= ~meant[:, MULTIMODAL]
    known = batch.targets.observed.numpy()[:, tree.level > 1].any(1, keepdims=True) | (tree.level <= 1)
    labels = Labels(batch.targets.nodes.bool().numpy(), known)
    for branch, rows in enumerate(meant.T):
        network.thresholds[branch] = torch.from_numpy(best_thresholds(scores[rows, branch], labels[rows], taxonomy))
