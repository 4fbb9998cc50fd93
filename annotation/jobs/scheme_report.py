"""For the Models page of a project with its own scheme: the learning curve, and what is known of each node."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotation.jobs.snapshot import Snapshot
from annotation.projects.node_mappings import SEPARATOR
from imagine.books.book import Book, work_fraction
from imagine.evaluation.metrics import f1, label_matrices, percent
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.own_scheme.mapping import shown_labels
from imagine.own_scheme.model import OwnSchemeModel
from imagine.own_scheme.training import train_on_books
from imagine.taxonomies.taxonomy import Labels

_SHARES = (1 / 8, 1 / 4, 1 / 2)


def learning_curve(trained: OwnSchemeModel, books: Sequence[Book], held_out: Sequence[Book]) -> list[dict[str, float]]:
    """Micro-F1 on the held-out books, with none of the `books` that the model was trained on, with some, and with all."""
    books, labels = sorted(books, key=lambda book: work_fraction(book, "curve")), Labels.of(held_out, trained.taxonomy)
    models = {count: train_on_books(trained, books[:count]) for share in _SHARES if (count := int(share * len(books)))}
    return [
        {"books": count, "micro_f1": percent(f1(*label_matrices(model.score(held_out, FeatureCache()), labels)))}
        for count, model in ({0: trained.with_learned(None)} | models | {len(books): trained}).items()
    ]


def node_report(model: OwnSchemeModel, snapshot: Snapshot, output: BatchOutput) -> list[dict[str, Any]]:
    """Each node's labelled books, the unlabelled ones that the model puts there, and the shipped labels that stand for it."""
    labelled, nodes = np.array([bool(book.genres) for book in snapshot.books], bool), model.taxonomy.tree.nodes
    taught = [entry.book for entry in snapshot.entries if entry.book.genres and not entry.held_out]
    examples, expected = Labels.of(taught, model.taxonomy).true.sum(0), output.predicted[~labelled].sum(0)
    described, shipped = model.zero_shot.descriptions, model.base.taxonomy.tree.nodes
    return [
        {
            "node": SEPARATOR.join(nodes[node].ids),
            "examples": int(examples[node]),
            "expected": int(expected[node]),
            "labels": [SEPARATOR.join(shipped[label].ids) for label in labels],
        }
        for node, labels in zip(described.nodes.tolist(), shown_labels(described.similar_labels), strict=True)
    ]
