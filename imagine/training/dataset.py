"""Labelled books as the network trains on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from imagine.batch import Batch
from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks, Encoders, title_of
from imagine.features.inputs import InputBuilder, Inputs, TextInput
from imagine.model.targets import Targets


@dataclass
class FeatureDataset(Batch):
    inputs: Inputs
    titles: TextInput  # each book's bare title, which augmentation can put in place of its text
    targets: Targets
    flagged_uninformative: Tensor  # [books, 2]: annotators said that the cover, or the text, says nothing

    def repeat(self, times: int) -> FeatureDataset:
        return self[torch.arange(len(self)).repeat(times)]

    def sample(self, most: int) -> FeatureDataset:
        return self[torch.randperm(len(self))[:most]]

    def complete(self) -> FeatureDataset:
        """The books with a cover and a text."""
        return self[self.inputs.cover.mask & self.inputs.text.mask]


@dataclass
class EncodedDataset:
    """Labelled books with the encoders' outputs, before label statistics are added."""

    encoded: EncodedBooks
    titles: Tensor
    targets: Targets

    @classmethod
    def of(
        cls, books: Sequence[Book], targets: Targets, encoders: Encoders, known: dict[str, Tensor] | None = None
    ) -> EncodedDataset:
        """`known` has the text vectors that fine-tuning already computed."""
        cache, titles = FeatureCache(), list(map(title_of, books))
        return cls(encoders.encode(books, cache, known), encoders.text_vectors(titles, cache, known), targets)

    def features(self, builders: Sequence[InputBuilder], fold: Tensor | None = None) -> FeatureDataset:
        """Book `i` is described by `builders[fold[i]]`, whose statistics must not have counted it; without folds, by the first."""
        fold = torch.zeros(len(self.titles), dtype=torch.long) if fold is None else fold
        parts = []
        for index, build in enumerate(builders):
            rows = (fold == index).nonzero()[:, 0].tolist()
            own, flags = self.encoded[rows], torch.zeros(len(rows), 2, dtype=torch.bool)
            titles = build.text(list(map(title_of, own.books)), self.titles[rows])
            parts.append(FeatureDataset(build(own), titles, self.targets[rows], flags))
        return FeatureDataset.concatenate(parts)[fold.argsort(stable=True).argsort()]
