"""The gated model, from books to its output."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from imagine.books.book import NOTHING_TO_READ, Book
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks
from imagine.features.inputs import Inputs
from imagine.features.photos import crop_photos
from imagine.inference.batch_output import BatchOutput, InputFacts
from imagine.inference.classifier import Classifier
from imagine.model.branches import TEXTUAL
from imagine.model.bundle import Bundle, read_bundle
from imagine.model.gates import allowed_branches
from imagine.model.registry import live_folder


class GatedModel(Classifier):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.manifest)
        self.bundle = bundle

    def encode(self, books: Sequence[Book], cache: FeatureCache | None = None) -> EncodedBooks:
        if not self.manifest.shape.cover:
            books = [replace(book, cover=None) for book in books]
        return self.bundle.encoders.encode(books, cache)

    def _score(self, books: Sequence[Book], cache: FeatureCache | None) -> BatchOutput:
        if not (self.manifest.config.answer.crop_photos and self.manifest.shape.cover):
            return self.score_encoded(self.encode(books, cache))
        cropped, corners = crop_photos(books, cache)
        output = self.score_encoded(self.encode(cropped, cache))
        output.inputs.cover_corners = corners
        return output

    @torch.no_grad()
    def score_encoded(self, encoded: EncodedBooks) -> BatchOutput:
        inputs, network = self.bundle.input_builder(encoded), self.bundle.network
        output = network(inputs)
        facts = self._input_facts(encoded, inputs, output.junk.numpy())
        logits, gate = output.logits.numpy(), output.gate.exp().numpy()

        # The level-1 classifier reads every input, so routing alone cannot keep a misleading one out of the answer.
        all_junk = torch.from_numpy(~facts.informative.any(1) & self.manifest.config.answer.drop_junk)
        dropped = torch.from_numpy(facts.wrong_cover) | (all_junk & (inputs.cover.mask | inputs.text.mask))
        if (rows := dropped.numpy()).any():
            cleaned = replace(inputs.with_covers(~dropped), text=inputs.text.where(~all_junk))
            again = network(cleaned[dropped]).logits.numpy()
            logits[rows, :, network.tree.categories] = again[..., network.tree.categories]
            logits[rows, TEXTUAL], gate[rows] = again[:, TEXTUAL], np.eye(3)[TEXTUAL]
        allowed = allowed_branches(inputs.cover.mask, inputs.text.mask).numpy()
        return self._output(encoded.books, facts, logits, network.thresholds.numpy(), gate, allowed)

    def _input_facts(self, encoded: EncodedBooks, inputs: Inputs, junk: np.ndarray) -> InputFacts:
        facts = replace(
            InputFacts.empty(len(inputs)),
            has_cover=inputs.cover.mask.numpy(),
            has_text=inputs.text.mask.numpy(),
            junk=junk,
            known_author=inputs.authors.mask.numpy(),
            known_publisher=inputs.publisher.mask.numpy(),
            author_on_cover=inputs.cover_authors.mask.numpy(),
        )
        for row, (book, cover) in enumerate(zip(encoded.books, encoded.covers, strict=True)):
            facts.cover_text[row], facts.cover_problem[row] = cover.text, cover.problem
            if not (facts.has_cover[row] or facts.has_text[row] or book.authors or book.publisher):
                facts.error[row] = cover.problem or NOTHING_TO_READ
        if self.bundle.cover_check and (both := np.flatnonzero(facts.informative.all(1)).tolist()):
            facts.wrong_cover[both] = self.bundle.cover_check(encoded[both]).numpy()
        return facts


def load_gated_model(folder: Path | None = None) -> GatedModel:
    """By default the live one."""
    return GatedModel(read_bundle(folder or live_folder()))
