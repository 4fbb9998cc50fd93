"""The paper's metrics (IV-B), in percent. A label is a (category, genre) pair, so a wrong category costs every genre."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imagine.books.book import Book
from imagine.inference.batch_output import BatchOutput
from imagine.model.branches import BRANCHES
from imagine.taxonomies.taxonomy import Taxonomy

MIN_SUPPORT = 10  # true books that a label needs to count in the headline macro-F1
CALIBRATION_FLOOR = 0.1


@dataclass(frozen=True)
class Truth:
    category: np.ndarray
    genres: np.ndarray  # [books, genres]

    @classmethod
    def of(cls, books: Sequence[Book], taxonomy: Taxonomy) -> "Truth":
        category, genres = np.zeros(len(books), int), np.zeros((len(books), len(taxonomy.genres)), bool)
        for row, book in enumerate(books):
            category[row], columns = taxonomy.locate(book.category, book.genres)
            genres[row, columns] = True
        return cls(category, genres)

    def take(self, rows: np.ndarray | list[int]) -> "Truth":
        return Truth(self.category[rows], self.genres[rows])


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """`top / bottom`, and 0 where nothing is there to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=np.asarray(bottom) != 0)


def percent(share: Any) -> float:
    return round(100 * float(share), 2)


def pairs(category: np.ndarray, genres: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
    """`[books, labels]`, over the (category, genre) pairs that the taxonomy has."""
    grid = np.eye(len(taxonomy.categories), dtype=bool)[category][:, :, None] * genres[:, None]
    return grid[:, np.array(taxonomy.allowed)]


def label_names(taxonomy: Taxonomy) -> list[tuple[str, str]]:
    return [(category, genre.name) for category in taxonomy.category_ids for genre in taxonomy.genres_of(category)]


def label_matrices(outputs: BatchOutput, truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted labels. A book with nothing to read has no predicted one."""
    said = outputs.routed(outputs.chosen) & ~outputs.empty[:, None]
    return pairs(truth.category, truth.genres, outputs.taxonomy), pairs(outputs.category, said, outputs.taxonomy)


def f1(true: np.ndarray, said: np.ndarray, axis: int | None = None) -> np.ndarray:
    return ratio(2 * (true & said).sum(axis), true.sum(axis) + said.sum(axis))


def balanced_accuracy(true: np.ndarray, said: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The mean recall of the classes, yes and no, that occur."""
    yes, no = true.sum(axis), (~true).sum(axis)
    recalls = ratio((true & said).sum(axis), yes) + ratio((~true & ~said).sum(axis), no)
    return ratio(recalls, np.sign(yes) + np.sign(no))


def multilabel(true: np.ndarray, said: np.ndarray) -> dict[str, float]:
    """F1 and balanced accuracy, averaged four ways, and the Hamming loss. Macro is over the labels that occur."""
    support, figures = true.sum(0), dict[str, float]()
    for name, measure in (("f1", f1), ("balanced_accuracy", balanced_accuracy)):
        each = measure(true, said, 0)
        figures |= {
            f"micro_{name}": percent(measure(true, said)),
            f"macro_{name}": percent(each[support > 0].mean()),
            f"weighted_{name}": percent(np.average(each, weights=support)),
            f"samples_{name}": percent(measure(true, said, 1).mean()),
        }
    return figures | {"hamming_loss": round(float((true != said).mean()), 4)}


def book_f1(outputs: BatchOutput, truth: Truth) -> np.ndarray:
    """`[books, 3]`: each branch's F1 on each book."""
    return f1(truth.genres[:, None], outputs.chosen, 2) * (outputs.category == truth.category)[:, None]


def reliability(outputs: BatchOutput, truth: Truth) -> list[dict[str, float]]:
    """For each tenth of the scores over the floor: how many, their mean, and how often the genre held."""
    scores = outputs.routed(outputs.scores)
    held = truth.genres & (outputs.category == truth.category)[:, None]
    counted = scores > CALIBRATION_FLOOR
    scores, held = scores[counted], held[counted]
    tenth = np.minimum((scores * 10).astype(int), 9)
    return [
        {
            "scores": int((tenth == k).sum()),
            "mean_score": round(float(scores[tenth == k].mean()), 4),
            "held": round(float(held[tenth == k].mean()), 4),
        }
        for k in np.unique(tenth)
    ]


def headline(outputs: BatchOutput, truth: Truth) -> dict[str, Any]:
    true, said = label_matrices(outputs, truth)
    supported = true.sum(0) >= MIN_SUPPORT
    return {
        "books": len(outputs),
        "level1": percent(((outputs.category == truth.category) & ~outputs.empty).mean()),
        "micro_f1": percent(f1(true, said)),
        "macro_f1": percent(f1(true, said, 0)[supported].mean()) if supported.any() else None,
    }


def gate_worth(outputs: BatchOutput, truth: Truth) -> dict[str, float]:
    """Micro-F1 with the gate, with each branch fixed, and with each book's best branch in hindsight."""
    best = np.where(outputs.allowed, book_f1(outputs, truth), -1).argmax(1)
    routings = (
        {"gate": outputs}
        | {name: outputs.forced(name) for name in BRANCHES}
        | {"hindsight": replace(outputs, route=best)}
    )
    return {name: percent(f1(*label_matrices(routed, truth))) for name, routed in routings.items()}


def single_label(outputs: BatchOutput, truth: Truth) -> dict[str, float]:
    from sklearn.metrics import matthews_corrcoef

    true = pairs(truth.category, truth.genres, outputs.taxonomy).argmax(1)
    order = np.argsort(-pairs(outputs.category, outputs.routed(outputs.scores), outputs.taxonomy), 1)
    tops = {f"top{k}": percent((order[:, :k] == true[:, None]).any(1).mean()) for k in (1, 3)}
    return tops | {"mcc": percent(matthews_corrcoef(true, order[:, 0]))}


def summary(outputs: BatchOutput, truth: Truth) -> dict[str, Any]:
    """Every figure that `imagine evaluate` reports."""
    taxonomy, (true, said) = outputs.taxonomy, label_matrices(outputs, truth)
    one_hot, bins = np.eye(len(taxonomy.categories), dtype=bool), reliability(outputs, truth)
    owner = np.array([taxonomy.category_ids.index(category) for category, _ in label_names(taxonomy)])
    both, known = outputs.has_cover & outputs.has_text, outputs.known[:, 0]
    subsets = {"cover_and_text": both, "known_author": known, "unknown_author": ~known}
    return (
        headline(outputs, truth)
        | (single_label(outputs, truth) if taxonomy.max_genres == 1 else {})
        | {
            "level1_f1": dict(
                zip(
                    taxonomy.category_ids,
                    map(percent, f1(one_hot[truth.category], one_hot[outputs.category], 0)),
                    strict=True,
                )
            ),
            "calibration_error": round(
                float(
                    ratio(
                        sum(b["scores"] * abs(b["mean_score"] - b["held"]) for b in bins),
                        sum(b["scores"] for b in bins),
                    )
                ),
                4,
            ),
            "level2": {"all": multilabel(true, said)}
            | {
                category: multilabel(true[rows][:, owner == index], said[rows][:, owner == index])
                for index, category in enumerate(taxonomy.category_ids)
                if category and (rows := truth.category == index).any()
            },
            "subsets": {
                name: headline(outputs.take(rows), truth.take(rows)) for name, rows in subsets.items() if rows.any()
            },
            "routes": dict(zip(BRANCHES, np.bincount(outputs.route, minlength=3).tolist(), strict=True)),
            "gate": gate_worth(outputs.take(both), truth.take(both)) if both.any() else {},
        }
    )
