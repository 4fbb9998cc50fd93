"""The gated model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from imagine.books.book import Book
from imagine.features.cache import FeatureCache
from imagine.features.inputs import Encoded, Inputs, present
from imagine.inference.batch_output import BatchOutput
from imagine.inference.classifier import Classifier
from imagine.model.bundle import Bundle, read_bundle
from imagine.model.gate import allowed_branches
from imagine.model.registry import live_folder


class GatedModel(Classifier):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.manifest)
        self.bundle = bundle

    def inputs(self, encoded: Encoded) -> Inputs:
        return encoded.inputs(self.bundle.manifest.shape.cover, self.bundle.lexicon, self.bundle.names)

    def encode(self, books: Sequence[Book], cache: FeatureCache | None = None) -> Encoded:
        if not self.bundle.manifest.shape.cover:
            books = [replace(book, cover=None) for book in books]
        return Encoded.of(books, self.bundle.encoders, cache)

    def _read(self, books: Sequence[Book], cache: FeatureCache | None) -> BatchOutput:
        return self.read_encoded(self.encode(books, cache))

    @torch.no_grad()
    def read_encoded(self, encoded: Encoded) -> BatchOutput:
        inputs, network = self.inputs(encoded), self.bundle.network
        output = network(inputs)
        has_cover, has_text = present(inputs.cover), present(inputs.text)
        named = np.array([bool(book.authors or book.publisher) for book in encoded.books], dtype=bool)
        return BatchOutput(
            taxonomy=self.taxonomy,
            version=self.version,
            ids=np.array([book.id for book in encoded.books], dtype=object),
            category_scores=output.category.softmax(1).numpy(),
            scores=output.scores().numpy(),
            chosen=network.choose(output).numpy(),
            thresholds=network.thresholds.transpose(0, 1)[output.category.argmax(1)].numpy(),
            gate=output.gate.exp().numpy(),
            route=output.gate.argmax(1).numpy(),
            allowed=allowed_branches(has_cover, has_text).numpy(),
            junk=output.junk.sigmoid().numpy(),
            known=torch.stack(
                [present(inputs.authors), present(inputs.publisher), present(inputs.cover_authors)], 1
            ).numpy(),
            cover_text=np.array([cover.text for cover in encoded.covers], dtype=object),
            cover_problem=np.array([cover.problem for cover in encoded.covers], dtype=object),
            has_text=has_text.numpy(),
            empty=~(has_cover | has_text).numpy() & ~named,
        )


def load_gated_model(folder: Path | None = None) -> GatedModel:
    """By default the live one."""
    return GatedModel(read_bundle(folder or live_folder()))
