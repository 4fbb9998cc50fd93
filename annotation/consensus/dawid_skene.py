"""Final labels from votes, weighing each annotator by their measured reliability.

It is Dawid and Skene's model (1979), with each annotator's errors drawn toward the team's, and the team's
toward "usually right". So a small team with few books gets a majority vote, and a large one gets weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from annotation.consensus.votes import Votes

_SETTLED = 1e-4
_TRUST = 0.75  # the accuracy that a team is taken to have before it has voted


@dataclass(frozen=True)
class Consensus:
    category: np.ndarray  # [items]
    labels: np.ndarray  # [items, labels] bool
    confidence: np.ndarray  # that the least certain of its decisions is right


def _pull(votes: Votes) -> float:
    """How many of the team's votes are added to each annotator's own: four with ten items, a tenth with many."""
    return 0.1 + (20 / len(votes.items)) ** 2


def _rounds(votes: Votes) -> range:
    """Many votes settle in few rounds, but for a few items that waver for long."""
    return range(min(max(12_000_000 // len(votes), 12), 200))


def one_of(votes: Votes, values: np.ndarray, count: int) -> np.ndarray:
    """`[items, count]`: the probability of each value, when each vote names exactly one."""
    cast = votes.tally(votes.annotator * count + values, len(votes.annotators) * count)
    tally = votes.tally(values, count).toarray()
    belief = tally / np.maximum(tally.sum(1, keepdims=True), 1)
    usual = _TRUST * np.eye(count) + (1 - _TRUST) * (1 - np.eye(count)) / max(count - 1, 1)
    for _ in _rounds(votes):
        seen = (cast.T @ belief).reshape(-1, count, count)  # annotator, said, true
        team = seen.sum(0) + 2 * usual
        errors = seen + _pull(votes) * team / team.sum(0)
        errors /= errors.sum(1, keepdims=True)
        evidence = cast @ np.log(errors).reshape(-1, count) + np.log(belief.sum(0) + 1)
        before, belief = belief, softmax(evidence, 1)
        if np.abs(belief - before).max(initial=0) < _SETTLED:
            break
    return np.where(tally > 0, belief, 0)  # a value that nobody gave is never the answer


def any_of(votes: Votes) -> np.ndarray:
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
    belief = said.sum(1) / votes.per_item[cell_item]
    for _ in _rounds(votes):
        hits, true = ((matrix.T @ belief).reshape(people, width) for matrix in (said, asked))
        finds, invents = (
            _rate(hits, true, _TRUST, _pull(votes)),
            _rate(yes - hits, cast - true, 1 - _TRUST, _pull(votes)),
        )
        share = (np.bincount(cell_label, belief, width) + 1) / (items + 2)
        silence = np.log1p(-finds) - np.log1p(-invents)
        evidence = (
            asked @ silence.ravel()
            + said @ (np.log(finds / invents) - silence).ravel()
            + np.log(share / (1 - share))[cell_label]
        )
        before, belief = belief, expit(evidence)
        if np.abs(belief - before).max(initial=0) < _SETTLED:
            break
    probability = np.zeros((items, width), np.float32)
    probability[cell_item, cell_label] = belief
    return probability


def _rate(yes: np.ndarray, cases: np.ndarray, usual: float, pull: float) -> np.ndarray:
    team = (yes.sum(0) + 2 * usual) / (cases.sum(0) + 2)
    return np.clip((yes + pull * team) / (cases + pull), 1e-6, 1 - 1e-6)


def decide(votes: Votes, most: int | None = None) -> Consensus:
    """At least one label an item and at most `most`, all given by someone who chose the winning category."""
    items = np.arange(len(votes.items))
    category, confidence = np.zeros(len(items), np.int64), np.ones(len(items))
    if len(votes.categories) > 1:
        belief = one_of(votes, votes.category, len(votes.categories))
        category, confidence = belief.argmax(1), belief.max(1)
        votes = votes.where(votes.category == category[votes.item])
    if votes.single_label:
        belief = one_of(votes, votes.choice_labels.argmax(1)[votes.choice], len(votes.labels))
        return Consensus(
            category, np.eye(len(votes.labels), dtype=bool)[belief.argmax(1)], np.minimum(confidence, belief.max(1))
        )
    belief, counts = any_of(votes), votes.label_counts
    unanimous = counts == votes.per_item[:, None]
    merit = np.where(counts > 0, belief + unanimous, -1)
    labels = merit >= 0.5
    if most:
        np.put_along_axis(labels, np.argsort(-merit, 1, kind="stable")[:, most:], False, 1)
    labels[items, merit.argmax(1)] = True
    return Consensus(category, labels, np.minimum(confidence, np.where(labels, belief, 1 - belief).min(1)))


def consensus_rows(votes: Votes) -> list[dict[str, Any]]:
    names = np.array(votes.labels, object)
    return [
        {"item": item, "labels": "|".join(names[chosen])}
        for item, chosen in zip(votes.items, decide(votes).labels, strict=True)
    ]
