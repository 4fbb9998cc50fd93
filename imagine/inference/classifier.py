"""What every loaded model does, with or without a gate: books in, predictions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from imagine.books.book import NOTHING_TO_READ, Book
from imagine.books.rows import Row
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput, Failure, Prediction
from imagine.model.manifest import Manifest
from imagine.progress import track

CHUNK, _CACHED_CHUNK = 32, 512  # books


class Classifier(ABC):
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.version, self.taxonomy = manifest, manifest.version, manifest.taxonomy

    @abstractmethod
    def _read(self, books: Sequence[Book], cache: FeatureCache | None) -> BatchOutput: ...

    def predict(self, books: Iterable[Book], branch: str | None = None) -> list[Prediction | Failure]:
        """One prediction a book, in order. `branch` overrides the gate. An unusable cover is dropped, with a warning."""
        return list(self.stream((Row(number, book) for number, book in enumerate(books, 1)), branch))

    def stream(self, rows: Iterable[Row], branch: str | None = None) -> Iterator[Prediction | Failure]:
        """As `predict`, for a table's rows, holding only a few in memory."""
        rows = iter(rows)
        while chunk := list(islice(rows, CHUNK)):
            answers = self._read([row.book for row in chunk], None).forced(branch).predictions()
            for row, answer in zip(chunk, answers, strict=True):
                if row.error or (row.warning and "error" in answer):
                    yield Failure(id=row.book.id, error=row.error or row.warning)
                else:
                    yield Prediction(**{**answer, "warning": row.warning}) if row.warning else answer  # type: ignore[typeddict-item]

    def score(self, books: Sequence[Book], cache: FeatureCache | None = None) -> BatchOutput:
        """Every branch's answer for every book. Only with a `cache` is anything of the books kept."""
        size = _CACHED_CHUNK if cache else CHUNK
        starts = range(0, max(len(books), 1), size)
        return BatchOutput.join(
            [self._read(books[start : start + size], cache) for start in track(starts, "Classifying", len(starts))]
        )

    def score_one(self, book: Book) -> BatchOutput:
        outputs = self._read([book], None)
        if outputs.empty[0]:
            raise InputError(outputs.cover_problem[0] or NOTHING_TO_READ)
        return outputs
