"""Final labels from votes, weighing each annotator by their measured reliability.

It is Dawid and Skene's model (1979), fitted by EM, with each annotator's error rates shrunk toward the team's, and the
team's toward a prior accuracy. So a small team with few books gets a majority vote, and a large one gets weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, softmax

from annotation.consensus.votes import Votes, row_columns

_TOLERANCE = 1e-4
_TIE = 0.01  # how near to even odds counts as a tie
_PRIOR_ACCURACY = 0.75  # of the team, before any vote


@dataclass(frozen=True)
class Consensus:
    category: np.ndarray  # [items]
    labels: csr_array  # [items, labels] bool
    confidence: np.ndarray  # the probability that the least certain of its decisions is right


def _prior_weight(items: Any) -> Any:
    """The weight, in votes, of the team's error rates in each annotator's: about 4 with ten items, 0.1 with many."""
    return 0.1 + (20 / items) ** 2


def _iterations(votes: Votes) -> range:
    """Fewer for many votes: all but a few items converge early, and each iteration is costly."""
    return range(min(max(12_000_000 // len(votes), 12), 200))


def single_label_posterior(votes: Votes, values: np.ndarray, count: int) -> np.ndarray:
    """`[items, count]`: the probability of each value, when each vote names exactly one."""
    cast = votes.tally(votes.annotator * count + values, len(votes.annotators) * count)
    tally = votes.tally(values, count).toarray()
    posterior = tally / np.maximum(tally.sum(1, keepdims=True), 1)
    prior = _PRIOR_ACCURACY * np.eye(count) + (1 - _PRIOR_ACCURACY) * (1 - np.eye(count)) / max(count - 1, 1)
    for _ in _iterations(votes):
        confusion = (cast.T @ posterior).reshape(-1, count, count)  # annotator, said, true
        team = confusion.sum(0) + 2 * prior
        errors = confusion + _prior_weight(len(votes.items)) * team / team.sum(0)
        errors /= errors.sum(1, keepdims=True)
        log_odds = cast @ np.log(errors).reshape(-1, count) + np.log(posterior.sum(0) + 1)
        before, posterior = posterior, softmax(log_odds, 1)
        if np.abs(posterior - before).max(initial=0) < _TOLERANCE:
            break
    return np.where(tally > 0, posterior, 0)  # a value that nobody gave is never the answer


class _Cells:
    """Each pair of an item and a label that someone gave it, in order. No other label can hold.

    A vote is `asked` about all genres, and about the children of the nodes that it has.
    """

    def __init__(self, votes: Votes) -> None:
        width, everyone = len(votes.labels), np.arange(len(votes))
        vote, label = votes.choice_labels[votes.choice].nonzero()
        keys, cell = np.unique(votes.item[vote] * width + label, return_inverse=True)
        self.item, self.label = np.divmod(keys, width)
        above = votes.label_parent[self.label]
        self.parent = np.where(above < 0, -1, np.searchsorted(keys, self.item * width + above))
        self.starts = np.searchsorted(self.item, np.arange(len(votes.items)))
        # Both are [cells, votes].
        self.said = csr_array((np.ones(len(cell)), (cell, vote)), shape=(len(keys), len(votes)))
        askers = vstack([self.said, votes.tally(everyone, len(votes))], format="csr")
        self.asked = askers[np.where(above < 0, len(keys) + self.item, self.parent)]


def _multi_label_posterior(votes: Votes, cells: _Cells) -> np.ndarray:
    """The probability of each cell's label, given its parent. Each is decided on its own."""
    width, people = len(votes.labels), len(votes.annotators)

    def by_annotator_and_label(matrix: csr_array) -> csr_array:
        cell, vote = matrix.nonzero()
        places = (cell, votes.annotator[vote] * width + cells.label[cell])
        return csr_array((np.ones(len(cell)), places), shape=(matrix.shape[0], people * width))

    said, asked = by_annotator_and_label(cells.said), by_annotator_and_label(cells.asked)
    yes = said.sum(0).reshape(people, width)
    # How often each annotator, and on how many items anyone, was asked. A genre's parent, -1, is the appended count.
    cast = np.column_stack([yes, np.bincount(votes.annotator, minlength=people)])[:, votes.label_parent]
    items = np.append(np.bincount(cells.label, minlength=width), len(votes.items))[votes.label_parent]
    posterior, weight = said.sum(1) / asked.sum(1), _prior_weight(np.maximum(items, 1))
    for _ in _iterations(votes):
        hits, true = ((matrix.T @ posterior).reshape(people, width) for matrix in (said, asked))
        sensitivity = _rate(hits, true, _PRIOR_ACCURACY, weight)
        false_positive_rate = _rate(yes - hits, cast - true, 1 - _PRIOR_ACCURACY, weight)
        share = (np.bincount(cells.label, posterior, width) + 1) / (items + 2)
        log_ratio_of_no = np.log1p(-sensitivity) - np.log1p(-false_positive_rate)
        log_odds = (
            asked @ log_ratio_of_no.ravel()
            + said @ (np.log(sensitivity / false_positive_rate) - log_ratio_of_no).ravel()
            + np.log(share / (1 - share))[cells.label]
        )
        before, posterior = posterior, expit(log_odds)
        if np.abs(posterior - before).max(initial=0) < _TOLERANCE:
            break
    return posterior.astype(np.float32)


