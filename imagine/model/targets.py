"""Books' labels as the tensors that training reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from imagine.batch import Batch
from imagine.books.book import Book
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from imagine.taxonomies.tree import LabelTree


@dataclass
class Targets(Batch):
    """The network scores each node given its parent, so a node is `observed` only where its parent is true."""

    nodes: Tensor  # [books, nodes] 0 or 1
    observed: Tensor  # [books, nodes]
    partial: Tensor  # [books] whether a node that is not listed may be true too

    @classmethod
    def of(cls, books: Sequence[Book], taxonomy: Taxonomy, partial_rows: Collection[int] = ()) -> Targets:
        labels, partial = Labels.of(books, taxonomy), torch.zeros(len(books), dtype=torch.bool)
        partial[list(partial_rows)] = True
        observed = labels.known & (labels.true[:, taxonomy.tree.parent] | (taxonomy.tree.level == 0))
        return cls(torch.from_numpy(labels.true).float(), torch.from_numpy(observed), partial)

    @property
    def category(self) -> Tensor:
        return self.nodes.argmax(1)  # the categories come first

    def weights(self, partial_weight: float) -> Tensor:
        """How much each cell of `nodes` counts in a loss."""
        return self.observed * torch.where(self.partial[:, None] & (self.nodes == 0), partial_weight, 1.0)

    def by_column(self, tree: LabelTree) -> Targets:
        """For the label statistics, which have one column for a genre and count it in every category."""
        nodes, observed = (tree.by_column(values.numpy()) for values in (self.nodes, self.observed))
        return Targets(torch.from_numpy(nodes), torch.from_numpy(observed | (tree.column_level <= 1)), self.partial)

    def imputed(self, usual: Tensor | None = None) -> Tensor:
        """`nodes`, with each unobserved cell set to its column's `usual` value: by default the mean of the observed cells."""
        usual = self.nodes.sum(0) / self.observed.sum(0).clamp(min=1) if usual is None else usual
        return torch.where(self.observed, self.nodes, usual)

    def reindexed(self, positions: Tensor) -> Targets:
        """For another tree, whose nodes have these `positions` here. One at -1 is unobserved."""
        found = positions >= 0
        return Targets(self.nodes[:, positions] * found, self.observed[:, positions] & found, self.partial)
