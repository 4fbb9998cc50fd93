"""Final labels from votes, weighing each annotator by their measured reliability.

It is Dawid and Skene's model (1979), fitted by EM, with each annotator's error rates shrunk toward the team's, and the
team's toward a prior accuracy. So a small team with few books gets a majority vote, and a large one gets weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from annotation.consensus.votes import Votes

_TOLERANCE = 1e-4
_PRIOR_ACCURACY = 0.75  # of the team, before any vote


@dataclass(frozen=True)
class Consensus:
    category: np.ndarray  # [items]
    labels: np.ndarray  # [items, labels] bool
    confidence: np.ndarray  # the probability that the least certain of its decisions is right


def _prior_weight(votes: Votes) -> float:
    """The weight, in votes, of the team's error rates in each annotator's: about 4 with ten items, 0.1 with many."""
    return 0.1 + (20 / len(votes.items)) ** 2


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
        errors = confusion + _prior_weight(votes) * team / team.sum(0)
        errors /= errors.sum(1, keepdims=True)
        log_odds = cast @ np.log(errors).reshape(-1, count) + np.log(posterior.sum(0) + 1)
        before, posterior = posterior, softmax(log_odds, 1)
        if np.abs(posterior - before).max(initial=0) < _TOLERANCE:
            break
    return np.where(tally > 0, posterior, 0)  # a value that nobody gave is never the answer


def multi_label_posterior(votes: Votes) -> np.ndarray:
    """`[items, labels]`: the probability of each label, each decided on its own."""
    (items, width), people = votes.label_counts.shape, len(votes.annotators)
    voted = votes.tally(votes.annotator, people)
    vote, label = csr_array(votes.choice_labels)[votes.choice].nonzero()
    cells, cell = np.unique(
        votes.item[vote] * width + label, return_inverse=True
    )  # only a label that someone gave can hold
    said = csr_array(
        (np.ones(len(cell)), (cell, votes.annotator[vote] * width + label)), shape=(len(cells), people * width)
    )
    cell_item, cell_label = np.divmod(cells, width)
    asked = voted[cell_item].tocoo()
    asked = csr_array(
        (asked.data, (asked.row, asked.col.astype(np.int64) * width + cell_label[asked.row])), shape=said.shape
    )
    cast, yes = voted.sum(0)[:, None], said.sum(0).reshape(people, width)
    posterior = said.sum(1) / votes.per_item[cell_item]
    for _ in _iterations(votes):
        hits, true = ((matrix.T @ posterior).reshape(people, width) for matrix in (said, asked))
        sensitivity, false_positive_rate = (
            _rate(hits, true, _PRIOR_ACCURACY, _prior_weight(votes)),
            _rate(yes - hits, cast - true, 1 - _PRIOR_ACCURACY, _prior_weight(votes)),
        )
        share = (np.bincount(cell_label, posterior, width) + 1) / (items + 2)
        log_ratio_of_no = np.log1p(-sensitivity) - np.log1p(-false_positive_rate)
        log_odds = (
            asked @ log_ratio_of_no.ravel()
            + said @ (np.log(sensitivity / false_positive_rate) - log_ratio_of_no).ravel()
            + np.log(share / (1 - share))[cell_label]
        )
        before, posterior = posterior, expit(log_odds)
        if np.abs(posterior - before).max(initial=0) < _TOLERANCE:
            break
    probability = np.zeros((items, width), np.float32)
    probability[cell_item, cell_label] = posterior
    return probability


def _rate(yes: np.ndarray, cases: np.ndarray, prior: float, prior_weight: float) -> np.ndarray:
    team = (yes.sum(0) + 2 * prior) / (cases.sum(0) + 2)
    return np.clip((yes + prior_weight * team) / (cases + prior_weight), 1e-6, 1 - 1e-6)


def decide(votes: Votes, most: int | None = None) -> Consensus:
    """At least one label an item and at most `most`, all given by someone who chose the winning category."""
    items = np.arange(len(votes.items))
    category, confidence = np.zeros(len(items), np.int64), np.ones(len(items))
    if len(votes.categories) > 1:
        posterior = single_label_posterior(votes, votes.category, len(votes.categories))
        category, confidence = posterior.argmax(1), posterior.max(1)
        votes = votes.where(votes.category == category[votes.item])
    if votes.single_label:
        posterior = single_label_posterior(votes, votes.choice_labels.argmax(1)[votes.choice], len(votes.labels))
        return Consensus(
            category,
            np.eye(len(votes.labels), dtype=bool)[posterior.argmax(1)],
            np.minimum(confidence, posterior.max(1)),
        )
    posterior, counts = multi_label_posterior(votes), votes.label_counts
    unanimous = counts == votes.per_item[:, None]
    score = np.where(counts > 0, posterior + unanimous, -1)
    labels = score >= 0.5
    if most:
        np.put_along_axis(labels, np.argsort(-score, 1, kind="stable")[:, most:], False, 1)
    labels[items, score.argmax(1)] = True
    return Consensus(category, labels, np.minimum(confidence, np.where(labels, posterior, 1 - posterior).min(1)))


def consensus_rows(votes: Votes) -> list[dict[str, Any]]:
    names = np.array(votes.labels, object)
    return [
        {"item": item, "labels": "|".join(names[chosen])}
        for item, chosen in zip(votes.items, decide(votes).labels, strict=True)
    ]
