"""The two training phases of the paper's III-G, on the features that the encoders gave."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from imagine.config import Config
from imagine.encoders.devices import best_device
from imagine.features.inputs import Inputs
from imagine.model.experts import Expert
from imagine.model.losses import category_loss, genre_loss
from imagine.model.network import Network
from imagine.progress import track
from imagine.training.augmentation import AugmentedBatch, augment, balancing_weights, unchanged
from imagine.training.dataset import FeatureDataset
from imagine.training.gate import fit_gate
from imagine.training.junk_detectors import fit_junk_detectors
from imagine.training.optimisation import linear_schedule, take_step
from imagine.training.stacking import ScoredBatch, fit_stackers

_STACKING_COPIES = 3
_OTHER_LANGUAGE = 0.08  # of the texts in an epoch


@torch.no_grad()
def fit_experts(network: Network, dataset: FeatureDataset) -> None:
    embedding = network.eval().embed(dataset.inputs.to(network.device))
    for expert in network.experts.values():
        assert isinstance(expert, Expert)
        expert.fit(embedding, dataset.targets.by_column(network.tree))


def train_network(
    network: Network, dataset: FeatureDataset, calibration_set: FeatureDataset, junk: Inputs, config: Config
) -> None:
    """Neither the text encoder nor the classifiers learn from the books of `calibration_set`."""
    phases, tree, inputs = config.phases, network.tree, dataset.inputs
    network.cover_scale.fit(inputs.cover.vector[inputs.cover.mask])
    network.text_scale.fit(inputs.text.vector[inputs.text.mask])
    network.to(best_device())
    level1, branches = network.level1_parameters(), network.branch_parameters()

    def loss(batch: AugmentedBatch, routes: Tensor) -> Tensor:
        """Each book's loss for the level-1 classifier, and for the branches that `routes` marks."""
        fused = network.fusion_inputs(batch.inputs)
        total = category_loss(network.category(fused.latent), batch.targets, tree)
        for branch, marked in enumerate(routes.T):
            rows = marked.nonzero()[:, 0]
            logits, _ = network.branch_logits(fused[rows], branch)
            total = total.index_add(0, rows, genre_loss(logits, batch.targets[rows], tree, config.loss))
        return total

    @torch.no_grad()
    def by_gate(batch: AugmentedBatch) -> Tensor:
        return one_hot(network.eval()(batch.inputs).gate.argmax(1), 3).bool()

    def fit(
        stage: str, weights: list[nn.Parameter], routes: Callable[[AugmentedBatch], Tensor], epochs: int, rate: float
    ) -> None:
        steps = max(len(dataset) // phases.batch, min(len(dataset) // 8, 16), 1)  # a small corpus still gets enough
        optimizer = torch.optim.AdamW(weights, rate, weight_decay=phases.weight_decay, fused=True)
        schedule = linear_schedule(optimizer, epochs * steps)
        for _ in track(range(epochs), stage, epochs):
            epoch = augment(dataset, junk, _OTHER_LANGUAGE) if phases.damage else unchanged(dataset)
            balance = balancing_weights(epoch, tree.category_count).to(network.device)
            for rows in torch.randperm(len(dataset)).tensor_split(steps):
                marked = routes(batch := epoch[rows].to(network.device))
                network.train()
                take_step(schedule, (loss(batch, marked) * balance[rows]).mean())
        network.eval()

    def fit_stackers_and_gate() -> None:
        scored = ScoredBatch.of(network, augment(calibration_set.repeat(_STACKING_COPIES), junk))
        fit_stackers(network, scored, _STACKING_COPIES, config.loss.partial_weight)
        fit_gate(network, dataset if config.network.gate == "published" else calibration_set, junk)

    fit_junk_detectors(network, dataset, junk)
    fit_experts(network, dataset)
    fit("Phase 1: level 1", level1, lambda batch: batch.trainable[:, :0], phases.level1_epochs, phases.learning_rate)
    fit("Phase 1: branches", branches, lambda batch: batch.trainable, phases.branch_epochs, phases.learning_rate)
    fit_stackers_and_gate()
    for round_ in range(phases.joint_rounds):
        fit(f"Phase 2: round {round_ + 1}", level1 + branches, by_gate, 1, phases.learning_rate / 20)
        fit_stackers_and_gate()
