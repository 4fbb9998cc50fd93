"""The gated model, from books to its output."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from imagine.books.book import NOTHING_TO_READ, Book
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks
from imagine.features.extraction import cover_problems
from imagine.features.inputs import Inputs
from imagine.inference.batch_output import BatchOutput, InputFacts
from imagine.inference.classifier import Classifier
from imagine.inference.cover_skipping import ReadCover, text_confidence, with_text_answers
from imagine.model.branches import TEXTUAL
from imagine.model.bundle import Bundle, read_bundle
from imagine.model.gates import allowed_branches
from imagine.model.registry import live_folder


class GatedModel(Classifier):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.manifest)
        self.bundle, self.encoders = bundle, bundle.encoders

    def encode(
        self, books: Sequence[Book], cache: FeatureCache | None = None, known: Mapping[str, Tensor] | None = None
    ) -> EncodedBooks:
        """Runs the encoders, and crops photos. `known` has vectors of some texts."""
        if not self.manifest.shape.cover:
            books = [replace(book, cover=None) for book in books]
        encoded = self.encoders.encode(books, cache, known)
        if not (self.manifest.config.answer.crop_photos and any(book.cover for book in books)):
            return encoded
        from imagine.features.photos import with_photos_cropped

        return with_photos_cropped(encoded, self.encoders, cache)

    def _score(self, books: Sequence[Book], cache: FeatureCache | None, covers: ReadCover) -> BatchOutput:
        has_cover = np.array([bool(book.cover and self.manifest.shape.cover) for book in books], bool)
        if covers is not ReadCover.IF_NEEDED or not has_cover.any() or not any(book.text for book in books):
            return self.score_encoded(self.encode(books, cache), covers)
        texts = self.encode([replace(book, cover=None) for book in books], cache)
        output = self.score_as_given(texts)
        skipped = has_cover & self._text_suffices(output)
        # A skipped cover is still opened, so that a damaged file is reported.
        output.inputs.cover_problem[skipped] = cover_problems([book.cover for book in compress(books, skipped)])
        output.inputs.cover_skipped = skipped & ~output.inputs.cover_problem.astype(bool)
        if not (needed := np.flatnonzero(has_cover & ~skipped).tolist()):
            return output
        known = {book.text: vector for book, vector in zip(books, texts.text, strict=True)}
        rows = np.arange(len(books))
        rows[needed] = len(books) + np.arange(len(needed))
        read = self.score_as_given(self.encode([books[row] for row in needed], cache, known))
        return BatchOutput.concatenate([output, read])[rows]

    def _text_suffices(self, by_text: BatchOutput) -> np.ndarray:
        return by_text.inputs.text_confidence > self.manifest.config.answer.skip_cover_above

    def score_encoded(self, encoded: EncodedBooks, covers: ReadCover = ReadCover.TO_SHOW) -> BatchOutput:
        output = self.score_as_given(encoded)
        if covers is ReadCover.ALWAYS or not (output.inputs.has_cover & output.inputs.has_text).any():
            return output
        by_text = self.score_as_given(encoded.without_covers())
        return with_text_answers(output, by_text, output.inputs.has_cover & self._text_suffices(by_text))

    @torch.no_grad()
    def score_as_given(self, encoded: EncodedBooks) -> BatchOutput:
        """The gate's second step: it routes each book by all that `encoded` has of it."""
        inputs, network = self.bundle.input_builder(encoded), self.bundle.network
        output = network(inputs)
        facts = self._input_facts(encoded, inputs, output.junk.numpy())
        logits, gate = output.logits.numpy(), output.gate.exp().numpy()

        # The level-1 classifier reads every input, so routing alone cannot keep a misleading one out of the answer.
        all_junk = torch.from_numpy(~facts.usable.any(1) & self.manifest.config.answer.drop_junk)
        dropped = torch.from_numpy(facts.wrong_cover) | (all_junk & (inputs.cover.mask | inputs.text.mask))
        if (rows := dropped.numpy()).any():
            cleaned = replace(inputs.with_covers(~dropped), text=inputs.text.where(~all_junk))
            again = network(cleaned[dropped]).logits.numpy()
            logits[rows, :, network.tree.categories] = again[..., network.tree.categories]
            logits[rows, TEXTUAL], gate[rows] = again[:, TEXTUAL], np.eye(3)[TEXTUAL]
        allowed = allowed_branches(inputs.cover.mask, inputs.text.mask).numpy()
        answers = self._output(encoded.books, facts, logits, network.thresholds.numpy(), gate, allowed)
        facts.text_confidence = text_confidence(answers) * ~facts.has_cover
        return answers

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
            facts.cover_corners[row] = cover.corners
            if not (facts.has_cover[row] or facts.has_text[row] or book.authors or book.publisher):
                facts.error[row] = cover.problem or NOTHING_TO_READ
        if self.bundle.cover_check and (both := np.flatnonzero(facts.informative.all(1)).tolist()):
            facts.wrong_cover[both] = self.bundle.cover_check(encoded[both]).numpy()
        return facts


def load_gated_model(folder: Path | None = None) -> GatedModel:
    """By default the live one."""
    return GatedModel(read_bundle(folder or live_folder()))
