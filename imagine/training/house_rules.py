"""Finding the labels that a team uses differently from the model, and teaching the label adapters that use."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from imagine.features.inputs import Inputs
from imagine.model.label_adapter import LabelAdapter
from imagine.model.network import Network
from imagine.model.targets import Targets
from imagine.taxonomies.tree import LabelTree
from imagine.training.augmentation import augment
from imagine.training.dataset import FeatureDataset
from imagine.training.optimisation import minimise
from imagine.training.stacking import ScoredBatch

_MIN_BOOKS = 12  # that a rule must rest on
_MIN_SURPRISE = 0.5  # between how often a label is given and the model's mean score for it
_MIN_GENRES = 6  # in use; in a narrower store, a genre's absence shows only how the books were picked
_MOST_BOOKS = 3000
_THRESHOLD = 0.3  # for a label that a rule changed; its validated one no longer applies


def _is_broad(columns: Targets, tree: LabelTree) -> bool:
    return int(columns.nodes[:, tree.column_level == 1].any(0).sum()) >= _MIN_GENRES


def taught_nodes(targets: Targets, tree: LabelTree) -> Tensor:
    """The nodes of which these labels say anything."""
    columns = targets.by_column(tree)
    return (columns.nodes.any(0) | _is_broad(columns, tree))[tree.column]


def find_rules(scores: Tensor, targets: Targets, tree: LabelTree) -> Tensor:
    """`[columns, columns]`: among the books of the first genre, the second label is given far more, or far less, than expected.

    `scores` is `[books, nodes]`, each given its parent.
    """
    columns, scores = targets.by_column(tree), torch.from_numpy(tree.by_column((scores * targets.observed).numpy()))
    surprise, is_genre = columns.nodes - scores, torch.from_numpy(tree.column_level == 1)

    def surprising(groups: Tensor, sign: int) -> Tensor:
        size = groups.T @ columns.observed.float()
        return (size >= _MIN_BOOKS) & (sign * groups.T @ surprise >= _MIN_SURPRISE * size)

    # Picking books by a genre makes that genre look underrated, so only another genre's books can show a rule.
    more = surprising(columns.nodes, 1) & ~torch.eye(len(is_genre), dtype=torch.bool)
    fewer = surprising((scores > 0.5).float(), -1) & _is_broad(columns, tree)
    return (more | fewer) & is_genre[:, None] & torch.from_numpy(tree.column_level > 0)


def learn_house_rules(network: Network, team: FeatureDataset, synthetic: FeatureDataset, junk: Inputs) -> None:
    tree, nodes = network.tree, network.tree.below_categories
    with torch.no_grad():
        output = network(team.inputs)
    rules = find_rules(output.logits[torch.arange(len(team)), output.gate.argmax(1)].sigmoid(), team.targets, tree)
    column = torch.from_numpy(tree.column[nodes])
    is_new = network.branches[0].adapter.is_new & team.targets.by_column(tree).nodes.any(0)[column]
    changed = rules.any(0)[column] | is_new
    if not changed.any():
        return
    team = team.sample(_MOST_BOOKS)
    copies = _MOST_BOOKS // len(team)
    real, made = (
        ScoredBatch.of(network, augment(books, junk)) for books in (team.repeat(copies), synthetic[:_MOST_BOOKS])
    )
    both = ScoredBatch.concatenate([real, made]).experts
    with torch.no_grad():
        earlier = network.combine(made.experts)
    in_category = one_hot(earlier.category.argmax(1), tree.category_count)[:, tree.category]

    def loss(adapter: LabelAdapter, logits: Tensor, hidden: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        errors = binary_cross_entropy_with_logits(adapter(logits, hidden), target, weight * changed, reduction="sum")
        own = column[changed].unique() - tree.category_count
        return (
            errors + 0.02 * adapter.from_scores[own].square().sum() + 50 * adapter.from_hidden[own].square().sum()
        ) / len(team)

    for index, branch in enumerate(network.branches):
        before = earlier.logits[:, index].sigmoid() * in_category
        likely = torch.from_numpy(tree.by_column((before > 0.15).numpy())).float()
        # Synthetic books that no rule speaks of keep their answers.
        kept = (likely @ rules.float() == 0)[:, column] & ~is_new & in_category[:, nodes].bool()
        weight = torch.cat(
            [
                real.books.trainable[:, index, None] * real.books.targets.observed[:, nodes] / copies,
                made.books.trainable[:, index, None] * kept * 0.3,
            ]
        )
        target = torch.cat([real.books.targets.nodes, before])[:, nodes]
        data = branch.stacker(both).detach(), both.hidden[:, index], target, weight
        minimise(branch.adapter.parameters(), partial(loss, branch.adapter, *data), steps=60)
    network.thresholds[:, nodes][:, changed] = _THRESHOLD
