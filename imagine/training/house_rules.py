"""Finding the genres that a team uses differently from the model, and teaching the branches that use."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from imagine.features.inputs import Inputs
from imagine.model.labels import Labels, given
from imagine.model.network import Network
from imagine.training.augmentation import Pool, damaged, intact
from imagine.training.blending import consulted, minimise

_MIN_BOOKS = 12  # that a rule must rest on
_MIN_SURPRISE = 0.5  # between how often a genre is given and the model's mean score for it
_BROAD = 6  # genres in use; in a narrower store, a genre's absence shows only how the books were picked
_MOST_BOOKS = 3000
_THRESHOLD = 0.3  # for a genre that a rule changed; its validated one no longer applies


def taught_genres(labels: Labels) -> Tensor:
    """The genres of which these labels say anything."""
    used = labels.genres.any(0)
    return used | (used.sum() >= _BROAD)


def find_rules(scores: Tensor, labels: Labels) -> Tensor:
    """`[genres, genres]`: among the books of the first genre, the second is given far more, or far less, than expected."""
    truth, surprise = labels.genres, labels.genres - scores

    def surprising(groups: Tensor, sign: int) -> Tensor:
        size = groups.sum(0)[:, None]
        return (size >= _MIN_BOOKS) & (sign * groups.T @ surprise >= _MIN_SURPRISE * size)

    itself = torch.eye(truth.shape[1], dtype=torch.bool)
    # Picking books by a genre makes that genre look underrated, so only another genre's books can show a rule.
    more = surprising(truth, 1) & ~itself
    return more | (surprising((scores > 0.5).float(), -1) & (truth.any(0).sum() >= _BROAD))


def learn_house_rules(network: Network, team: Pool, recalled: Pool, junk: Inputs) -> None:
    with torch.no_grad():
        output = network(intact(team).inputs)
        scores = output.scores(team.labels.category)[torch.arange(len(team)), output.gate.argmax(1)]
    new = (network.branch(0).rules.source < 0) & team.labels.genres.any(0)
    links = find_rules(scores, team.labels) | new
    changed = links.any(0)
    if not changed.any():
        return
    team = team.take(torch.randperm(len(team))[:_MOST_BOOKS])
    real, real_view = consulted(network, damaged(team.repeat(max(_MOST_BOOKS // len(team), 1)), junk))
    made_up, made_up_view = consulted(network, damaged(recalled.take(torch.arange(_MOST_BOOKS)), junk))
    with torch.no_grad():
        earlier = network.conclude(made_up)
    category = torch.cat([real_view.labels.category, earlier.category.argmax(1)])
    books_each = len(team) / len(real_view.labels.category)

    def loss(index: int, logits: Tensor, hidden: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        rules = network.branch(index).rules
        errors = binary_cross_entropy_with_logits(
            given(rules(logits, hidden), category), target, weight * changed, reduction="sum"
        )
        return (
            errors + 0.02 * rules.from_scores[changed].square().sum() + 50 * rules.from_hidden[changed].square().sum()
        ) / len(team)

    for index in range(3):
        with torch.no_grad():
            logits, hidden = (
                torch.cat(parts)
                for parts in zip(
                    *((network.blend_genres(o, index), o.hidden[:, index]) for o in (real, made_up)), strict=True
                )
            )
        before = earlier.scores()[:, index]
        untouched = (
            before > 0.15
        ).float() @ links.float() == 0  # made-up books that no rule speaks of keep their answers
        weight = torch.cat(
            [
                real_view.sound[:, index, None].expand_as(real_view.labels.genres) * books_each,
                made_up_view.sound[:, index, None] * untouched * ~new * 0.3,
            ]
        )
        target = torch.cat([real_view.labels.genres, before])
        minimise(
            network.branch(index).rules.parameters(), partial(loss, index, logits, hidden, target, weight), steps=60
        )
    network.thresholds[..., changed] = _THRESHOLD
