"""Two models on the same books, with a paired bootstrap interval for the difference."""

from typing import Any

from imagine.evaluation.metrics import bootstrapped_f1, f1, headline_nodes, interval, label_matrices, percent
from imagine.inference.batch_output import BatchOutput
from imagine.taxonomies.taxonomy import Labels


def compare(labels: Labels, first: BatchOutput, second: BatchOutput, all_levels: bool = False) -> dict[str, Any]:
    """Both outputs are in the taxonomy of `labels`. The gain is the second's micro-F1 less the first's, in points.

    It counts the headline nodes, or with `all_levels` the sub-genres too.
    """
    tree = first.tree
    counted = tree.below_categories if all_levels else headline_nodes(first.taxonomy)
    (true, before), (_, after) = label_matrices(first, labels, counted), label_matrices(second, labels, counted)
    resampled = bootstrapped_f1(true, before, after)
    return {
        "books": len(true),
        "first": percent(f1(true, before)),
        "second": percent(f1(true, after)),
        "gain": percent(f1(true, after) - f1(true, before)),
        "interval": interval(resampled[1] - resampled[0]),
        "per_genre": [
            {
                "category": node.ids[0],
                "genre": tree.column_names[node.column],
                "books": books,
                "first": percent(a),
                "second": percent(b),
            }
            for node, books, a, b in zip(
                tree.nodes[counted], true.sum(0).tolist(), f1(true, before, 0), f1(true, after, 0), strict=True
            )
            if books
        ],
    }
