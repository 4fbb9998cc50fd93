"""The few weights that are fitted to convergence: the blends, and the detectors of junk."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from imagine.features.inputs import Inputs, present
from imagine.model.labels import given
from imagine.model.network import Network, Opinions
from imagine.training.augmentation import Pool, View, damaged

_VIEWS = 3
_LOWEST_CALIBRATED = -3  # a logit; a score of about 0.05
_REAL_EXAMPLES = 8000
_REAL_WEIGHT = 2  # taking a real input for junk is the worse mistake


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


def calibrate(network: Network, honest: Pool, junk: Inputs) -> None:
    """Rescale each branch on the scores that anyone looks at. The blends' fit is ruled by the many near zero."""
    opinions, view = consulted(network, damaged(honest.repeat(_VIEWS), junk))
    with torch.no_grad():
        output = network.conclude(opinions)
    category = output.category.argmax(1)
    held = view.labels.genres * (category == view.labels.category)[:, None]

    def loss(line: Tensor, logits: Tensor, targets: Tensor) -> Tensor:
        errors = (
            (((1 + line[0]) * logits + line[1]).sigmoid() - targets).square().sum()
        )  # a few sure mistakes would rule a log loss
        return (errors + 10 * line.square().sum()) / max(len(logits), 1)

    for index in range(3):
        logits, line = given(output.genres[:, index], category), nn.Parameter(held.new_zeros(2))
        counted = view.sound[:, index, None] & (logits > _LOWEST_CALIBRATED)
        minimise([line], partial(loss, line, logits[counted], held[counted]))
        network.branch(index).blend.rescale(1 + line[0].item(), line[1].item())


def fit_junk_detectors(network: Network, pool: Pool, junk: Inputs) -> None:
    device, real = network.thresholds.device, pool.take(torch.randperm(len(pool))[:_REAL_EXAMPLES])
    texts = (torch.cat([real.inputs.text, real.titles]), junk.text)
    with torch.no_grad():
        cover_clues = [
            network.cover_clues(inputs.take(present(inputs.cover)).to(device)) for inputs in (real.inputs, junk)
        ]
        text_clues = [network.text_clues(block[present(block)].to(device)) for block in texts]

    def loss(detector: nn.Linear, good: Tensor, bad: Tensor) -> Tensor:
        errors = _REAL_WEIGHT * softplus(detector(good)).mean() + softplus(-detector(bad)).mean()
        return errors + 1e-3 * detector.weight.square().sum()

    for detector, (good, bad) in ((network.cover_junk, cover_clues), (network.text_junk, text_clues)):
        if len(good) and len(bad):
            minimise(detector.parameters(), partial(loss, detector, good, bad), steps=80)
