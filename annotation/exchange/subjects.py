"""A book's final labels as subjects with codes, in the shape that a prediction has them."""

from functools import lru_cache
from typing import Any

import numpy as np

from annotation.projects.labels import StoredLabels, nodes_of
from imagine.taxonomies.codes import code_table
from imagine.taxonomies.taxonomy import Taxonomy


class Subjects:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self._tree, self._codes = taxonomy.tree, code_table(taxonomy)
        self.schemes = self._codes.schemes
        self.of = lru_cache(maxsize=10_000)(self._of)

    def _of(self, labels: StoredLabels, audience: str) -> list[dict[str, Any]]:
        """The `path` and `codes` of each node that has no chosen child.

        People's labels have no order, so the deepest comes first, and a node that only names an audience last.
        """
        tree, nodes = self._tree, nodes_of(self._tree, labels)
        chosen = np.zeros(len(tree))
        chosen[nodes] = 1
        leaves = sorted(set(nodes) - set(tree.parent[nodes].tolist()), key=self._order)
        codes = self._codes.assign(leaves, audience or self._codes.audience_of(chosen))
        return [{"path": tree.nodes[node].path, "codes": own} for node, own in zip(leaves, codes, strict=True)]

    def _order(self, node: int) -> tuple[bool, int, int]:
        return bool(self._codes.audiences[node]), -self._tree.nodes[node].level, node
