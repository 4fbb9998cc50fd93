"""The two training phases of the paper's III-G, on the features that the encoders gave."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from imagine.config import Config, PhasesConfig
from imagine.encoders.pretrained import best_device
from imagine.features.inputs import Inputs, present
from imagine.model.losses import genre_loss
from imagine.model.network import Network, parameters_of
from imagine.progress import track
from imagine.training.augmentation import Pool, View, damaged, intact, source_blind_weights
from imagine.training.blending import calibrate, fit_blends, fit_junk_detectors
from imagine.training.lookalikes import fit_lookalikes
from imagine.training.routing import fit_gate

Loss = Callable[[View], Tensor]


def train_network(network: Network, pool: Pool, honest: Pool, junk: Inputs, config: Config) -> None:
    """`honest` holds books that neither the text encoder nor the classifiers learn from."""
    phases, text_width = config.phases, network.shape.text
    network.cover_scale.fit(pool.inputs.cover[present(pool.inputs.cover), :-1])
    network.text_scale.fit(pool.inputs.text[present(pool.inputs.text), :text_width])
    network.to(best_device())
    level1 = parameters_of([network.level1, network.category])
    branches = parameters_of(
        [part for index in range(3) for part in (network.branch(index).fusion, network.branch(index).heads)]
    )

    def level1_loss(view: View) -> Tensor:
        return cross_entropy(network.category(network.see(view.inputs).latent), view.labels.category, reduction="none")

    def branch_loss(view: View, routes: Tensor) -> Tensor:
        seen = network.see(view.inputs)
        total = cross_entropy(network.category(seen.latent), view.labels.category, reduction="none")
        for index in range(3):
            rows = routes[:, index].nonzero()[:, 0]
            logits, _ = network.think(type(seen)(*(part[rows] for part in seen)), index)
            total = total.index_add(0, rows, genre_loss(logits, view.labels.take(rows), config.loss))
        return total

    def routed_loss(view: View) -> Tensor:
        with torch.no_grad():
            route = network.eval()(view.inputs).gate.argmax(1)
        network.train()
        return branch_loss(view, nn.functional.one_hot(route, 3).bool())

    def fit(stage: str, parameters: list[nn.Parameter], loss: Loss, epochs: int, rate: float) -> None:
        optimizer = torch.optim.AdamW(parameters, weight_decay=phases.weight_decay, fused=True)
        device = parameters[0].device
        network.train()
        for pace, view, weight in _batches(stage, pool, junk, network.grid[0], epochs, phases):
            optimizer.param_groups[0]["lr"] = rate * pace
            optimizer.zero_grad()
            (loss(view.to(device)) * weight.to(device)).mean().backward(inputs=parameters)
            optimizer.step()
        network.eval()

    def fit_above_classifiers() -> None:
        fit_blends(network, honest, junk)
        calibrate(network, honest, junk)
        fit_gate(network, pool if config.network.gate == "published" else honest, junk)

    fit_junk_detectors(network, pool, junk)
    fit_lookalikes(network, pool)
    fit("Phase 1: level 1", level1, level1_loss, phases.level1_epochs, phases.learning_rate)
    fit(
        "Phase 1: branches",
        branches,
        lambda view: branch_loss(view, view.sound),
        phases.branch_epochs,
        phases.learning_rate,
    )
    fit_above_classifiers()
    for round_ in range(phases.joint_rounds):
        fit(f"Phase 2: round {round_ + 1}", level1 + branches, routed_loss, 1, phases.learning_rate / 20)
        fit_above_classifiers()


def _batches(
    stage: str, pool: Pool, junk: Inputs, categories: int, epochs: int, config: PhasesConfig
) -> Iterator[tuple[float, View, Tensor]]:
    """Freshly damaged batches, each with its share of the peak learning rate and its books' weights."""
    size = min(config.batch, max(len(pool) // 16, 8))  # a small corpus still gets enough steps
    for epoch in track(range(epochs), stage, epochs):
        view = damaged(pool, junk) if config.damage else intact(pool)
        weights, batches = source_blind_weights(view, categories), torch.randperm(len(pool)).split(size)
        for step, rows in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / epochs
            yield min(done / 0.05, 1 - done), view.take(rows), weights[rows]
