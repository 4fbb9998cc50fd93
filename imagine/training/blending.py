"""The few weights that are fitted to convergence: the blends, and the detector of pictures that are no cover."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from imagine.features.inputs import Inputs, present
from imagine.model.labels import given
from imagine.model.network import Network, Opinions
from imagine.training.damage import Pool, View, damaged

_VIEWS = 3


def minimise(parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int = 40) -> None:
    weights = list(parameters)
    optimizer = torch.optim.LBFGS(weights, max_iter=steps, history_size=10, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        value = loss()
        value.backward(inputs=weights)
        return value.detach()

    optimizer.step(step)


@torch.no_grad()
def consulted(network: Network, view: View) -> tuple[Opinions, View]:
    view = view.to(network.thresholds.device)
    return network.eval().consult(view.inputs), view


def fit_blends(network: Network, honest: Pool, junk: Inputs) -> None:
    opinions, view = consulted(network, damaged(honest.repeat(_VIEWS), junk))
    labels, count = view.labels, len(honest)

    def category_loss() -> Tensor:
        loss = cross_entropy(network.blend_category(opinions), labels.category, reduction="sum") / _VIEWS
        return (loss + network.category_blend.penalty()) / count

    def genre_loss(index: int, rows: Tensor, own: Opinions) -> Tensor:
        category = labels.category[rows]
        logits = given(network.blend_genres(own, index), category)
        loss = binary_cross_entropy_with_logits(
            logits, labels.genres[rows], network.possible[category].float(), reduction="sum"
        )
        return (loss / _VIEWS + network.branch(index).blend.penalty()) / count

    minimise(network.category_blend.parameters(), category_loss)
    for index in range(3):
        rows = view.sound[:, index]
        own = Opinions(*(part[rows] for part in opinions))
        if rows.any():
            minimise(network.branch(index).blend.parameters(), partial(genre_loss, index, rows, own))


def fit_cover_junk(network: Network, real: Inputs, junk: Inputs) -> None:
    if not present(real.cover).any():
        return
    covers, others = (
        inputs.take(present(inputs.cover).nonzero()[:4000, 0]).to(network.thresholds.device) for inputs in (real, junk)
    )

    def loss() -> Tensor:
        errors = (
            nn.functional.softplus(network.cover_junk_logit(covers)).mean()
            + nn.functional.softplus(-network.cover_junk_logit(others)).mean()
        )
        return errors + 2e-3 * network.cover_junk.weight.square().sum()

    minimise(network.cover_junk.parameters(), loss)
