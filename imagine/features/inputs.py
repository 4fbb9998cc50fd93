"""Books as the network reads them. Each input has a `mask`; where that is False, all its other fields are zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from imagine.batch import Batch
from imagine.config import Config
from imagine.features.encoders import EncodedBooks
from imagine.features.language import count_words, detect_language
from imagine.features.names import NameTable, author_keys, cover_keys, publisher_keys
from imagine.features.terms import count_terms
from imagine.features.words import TermTable, WordStatistics


@dataclass
class Input(Batch):
    mask: Tensor  # [books]; the other fields are [books, width]

    def where(self, rows: Tensor, other: Self | None = None) -> Self:
        """This input in `rows`, and elsewhere `other`, or nothing."""

        def choose(own: Tensor, theirs: Tensor | None = None) -> Tensor:
            return torch.where(
                rows.view(-1, *[1] * (own.ndim - 1)), own, own.new_zeros(()) if theirs is None else theirs
            )

        return self.map(choose) if other is None else self.map(choose, other)


@dataclass
class CoverInput(Input):
    vector: Tensor


@dataclass
class TextInput(Input):
    vector: Tensor
    log_words: Tensor
    word_mask: Tensor  # [books]: the word statistics know the text's language. Otherwise the fields below are zero
    margins: Tensor  # of the word model, for each label column
    lifts: Tensor  # of a term table, for each label column
    familiarity: Tensor  # the share of the text's terms that the word model knows, less one

    def without_words(self, rows: Tensor) -> TextInput:
        """As if `rows` were in another language."""
        return replace(self.where(~rows), mask=self.mask, vector=self.vector, log_words=self.log_words)


@dataclass
class NameInput(Input):
    """Names that the training books have. An unknown name is a missing input."""

    vector: Tensor  # their mean graph embedding
    shares: Tensor  # of their books, for each label column
    log_books: Tensor

    def joined(self) -> Tensor:
        return torch.cat([self.vector, self.shares, self.log_books], 1)


@dataclass
class Inputs(Batch):
    cover: CoverInput
    cover_text: TextInput
    cover_authors: NameInput
    text: TextInput  # title and blurb
    authors: NameInput
    publisher: NameInput

    @property
    def any_authors(self) -> NameInput:
        """The authors that were given, or else those read from the cover."""
        return self.authors.where(self.authors.mask, self.cover_authors)

    def with_covers(self, rows: Tensor, other: Inputs | None = None) -> Inputs:
        """These covers, and what was read from them, in `rows`. Elsewhere those of `other`, or none."""
        names = ("cover", "cover_text", "cover_authors")
        return replace(self, **{name: getattr(self, name).where(rows, getattr(other, name, None)) for name in names})


@dataclass
class InputBuilder:
    """Adds the statistics that were counted from the training labels to the encoders' outputs."""

    config: Config
    cover_width: int  # 0 for a model that reads no covers
    words: WordStatistics
    names: NameTable

    def __call__(self, encoded: EncodedBooks) -> Inputs:
        books, cover_texts = encoded.books, [features.text for features in encoded.covers]
        cover = CoverInput(torch.zeros(len(books), dtype=torch.bool), torch.zeros(len(books), self.cover_width))
        for row, features in enumerate(encoded.covers):
            if features.vector is not None and self.cover_width:
                cover.mask[row], cover.vector[row] = True, features.vector
        return Inputs(
            cover=cover,
            cover_text=self._text(cover_texts, encoded.cover_text, self.words.cover_letters),
            cover_authors=self._names(list(map(cover_keys, cover_texts))),
            text=self.text([book.text for book in books], encoded.text),
            authors=self._names(list(map(author_keys, books))),
            publisher=self._names(list(map(publisher_keys, books))),
        )

    def text(self, texts: Sequence[str], vectors: Tensor) -> TextInput:
        language = self.config.words.language
        other = torch.tensor([bool(language) and detect_language(text) != language for text in texts], dtype=torch.bool)
        return self._text(texts, vectors, self.words.rare_words).without_words(other)

    def _text(self, texts: Sequence[str], vectors: Tensor, terms: TermTable) -> TextInput:
        constants = self.config.constants
        words = torch.tensor([count_words(text, constants.words_per_unspaced_letter) for text in texts])
        margins, familiarity = self.words.word_model.margins(count_terms(texts))
        mask, log_words = words > 0, words.float().clamp(max=constants.max_words).log1p()[:, None]
        lifts = terms.lifts(texts, constants.term_prior_books)
        return TextInput(mask, vectors, log_words, mask, margins, lifts, familiarity).where(mask)

    def _names(self, keys: Sequence[Sequence[int]]) -> NameInput:
        vector, counts, books = self.names.look_up(keys)
        return NameInput(
            books[:, 0] > 0, vector, counts / (books + self.config.constants.name_prior_books), books.log1p()
        )
