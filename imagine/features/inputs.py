"""Books as the network reads them: one block of numbers for each input, all zeros where it is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.features.encoders import CoverFeatures, Encoders
from imagine.features.names import NameTable, author_keys, cover_keys, publisher_keys
from imagine.features.words import Lexicon

COVER_BLOCKS = ("cover", "cover_text", "cover_authors")


class Inputs(NamedTuple):
    """A block's last column is above zero exactly when that input is there."""

    cover: Tensor  # vector, 1
    cover_text: Tensor  # vector, see `Lexicon.describe`, log of its words
    cover_authors: Tensor  # see `NameTable.describe`
    text: Tensor  # as `cover_text`
    authors: Tensor
    publisher: Tensor

    def take(self, rows: Tensor | list[int] | slice) -> "Inputs":
        return Inputs(*(block[rows] for block in self))

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(*(block.to(device) for block in self))

    @staticmethod
    def join(parts: Sequence["Inputs"]) -> "Inputs":
        return Inputs(*(torch.cat(blocks) for blocks in zip(*parts, strict=True)))


def present(block: Tensor) -> Tensor:
    return block[:, -1] > 0


@dataclass
class Encoded:
    """What the encoders make of some books, before anything that was counted from labels is added."""

    books: Sequence[Book]
    covers: Sequence[CoverFeatures]
    text: Tensor
    cover_text: Tensor

    @classmethod
    def of(cls, books: Sequence[Book], encoders: Encoders, cache: FeatureCache | None = None) -> "Encoded":
        """Without a cache, someone is waiting: each text then starts in the lanes as soon as it is known."""
        pictures, started = [book.cover for book in books], []

        def start(texts: list[str]) -> None:
            if not cache:
                started.append((texts, encoders.text.start(texts, beside=2 * sum(map(bool, pictures)))))

        start(texts := [book.text for book in books])
        covers = encoders.covers(pictures, cache, start)
        known = {text: vector for some, finish in started for text, vector in zip(some, finish(), strict=True)}
        vectors = encoders.text_vectors(texts + [cover.text for cover in covers], cache, known)
        return cls(books, covers, vectors[: len(books)], vectors[len(books) :])

    def take(self, rows: list[int]) -> "Encoded":
        return Encoded(
            [self.books[row] for row in rows],
            [self.covers[row] for row in rows],
            self.text[rows],
            self.cover_text[rows],
        )

    def inputs(self, cover_width: int, lexicon: Lexicon, names: NameTable) -> Inputs:
        cover = torch.zeros(len(self.books), cover_width + 1)
        for row, features in enumerate(self.covers):
            if features.vector is not None and cover_width:
                cover[row, :-1], cover[row, -1] = features.vector, 1
        cover_texts = [features.text for features in self.covers]
        return Inputs(
            cover,
            text_block(cover_texts, self.cover_text, lexicon, on_cover=True),
            names.describe([cover_keys(text) for text in cover_texts]),
            text_block([book.text for book in self.books], self.text, lexicon),
            names.describe([author_keys(book) for book in self.books]),
            names.describe([publisher_keys(book) for book in self.books]),
        )


def text_block(texts: Sequence[str], vectors: Tensor, lexicon: Lexicon, on_cover: bool = False) -> Tensor:
    length = torch.tensor([len(text.split()) for text in texts]).clamp(max=300).log1p()[:, None]
    return torch.cat([vectors, lexicon.describe(texts, on_cover), length], 1) * (length > 0)