def _rate(yes: np.ndarray, cases: np.ndarray, prior: float, prior_weight: np.ndarray) -> np.ndarray:
    team = (yes.sum(0) + 2 * prior) / (cases.sum(0) + 2)
    return np.clip((yes + prior_weight * team) / (cases + prior_weight), 1e-6, 1 - 1e-6)


def decide(votes: Votes, most: int | None = None) -> Consensus:
    """At least one genre an item and at most `most`, all given by someone who chose the winning category.

    A sub-genre holds if its parent does and those who gave the parent favour it. In a tie the labels end at the parent.
    """
    category, confidence = np.zeros(len(votes.items), np.int64), np.ones(len(votes.items))
    if len(votes.categories) > 1:
        by_category = single_label_posterior(votes, votes.category, len(votes.categories))
        category, confidence = by_category.argmax(1), by_category.max(1)
        votes = votes.where(votes.category == category[votes.item])
    cells, genres = _Cells(votes), votes.down_to(1)
    depth, single = votes.label_depth[cells.label], genres.single_label
    is_genre, unanimous = depth == 1, cells.said.sum(1) == cells.asked.sum(1)
    posterior = np.zeros(len(depth)) if single and is_genre.all() else _multi_label_posterior(votes, cells)
    if single:
        by_genre = single_label_posterior(genres, genres.choice_labels.indices[genres.choice], len(genres.labels))
        posterior[is_genre], most = by_genre[cells.item[is_genre], cells.label[is_genre]], 1
    score = posterior + unanimous
    order, place = np.lexsort((-score, ~is_genre, cells.item)), np.empty(len(depth), int)
    place[order] = np.arange(len(order)) - cells.starts[cells.item[order]]
    kept = np.where(is_genre, (place == 0) | ((score >= 0.5) & (place < (most or len(depth)))), score > 0.5 + _TIE)
    for level in range(2, depth.max() + 1):
        kept &= (depth != level) | (cells.parent < 0) | kept[cells.parent]
    sure = np.where(kept, posterior, np.where((cells.parent < 0) | kept[cells.parent], 1 - posterior, 1))
    labels = csr_array((kept[kept], (cells.item[kept], cells.label[kept])), shape=(len(category), len(votes.labels)))
    return Consensus(category, labels, np.minimum(confidence, np.minimum.reduceat(sure, cells.starts)))


def consensus_rows(votes: Votes) -> list[dict[str, Any]]:
    names = np.array([key.strip() for key in votes.labels], object)
    return [
        {"item": item, "labels": "|".join(names[chosen])}
        for item, chosen in zip(votes.items, row_columns(decide(votes).labels), strict=True)
    ]
