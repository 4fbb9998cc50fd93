"""Encoded books -> pools. A training book's word and name features come from the folds that it is not in."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from imagine.books.book import Book, work_fraction
from imagine.features.cache import FeatureCache
from imagine.features.encoders import Encoders
from imagine.features.inputs import Encoded, text_block
from imagine.features.names import NameTable
from imagine.features.words import Lexicon
from imagine.model.labels import Labels
from imagine.training.augmentation import Pool
from imagine.training.corpus import title_of


def folds_of(books: Sequence[Book], folds: int) -> Tensor:
    return torch.tensor([int(work_fraction(book, "fold") * folds) for book in books])


@dataclass
class Material:
    """Labelled books with all that the encoders make of them."""

    encoded: Encoded
    titles: Tensor
    labels: Labels
    challenged: Tensor

    @classmethod
    def of(
        cls,
        books: Sequence[Book],
        labels: Labels,
        encoders: Encoders,
        cache: FeatureCache,
        tuned: dict[str, Tensor] | None = None,
    ) -> "Material":
        """`tuned` has the vectors of texts that fine-tuning already gave."""
        covers = encoders.covers([book.cover for book in books], cache)
        texts = [book.text for book in books] + [title_of(book) for book in books] + [cover.text for cover in covers]
        text, titles, cover_text = encoders.text_vectors(texts, cache, tuned).chunk(3)
        return cls(
            Encoded(books, covers, text, cover_text), titles, labels, torch.zeros(len(books), 2, dtype=torch.bool)
        )

    def pool(
        self, cover_width: int, lexicons: Sequence[Lexicon], names: Sequence[NameTable], fold: Tensor | None = None
    ) -> Pool:
        """With `fold`, book `i` is described by `lexicons[fold[i]]` and `names[fold[i]]`; without, by the first of each."""
        fold = torch.zeros(len(self.titles), dtype=torch.long) if fold is None else fold
        parts = []
        for index, (lexicon, name_table) in enumerate(zip(lexicons, names, strict=True)):
            rows = (fold == index).nonzero()[:, 0].tolist()
            own = self.encoded.take(rows)
            titles = text_block([title_of(book) for book in own.books], self.titles[rows], lexicon)
            parts.append(
                Pool(
                    own.inputs(cover_width, lexicon, name_table),
                    titles,
                    self.labels.take(rows),
                    self.challenged[rows],
                )
            )
        return Pool.join(parts).take(fold.argsort(stable=True).argsort())
