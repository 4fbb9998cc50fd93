"""Labels as tensors, and the layer that scores every genre of every category."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from imagine.books.book import Book
from imagine.taxonomies.taxonomy import Taxonomy


class Labels(NamedTuple):
    category: Tensor  # [books] positions
    genres: Tensor  # [books, genres] 0 or 1
    partial: Tensor  # [books] whether a genre that is not listed may hold too

    @classmethod
    def of(cls, books: Sequence[Book], taxonomy: Taxonomy, partial: Collection[int] = ()) -> "Labels":
        located = [taxonomy.locate(book.category, book.genres) for book in books]
        genres = torch.zeros(len(books), len(taxonomy.genres))
        rows = [row for row, (_, columns) in enumerate(located) for _ in columns]
        genres[rows, [column for _, columns in located for column in columns]] = 1
        flags = torch.zeros(len(books), dtype=torch.bool)
        flags[list(partial)] = True
        return cls(torch.tensor([category for category, _ in located], dtype=torch.long), genres, flags)

    def take(self, rows: Tensor | list[int]) -> "Labels":
        return Labels(*(part[rows] for part in self))

    def columns(self, categories: int) -> Tensor:
        """A 0 or 1 for each category, then for each genre."""
        return torch.cat([nn.functional.one_hot(self.category, categories).float(), self.genres], 1)

    def column_weights(self, categories: int, partial_weight: float) -> Tensor:
        """How much each cell of `columns` counts."""
        return torch.where(self.partial[:, None] & (self.columns(categories) == 0), partial_weight, 1.0)

    def to(self, device: torch.device) -> "Labels":
        return Labels(*(part.to(device) for part in self))


def given(logits: Tensor, category: Tensor) -> Tensor:
    """Of `[books, categories, ...]`, each book's row for one category."""
    return logits[torch.arange(len(category)), category]


class GenreHeads(nn.Module):
    """One head a category, each a correction to a shared one, so that a genre thin in fiction borrows from non-fiction."""

    def __init__(self, width: int, categories: int, genres: int) -> None:
        super().__init__()
        self.shape = (categories, genres)
        self.shared = nn.Linear(width, genres, bias=False)
        self.own = nn.Linear(width, categories * genres)
        nn.init.zeros_(self.own.weight)
        nn.init.constant_(self.own.bias, -2.5)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.shared(hidden)[:, None] + self.own(hidden).unflatten(1, self.shape)
