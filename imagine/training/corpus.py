"""The training books, and which of them each stage may learn from."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from imagine.books.book import Book, work_fraction
from imagine.model.labels import Labels
from imagine.training.junk import junk_text

_JUNK_SHARE = 0.05
_TITLE_WEIGHT = 0.3


def gate_slice(books: Sequence[Book], labels: Labels, share: float) -> Tensor:
    """Books kept out of fine-tuning and the first phase, so that the gate learns from honest branch results."""
    chosen = [bool(book.cover and book.blurb) and work_fraction(book, "gate") < share for book in books]
    return torch.tensor(chosen) & ~labels.partial


def fewer(books: Sequence[Book], most: int) -> list[Book]:
    """At most so many, in their order: those with a cover and a blurb first, and else by a draw that never moves."""
    ranked = sorted(range(len(books)), key=lambda row: _rank(books[row]))
    return [books[row] for row in sorted(ranked[: most or None])]


def with_fewer_covers(books: Sequence[Book], most: int) -> list[Book]:
    kept = set(map(id, fewer(books, most)))
    return [book if id(book) in kept else replace(book, cover=None) for book in books]


def _rank(book: Book) -> tuple[bool, bool, float]:
    return not book.cover, not book.blurb, work_fraction(book, "cut")


@dataclass
class TuningTexts:
    texts: list[str]
    rows: list[int]  # the book of each text
    weight: Tensor
    junk: Tensor


def title_of(book: Book) -> str:
    return replace(book, blurb="").text


def tuning_texts(books: Sequence[Book], held_out: Tensor, seed: int) -> TuningTexts:
    """Each book's text, its bare title (so that a missing blurb says nothing of the genre), and some junk."""
    entries: list[tuple[str, int, float]] = []
    for row, book in enumerate(books):
        if book.text and not held_out[row]:
            if book.blurb:
                entries.append((book.text, row, 1.0))
            if title := title_of(book):
                entries.append((title, row, _TITLE_WEIGHT if book.blurb else 2 * _TITLE_WEIGHT))
    real, rng = len(entries), random.Random(seed)
    entries += [(junk_text(rng), 0, 1.0) for _ in range(max(round(_JUNK_SHARE * real), 8))]
    texts, rows, weights = zip(*entries, strict=True)
    return TuningTexts(list(texts), list(rows), torch.tensor(weights), torch.arange(len(entries)) >= real)
