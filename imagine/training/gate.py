"""Training the gate on which branch did best (paper, III-G)."""

from dataclasses import replace

import torch
from torch import Tensor

from imagine.features.inputs import Inputs
from imagine.model.branches import MULTIMODAL
from imagine.model.gates import Gate, PublishedGate
from imagine.model.network import Network, NetworkOutput
from imagine.training.augmentation import AugmentedBatch, augment, unchanged
from imagine.training.dataset import FeatureDataset
from imagine.training.optimisation import minimise, weight_penalty

_COPIES = 8
_SOFT_THRESHOLD, _SOFTNESS = 0.36, 0.05
_JUNK_COST = 0.15  # of F1, for reading an input that is plainly junk: a branch that is right then is right by luck
_BOTH_BONUS = 0.006  # for reading both inputs when both are good: the gate needs evidence to ignore one


def _f1(chosen: Tensor, batch: AugmentedBatch, genres: slice) -> Tensor:
    """`[books, 3]`: each branch's F1 on each book's genres."""
    true = batch.targets.nodes[:, None, genres]
    return 2 * (chosen * true).sum(2) / (chosen.sum(2) + true.sum(2))


def _smoothed_reward(network: Network, output: NetworkOutput, batch: AugmentedBatch) -> Tensor:
    """F1 under a soft threshold, which takes much of the luck out, with a cost or a bonus for the inputs that a branch reads."""
    genres = network.tree.genres
    in_category = torch.as_tensor(network.tree.category[genres]).to(network.device) == output.category.argmax(1, True)
    chosen = ((output.logits[..., genres].sigmoid() - _SOFT_THRESHOLD) / _SOFTNESS).sigmoid() * in_category[:, None]
    reward = _f1(chosen, batch, genres) - _JUNK_COST * ~replace(batch, junk=batch.junk & (output.junk > 0.5)).trainable
    reward[:, MULTIMODAL] += _BOTH_BONUS * batch.trainable[:, MULTIMODAL]
    return reward


def fit_gate_to_rewards(gate: Gate, features: Tensor, reward: Tensor) -> None:
    def loss() -> Tensor:
        route = gate(features, torch.ones_like(reward, dtype=torch.bool))
        return gate.loss(route, reward) + gate.weight_decay * weight_penalty(gate)

    if len(reward):
        minimise(gate.parameters(), loss, steps=80)


def fit_gate(network: Network, dataset: FeatureDataset, junk: Inputs) -> None:
    """On books with a cover and a text: the published gate on them as they are, the evidence gate on augmented copies."""
    if not len(dataset := dataset.complete()):
        return
    published, genres = isinstance(network.gate, PublishedGate), network.tree.genres
    batch = (unchanged(dataset) if published else augment(dataset.repeat(_COPIES), junk)).to(network.device)
    batch = batch[batch.inputs.cover.mask & batch.inputs.text.mask]
    with torch.no_grad():
        output = network.eval()(batch.inputs)
    if published:
        reward = _f1(torch.from_numpy(network.choose(output)[..., genres]).to(network.device), batch, genres)
        fit_gate_to_rewards(network.gate, output.gate_features[reward.any(1)], reward[reward.any(1)])
    else:
        fit_gate_to_rewards(network.gate, output.gate_features, _smoothed_reward(network, output, batch))
