"""What every loaded model does, with or without a gate: books in, predictions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from scipy.special import softmax

from imagine.books.book import Book
from imagine.books.rows import Row
from imagine.errors import InputError
from imagine.features.cache import FeatureCache
from imagine.features.language import detect_language
from imagine.inference.batch_output import BatchOutput, InputFacts
from imagine.inference.cover_skipping import ReadCover
from imagine.inference.known_facts import respect_known_facts
from imagine.inference.prediction import Failure, Prediction, check_min_score
from imagine.model.decisions import choose_nodes, scores_given_category
from imagine.model.manifest import Manifest
from imagine.progress import track

CHUNK, _CACHED_CHUNK = 32, 512  # books


class Classifier(ABC):
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.version, self.taxonomy = manifest, manifest.version, manifest.taxonomy

    @abstractmethod
    def _score(self, books: Sequence[Book], cache: FeatureCache | None, covers: ReadCover) -> BatchOutput: ...

    def predict(
        self, books: Iterable[Book], branch: str | None = None, min_score: float | None = None, read_all: bool = False
    ) -> list[Prediction | Failure]:
        """One prediction a book, in order. An unusable cover is dropped, with a warning.

        `branch` overrides the gate. With `min_score`, `subjects` has only those that reach it, or else their parents that do.
        With `read_all` or a `branch`, every cover is read, even where the text is sure.
        """
        return list(self.stream((Row(n, book) for n, book in enumerate(books, 1)), branch, min_score, read_all))

    def stream(
        self, rows: Iterable[Row], branch: str | None = None, min_score: float | None = None, read_all: bool = False
    ) -> Iterator[Prediction | Failure]:
        """As `predict`, for a table's rows, holding only a few in memory."""
        check_min_score(min_score)
        rows, covers = iter(rows), ReadCover.ALWAYS if read_all or branch else ReadCover.IF_NEEDED
        while chunk := list(islice(rows, CHUNK)):
            answers = self._score([row.book for row in chunk], None, covers).forced(branch).predictions(min_score)
            for row, answer in zip(chunk, answers, strict=True):
                if row.error or (row.warning and "error" in answer and row.book.is_empty):
                    answer = Failure(id=row.book.id, error=row.error or row.warning)
                elif row.warning and "error" not in answer:
                    answer["warning"] = f"{row.warning} {answer.get('warning', '')}".strip()
                yield answer

    def predict_one(
        self, book: Book, branch: str | None = None, min_score: float | None = None, read_all: bool = False
    ) -> Prediction:
        """Raises an error where a table's row would get one."""
        [answer] = self.predict([book], branch, min_score, read_all)
        if "error" in answer:
            raise InputError(str(answer.get("error")))
        return answer

    def score(
        self, books: Sequence[Book], cache: FeatureCache | None = None, covers: ReadCover = ReadCover.TO_SHOW
    ) -> BatchOutput:
        """Every branch's answer for every book. Only with a `cache` is anything of the books kept."""
        size = _CACHED_CHUNK if cache else CHUNK
        starts = range(0, max(len(books), 1), size)
        chunks = (books[start : start + size] for start in track(starts, "Classifying", len(starts)))
        return BatchOutput.concatenate([self._score(chunk, cache, covers) for chunk in chunks])

    def score_one(self, book: Book, read_all: bool = False) -> BatchOutput:
        """Every branch's answer. Raises an error where a table's row would get one."""
        output = self._score([book], None, ReadCover.ALWAYS if read_all else ReadCover.TO_SHOW)
        if error := output.inputs.error[0]:
            raise InputError(error)
        return output

    def _output(
        self,
        books: Sequence[Book],
        inputs: InputFacts,
        logits: np.ndarray,
        thresholds: np.ndarray,
        gate: np.ndarray,
        allowed: np.ndarray,
    ) -> BatchOutput:
        """`logits` is `[books, 3, nodes]`, each given its parent. Those of the categories are the same for every branch."""
        taxonomy, config = self.taxonomy, self.manifest.config.answer
        logits, audience, errors = respect_known_facts(books, logits, taxonomy, config.read_audience)
        inputs.error = np.where(inputs.failed, inputs.error, errors)
        category_scores = softmax(logits[:, 0, taxonomy.tree.categories], 1)
        scores, category = scores_given_category(logits, taxonomy.tree), category_scores.argmax(1)
        texts = zip(books, inputs.cover_text, strict=True)
        return BatchOutput(
            taxonomy=taxonomy,
            version=self.version,
            config=config,
            ids=np.array([book.id for book in books], object),
            language=np.array([book.language or detect_language(book.text or read) for book, read in texts], object),
            audience=audience,
            category_scores=category_scores,
            scores=scores,
            thresholds=np.broadcast_to(thresholds, scores.shape),
            chosen=choose_nodes(scores, thresholds, category[:, None], taxonomy.tree, taxonomy.max_genres),
            gate=gate,
            route=gate.argmax(1),
            allowed=allowed,
            inputs=inputs,
            by_reading=np.zeros((len(books), 2, len(taxonomy.tree)), bool),
        )
