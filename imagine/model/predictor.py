"""A loaded model: books in, predictions out."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from imagine.book import NOTHING_TO_READ, Book
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.features.inputs import Encoded, Inputs, present
from imagine.formats.rows import Row
from imagine.model.bundle import Bundle
from imagine.model.gate import allowed_branches
from imagine.progress import track
from imagine.readings import Failure, Prediction, Readings

_CHUNK = 32  # books; short enough that one request does not wait long behind a table
_CACHED_CHUNK = 512
_turn = threading.Lock()  # the encoders use every core, so callers take turns


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.version, self.taxonomy = bundle.manifest.version, bundle.manifest.taxonomy

    def predict(self, books: Iterable[Book], branch: str | None = None) -> list[Prediction | Failure]:
        """One prediction a book, in order. `branch` overrides the gate. An unusable cover is dropped, with a warning."""
        return list(self.stream((Row(number, book) for number, book in enumerate(books, 1)), branch))

    def stream(self, rows: Iterable[Row], branch: str | None = None) -> Iterator[Prediction | Failure]:
        """As `predict`, for a table's rows, holding only a few in memory."""
        rows = iter(rows)
        while chunk := list(islice(rows, _CHUNK)):
            answers = self._read([row.book for row in chunk], None).forced(branch).predictions()
            for row, answer in zip(chunk, answers, strict=True):
                if row.error or (row.warning and "error" in answer):
                    yield Failure(id=row.book.id, error=row.error or row.warning)
                else:
                    yield Prediction(**{**answer, "warning": row.warning}) if row.warning else answer  # type: ignore[typeddict-item]

    def examine(self, books: Sequence[Book], cache: FeatureCache | None = None) -> Readings:
        """Every branch's answer for every book. Only with a `cache` is anything of the books kept."""
        size = _CACHED_CHUNK if cache else _CHUNK
        starts = range(0, max(len(books), 1), size)
        return Readings.join(
            [self._read(books[start : start + size], cache) for start in track(starts, "Classifying", len(starts))]
        )

    def examine_one(self, book: Book) -> Readings:
        readings = self._read([book], None)
        if readings.empty[0]:
            raise InputError(NOTHING_TO_READ)
        return readings

    def inputs(self, encoded: Encoded) -> Inputs:
        return encoded.inputs(self.bundle.manifest.shape.cover, self.bundle.words, self.bundle.names)

    def encode(self, books: Sequence[Book], cache: FeatureCache | None = None) -> Encoded:
        if not self.bundle.manifest.shape.cover:
            books = [replace(book, cover=None) for book in books]
        if cache:  # a long job, which must not hold up the people who are waiting
            return Encoded.of(books, self.bundle.encoders, cache)
        with _turn:
            return Encoded.of(books, self.bundle.encoders)

    def _read(self, books: Sequence[Book], cache: FeatureCache | None) -> Readings:
        return self.read_encoded(self.encode(books, cache))

    @torch.no_grad()
    def read_encoded(self, encoded: Encoded) -> Readings:
        inputs, network = self.inputs(encoded), self.bundle.network
        output = network(inputs)
        has_cover, has_text = present(inputs.cover), present(inputs.text)
        named = np.array([bool(book.authors or book.publisher) for book in encoded.books], dtype=bool)
        return Readings(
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
