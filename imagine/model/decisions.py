"""From scores to labels, on a tree of any depth."""

import numpy as np
from scipy.special import expit, softmax

from imagine.taxonomies.tree import LabelTree


def scores_given_category(logits: np.ndarray, tree: LabelTree) -> np.ndarray:
    """`[..., nodes]`: from each node's logit given its parent, the probability of its path given its category."""
    scores = expit(logits)
    scores[..., tree.categories] = 1
    for nodes in tree.levels[2:]:
        scores[..., nodes] *= scores[..., tree.parent[nodes]]
    return scores


def path_scores(logits: np.ndarray, tree: LabelTree) -> np.ndarray:
    """`[books, nodes]`: from the same logits, the probability of each node's whole path."""
    return scores_given_category(logits, tree) * softmax(logits[:, tree.categories], 1)[:, tree.category]


def choose_nodes(
    scores: np.ndarray, thresholds: np.ndarray | float, category: np.ndarray, tree: LabelTree, max_genres: int
) -> np.ndarray:
    """`[..., nodes]`: the category, and level by level the children of chosen nodes that reach their thresholds.

    There is at least one genre, and at most `max_genres`. With a limit of one, each deeper level has at most one node too.
    `category` has the shape of `scores` without its last axis.
    """
    chosen, over = np.zeros(scores.shape, bool), scores >= thresholds
    chosen[..., tree.categories] = category[..., None] == np.arange(tree.category_count)
    for nodes in tree.levels[1:]:
        reachable = chosen[..., tree.parent[nodes]]
        chosen[..., nodes] = reachable & over[..., nodes]
        if nodes == tree.genres or max_genres == 1:
            order = np.argsort(-np.where(reachable, scores[..., nodes] + over[..., nodes], -1), kind="stable")
            np.put_along_axis(chosen[..., nodes], order[..., max_genres:], False, -1)
            if nodes == tree.genres:
                np.put_along_axis(chosen[..., nodes], order[..., :1], True, -1)
    return chosen
