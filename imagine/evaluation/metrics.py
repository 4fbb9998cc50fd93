"""The paper's metrics (IV-B), in percent. A label is a node of the tree, so a wrong category costs every genre."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from imagine.inference.batch_output import BatchOutput
from imagine.inference.prediction import subject_nodes
from imagine.model.branches import BRANCHES
from imagine.taxonomies.taxonomy import Labels, Taxonomy

MIN_SUPPORT = 10  # true books that a label needs to count in the headline macro-F1
CALIBRATION_FLOOR = 0.1
MIN_SCORES = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_RESAMPLES = 2000


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """`top / bottom`, and 0 where nothing is there to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=np.asarray(bottom) != 0)


def percent(share: Any) -> float:
    return round(100 * float(share), 2)


def headline_nodes(taxonomy: Taxonomy) -> slice:
    """The nodes that `micro_f1` and `macro_f1` count: the genres, or in a taxonomy without categories every node."""
    return taxonomy.tree.genres if taxonomy.has_categories else taxonomy.tree.below_categories


def label_matrices(output: BatchOutput, labels: Labels, nodes: slice | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted labels among `nodes`, by default the headline ones. An unlabelled level counts for nothing."""
    nodes = nodes or headline_nodes(output.taxonomy)
    return labels.true[:, nodes], (output.predicted & labels.known)[:, nodes]


def f1(true: np.ndarray, predicted: np.ndarray, axis: int | None = None) -> np.ndarray:
    return ratio(2 * (true & predicted).sum(axis), true.sum(axis) + predicted.sum(axis))


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The mean recall of the classes, yes and no, that occur."""
    yes, no = true.sum(axis), (~true).sum(axis)
    recalls = ratio((true & predicted).sum(axis), yes) + ratio((~true & ~predicted).sum(axis), no)
    return ratio(recalls, np.sign(yes) + np.sign(no))


def bootstrapped_f1(true: np.ndarray, *answers: np.ndarray) -> np.ndarray:
    """`[answers, resamples]`: the micro-F1 of each on the same draws of books."""
    counts = np.stack([part for own in answers for part in (2 * (true & own).sum(1), true.sum(1) + own.sum(1))], 1)
    kinds, times = np.unique(counts, axis=0, return_counts=True)  # books with the same counts are interchangeable
    sums = np.random.default_rng(0).multinomial(len(true), times / len(true), _RESAMPLES) @ kinds
    return ratio(sums[:, ::2], sums[:, 1::2]).T


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    return [percent(bound) for bound in np.percentile(resampled, [2.5, 97.5])]


def multilabel(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """F1 and balanced accuracy, averaged four ways, and the Hamming loss. Macro is over the labels that occur."""
    support, figures = true.sum(0), dict[str, float]()
    for name, measure in (("f1", f1), ("balanced_accuracy", balanced_accuracy)):
        each = measure(true, predicted, 0)
        figures |= {
            f"micro_{name}": percent(measure(true, predicted)),
            f"macro_{name}": percent(each[support > 0].mean()),
            f"weighted_{name}": percent(np.average(each, weights=support)),
            f"samples_{name}": percent(measure(true, predicted, 1).mean()),
        }
    return figures | {"hamming_loss": round(float((true != predicted).mean()), 4)}


def book_f1(output: BatchOutput, labels: Labels) -> np.ndarray:
    """`[books, 3]`: each branch's F1 on each book."""
    nodes = headline_nodes(output.taxonomy)
    return f1(labels.true[:, None, nodes], (output.chosen & labels.known[:, None])[..., nodes], 2)


def score_tenths(output: BatchOutput, labels: Labels) -> np.ndarray:
    """`[books, nodes]`: the tenth, 0 to 9, that each genre's and sub-genre's score is in, or -1 for one that is not counted."""
    counted = (output.path_scores > CALIBRATION_FLOOR) & labels.known & (output.tree.level > 0)
    return np.where(counted & ~output.inputs.failed[:, None], np.minimum((output.path_scores * 10).astype(int), 9), -1)


def reliability(output: BatchOutput, labels: Labels) -> pd.DataFrame:
    """For each tenth of the scores over the floor: how many, their mean, and how often the label was true."""
    counted = (tenths := score_tenths(output, labels)) >= 0
    cells = pd.DataFrame({"score": output.path_scores[counted].astype(float), "true": labels.true[counted]})
    by_tenth = cells.groupby(tenths[counted])
    return by_tenth.agg(scores=("score", "size"), mean_score=("score", "mean"), held=("true", "mean")).round(4)


def coverage(output: BatchOutput, labels: Labels, min_score: float) -> dict[str, Any]:
    """With this minimum score: how many subjects are right, and how many books get a subject, and a sub-genre."""
    subjects = subject_nodes(output, min_score)
    judged = subjects & labels.known
    return {
        "min_score": min_score,
        "precision": percent(labels.true[judged].mean()) if judged.any() else None,
        "with_subject": percent(subjects.any(1).mean()),
        "with_subgenre": percent(subjects[:, output.tree.level > 1].any(1).mean()),
    }


def f1_figures(true: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    supported, hits = true.sum(0) >= MIN_SUPPORT, (true & predicted).sum()
    return {
        "micro_f1": percent(f1(true, predicted)),
        "macro_f1": percent(f1(true, predicted, 0)[supported].mean()) if supported.any() else None,
        "precision": percent(ratio(hits, predicted.sum())),
        "recall": percent(ratio(hits, true.sum())),
        "interval": interval(bootstrapped_f1(true, predicted)[0]),
    }


def headline(output: BatchOutput, labels: Labels) -> dict[str, Any]:
    """`subgenres` is there if the books are labelled below their genres."""
    right = (output.category == labels.category) & ~output.inputs.failed
    figures = {"books": len(output), "level1": percent(right.mean()), **f1_figures(*label_matrices(output, labels))}
    true, predicted = label_matrices(output, labels, slice(output.tree.genres.stop, None))
    return figures | ({"subgenres": f1_figures(true, predicted)} if true.any() else {})


def f1_by_routing(output: BatchOutput, labels: Labels) -> dict[str, float]:
    """Micro-F1 with the gate, with each branch fixed, and with each book's best branch in hindsight."""
    best = replace(output, route=np.where(output.allowed, book_f1(output, labels), -1).argmax(1))
    routings = {"gate": output, **{name: output.forced(name) for name in BRANCHES}, "hindsight": best}
    return {name: percent(f1(*label_matrices(routed, labels))) for name, routed in routings.items()}


def f1_by_cost(output: BatchOutput, labels: Labels) -> list[dict[str, Any]]:
    """For books with a cover and a text: micro-F1 as covers are read for more of them, the most doubtful texts first."""
    nodes, skipped = headline_nodes(output.taxonomy), output.inputs.cover_skipped
    rank, answers = (
        output.inputs.text_confidence.argsort(kind="stable").argsort(),
        output.by_reading & labels.known[:, None],
    )
    if not answers.any():
        return []
    counts = {*np.linspace(0, len(output), 11).round().astype(int).tolist(), used := int((~skipped).sum())}
    return [
        {
            "covers_read": percent(count / len(output)),
            "micro_f1": percent(f1(labels.true[:, nodes], answers[np.arange(len(rank)), 1 * (rank < count), nodes])),
            "default": count == used,
        }
        for count in sorted(counts)
    ]


def single_label(output: BatchOutput, labels: Labels) -> dict[str, float]:
    from sklearn.metrics import matthews_corrcoef

    genres = output.tree.genres
    true, order = labels.true[:, genres].argmax(1), np.argsort(-output.path_scores[:, genres], 1)
    tops = {f"top{k}": percent((order[:, :k] == true[:, None]).any(1).mean()) for k in (1, 3)}
    return tops | {"mcc": percent(matthews_corrcoef(true, order[:, 0]))}


def summary(output: BatchOutput, labels: Labels) -> dict[str, Any]:
    """Every figure that `imagine evaluate` reports."""
    taxonomy, inputs, bins = output.taxonomy, output.inputs, reliability(output, labels)
    (true, predicted), owner = label_matrices(output, labels), output.tree.category[headline_nodes(taxonomy)]
    level1_f1 = f1(*label_matrices(output, labels, output.tree.categories), axis=0)
    both, known = inputs.has_cover & inputs.has_text, inputs.known_author
    subsets = {"cover_and_text": both, "known_author": known, "unknown_author": ~known}
    by_category = {
        category: multilabel(true[rows][:, owner == index], predicted[rows][:, owner == index])
        for index, category in enumerate(taxonomy.category_ids)
        if category and (rows := labels.category == index).any()
    }
    return {
        **headline(output, labels),
        **(single_label(output, labels) if taxonomy.max_genres == 1 else {}),
        "level1_f1": dict(zip(taxonomy.category_ids, map(percent, level1_f1), strict=True)),
        "calibration_error": round(
            float(ratio(bins.scores @ (bins.mean_score - bins.held).abs(), bins.scores.sum())), 4
        ),
        "level2": {"all": multilabel(true, predicted), **by_category},
        "coverage": [coverage(output, labels, min_score) for min_score in MIN_SCORES],
        "subsets": {name: headline(output[rows], labels[rows]) for name, rows in subsets.items() if rows.any()},
        "routes": dict(zip(BRANCHES, np.bincount(output.route, minlength=3).tolist(), strict=True)),
        "gate": f1_by_routing(output[both], labels[both]) if both.any() else {},
        "cost": f1_by_cost(output[both], labels[both]),
    }
