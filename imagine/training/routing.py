"""Training the gate on which branch did best (paper, III-G), and choosing the thresholds."""

import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from imagine.features.inputs import Inputs, present
from imagine.model.branches import MULTIMODAL
from imagine.model.labels import Labels
from imagine.model.network import Network, Output, pick
from imagine.training.augmentation import Pool, View, damaged, intact
from imagine.training.blending import consulted, minimise

_VIEWS = 8
_MIDDLE, _BLUR = 0.36, 0.05
_JUNK_COST = 0.15  # of F1, for reading an input that plainly says nothing: a branch that gets away with it was lucky
_BOTH_BONUS = 0.006  # for reading both inputs when both are good: the gate needs evidence to ignore one
_ENTROPY = 0.003  # a lead of this much expected F1 makes a branch e times as likely


def branch_f1(network: Network, output: Output, labels: Labels, smooth: bool) -> Tensor:
    """`[books, 3]`: each branch's F1 on each book. `smooth` blurs the threshold, which takes much of the luck out."""
    chosen = ((output.scores() - _MIDDLE) / _BLUR).sigmoid() if smooth else network.choose(output).float()
    right, truth = (output.category.argmax(1) == labels.category)[:, None], labels.genres[:, None]
    return right * 2 * (chosen * truth).sum(2) / (chosen.sum(2) + truth.sum(2))


def _prior_worth(view: View, detected: Tensor) -> Tensor:
    """What each branch gains or loses by its inputs, before its answer is looked at."""
    worth = -_JUNK_COST * ~view._replace(junk=view.junk & detected).sound
    worth[:, MULTIMODAL] += _BOTH_BONUS * view.sound[:, MULTIMODAL]
    return worth


def fit_gate(network: Network, pool: Pool, junk: Inputs) -> None:
    """The default gate maximises expected F1 on damaged books. The published one names the best branch of intact ones."""
    pool = pool.take(present(pool.inputs.cover) & present(pool.inputs.text))
    if not len(pool):
        return
    published = network.config.gate == "published"
    opinions, view = consulted(network, intact(pool) if published else damaged(pool.repeat(_VIEWS), junk))
    with torch.no_grad():
        output = network.conclude(opinions)
        f1, rows = branch_f1(network, output, view.labels, not published), opinions.allowed[:, MULTIMODAL]
        rows = rows & (f1.amax(1) > 0) if published else rows
        features, allowed = network.gate_features(opinions, output)[rows], opinions.allowed[rows]
        reward = (f1 if published else f1 + _prior_worth(view, opinions.junk > 0))[rows]

    def loss() -> Tensor:
        route = network.gate.route(features, allowed)
        decay = sum(weight.square().sum() for name, weight in network.gate.named_parameters() if "weight" in name)
        if published:
            return nll_loss(route, reward.argmax(1)) + 1e-3 * decay
        return (route.exp() * (_ENTROPY * route - reward)).sum(1).mean() + 1e-4 * decay

    if rows.any():
        minimise(network.gate.parameters(), loss, steps=80)


def choose_thresholds(network: Network, valid: Pool, junk: Inputs) -> None:
    """For each branch, the threshold with the best micro-F1 on the books that it is meant for.

    A calibrated score is best cut at half the F1 that can be reached, so a hard genre gets a lower
    threshold, by as much as its support allows.
    """
    opinions, view = consulted(network, damaged(valid.repeat(4), junk))
    with torch.no_grad():
        output = network.conclude(opinions)
    truth, category = view.labels.genres, view.labels.category
    scores = output.scores(category)
    meant = view.sound & (view.sound.cumsum(1) == 1)
    meant[:, 2] = view.sound[:, 2]
    for index in range(3):
        rows = meant[:, index]
        if not rows.any():
            continue
        own, true = scores[rows, index], truth[rows]
        grid = torch.linspace(0.2, 0.6, 17).tolist()
        picks = [pick(own, threshold, network.max_genres).float() for threshold in grid]
        micro = torch.stack([2 * (chosen * true).sum() / (chosen.sum() + true.sum()) for chosen in picks])
        best = int(torch.nn.functional.avg_pool1d(micro[None], 5, 1, 2, count_include_pad=False).argmax())
        member = torch.nn.functional.one_hot(category[rows], network.grid[0]).float().T
        hits, sizes = member @ (picks[best] * true), member @ (picks[best] + true)
        prior = 40.0  # a thin genre is taken to be a hard one until its own books say otherwise
        f1 = (2 * hits + prior * 0.6 * micro[best]) / (sizes + prior)
        network.thresholds[index] = (grid[best] + 0.4 * (f1 - micro[best])).clamp(0.1, 0.7)
