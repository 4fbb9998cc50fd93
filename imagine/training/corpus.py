"""The training books: cutting them to size, and which of them each stage may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from imagine.books.book import Book, work_fraction, work_key
from imagine.config import DataConfig
from imagine.errors import InputError
from imagine.model.targets import Targets
from imagine.taxonomies.taxonomy import Taxonomy

MIN_BOOKS = 10


@dataclass(frozen=True)
class Split:
    """In a partly labelled book a listed label is true, but a missing one may be true too.

    Generated rows are left out of validation, and out of training where their source is a validation book.
    """

    taxonomy: Taxonomy
    books: Sequence[Book]
    valid: Sequence[Book]
    partial: Sequence[Book] = ()
    partial_valid: Sequence[Book] = ()

    def __post_init__(self) -> None:
        for name in ("valid", "partial_valid"):
            object.__setattr__(self, name, [book for book in getattr(self, name) if not book.is_generated])
        validated = {work_key(book) for book in (*self.valid, *self.partial_valid)}
        for name in ("books", "partial"):
            kept = [book for book in getattr(self, name) if not (book.is_generated and work_key(book) in validated)]
            object.__setattr__(self, name, kept)

    def without_generated_for_gate(self, share: float) -> Split:
        """Without the generated rows of the works that `held_out_for_gate` may hold out."""
        books, partial = (
            [book for book in part if not (book.is_generated and work_fraction(book, "gate") < share)]
            for part in (self.books, self.partial)
        )
        return replace(self, books=books, partial=partial)

    def limited(self, config: DataConfig) -> Split:
        """Within the config's limits."""
        most, partial = config.most_books, self.partial if config.partial else ()
        books, partial = _first(self.books, most), _first(partial, most)
        if len(books + partial) < MIN_BOOKS or not self.valid:
            raise InputError(
                f"Training needs at least {MIN_BOOKS} labelled books, and a validation table with at least one."
            )
        covered = set(map(id, _first(books + partial, config.most_covers)))
        books, partial = (
            [b if id(b) in covered else replace(b, cover=None) for b in part] for part in (books, partial)
        )
        partial_valid = _first(self.partial_valid, most // 4) if config.partial else ()
        return Split(self.taxonomy, books, _first(self.valid, most // 4), partial, partial_valid)

    def training_set(self) -> tuple[list[Book], Targets]:
        return self._labelled(self.books, self.partial)

    def validation_set(self) -> tuple[list[Book], Targets]:
        return self._labelled(self.valid, self.partial_valid)

    def _labelled(self, whole: Sequence[Book], partial: Sequence[Book]) -> tuple[list[Book], Targets]:
        books = [*whole, *partial]
        return books, Targets.of(books, self.taxonomy, range(len(whole), len(books)))


def _first(books: Sequence[Book], most: int) -> list[Book]:
    """At most so many, in their order. Books with a cover and a blurb are preferred, and a fixed hash breaks ties."""

    def rank(row: int) -> tuple[bool, bool, float]:
        return not books[row].cover, not books[row].blurb, work_fraction(books[row], "cut")

    return [books[row] for row in sorted(sorted(range(len(books)), key=rank)[: most or None])]


def held_out_for_gate(books: Sequence[Book], targets: Targets, share: float) -> Tensor:
    """Complete books that neither the encoder nor the branches train on, so that the gate sees their real accuracy."""
    chosen = [bool(book.cover and book.blurb) and work_fraction(book, "gate") < share for book in books]
    return torch.tensor(chosen) & ~targets.partial


def folds_of(books: Sequence[Book], folds: int) -> Tensor:
    return torch.tensor([int(work_fraction(book, "fold") * folds) for book in books])
