"""The last layer of a branch, which only retraining changes."""

import torch
from torch import Tensor, nn

from imagine.taxonomies.tree import LabelTree


class LabelAdapter(nn.Module):
    """Maps the logits of the taxonomy that the network was first trained on to those of a team's later one.

    A node keeps its logit, or starts from `new_logit` if it was added. A linear correction, from the same
    category's genre scores and the branch's hidden layer, then learns the team's own use of a label.
    Every tensor here leaves the categories out.
    """

    is_new: Tensor

    def __init__(self, hidden: int, trained: LabelTree, tree: LabelTree, new_logit: float) -> None:
        super().__init__()
        skipped, nodes = tree.category_count, tree.below_categories
        source = tree.positions_in(trained)[nodes]
        self.register_buffer("is_new", torch.from_numpy(source < 0), persistent=False)
        self.source, self.new_logit, self.categories = source - skipped * (source >= 0), new_logit, skipped
        self.cells = tree.category[nodes], tree.column[nodes] - skipped
        self.genre_cells = trained.category[trained.genres], trained.column[trained.genres] - skipped
        self.from_scores = nn.Parameter(torch.zeros(tree.column_count - skipped, (trained.column_level == 1).sum()))
        self.from_hidden = nn.Parameter(torch.zeros(tree.column_count - skipped, hidden))
        self.bias = nn.Parameter(torch.zeros(len(source)))

    def forward(self, logits: Tensor, hidden: Tensor) -> Tensor:
        scores = logits.new_zeros(len(logits), self.categories, self.from_scores.shape[1])
        scores[:, *self.genre_cells] = logits[:, : len(self.genre_cells[0])].sigmoid()
        correction = scores @ self.from_scores.T + (hidden @ self.from_hidden.T)[:, None]
        return torch.where(self.is_new, self.new_logit, logits[:, self.source]) + correction[:, *self.cells] + self.bias
