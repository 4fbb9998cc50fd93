"""Running the encoders on many books, with or without the feature cache."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor

from imagine.books.book import Book, Cover
from imagine.config import Config, OcrConfig
from imagine.encoders.cover import CoverEncoder
from imagine.encoders.devices import mixed_precision
from imagine.encoders.text import TextEncoder
from imagine.features.cache import FeatureCache
from imagine.features.extraction import CoverExtractor, decode_fp16, encode_fp16, extract

if TYPE_CHECKING:
    from imagine.encoders.ocr import Ocr

_GPU_BATCH = 32

# The cover encoder and the OCR are frozen, so all model versions share them.
shared_cover_encoder = functools.cache(CoverEncoder)


@functools.cache
def shared_ocr(config: OcrConfig) -> Ocr:
    from imagine.encoders.ocr import Ocr

    return Ocr(config)


@dataclass
class CoverFeatures:
    vector: Tensor | None = None
    text: str = ""
    problem: str = ""  # why a cover that was given could not be used
    corners: np.ndarray | float = 0  # of the book, where the picture was a photo


@dataclass
class EncodedBooks:
    """The encoders' outputs for some books. Nothing here depends on label statistics."""

    books: Sequence[Book]
    covers: Sequence[CoverFeatures]
    text: Tensor
    cover_text: Tensor

    def __getitem__(self, rows: list[int]) -> EncodedBooks:
        books, covers = [self.books[row] for row in rows], [self.covers[row] for row in rows]
        return EncodedBooks(books, covers, self.text[rows], self.cover_text[rows])

    def without_covers(self) -> EncodedBooks:
        return replace(self, covers=[CoverFeatures() for _ in self.books], cover_text=torch.zeros_like(self.text))


def title_of(book: Book) -> str:
    """The book's text without its blurb."""
    return replace(book, blurb="").text


class Encoders:
    """Each encoder loads on first use, so that text alone never waits for the cover encoder and the OCR."""

    def __init__(self, config: Config, text: TextEncoder | None = None) -> None:
        """By default the text encoder is the pretrained one."""
        self.config, self._text = config, text

    @property
    def text(self) -> TextEncoder:
        self._text = self._text or TextEncoder(self.config.text)
        return self._text

    @text.setter
    def text(self, encoder: TextEncoder) -> None:
        self._text = encoder

    @property
    def tuned_weights(self) -> dict[str, Tensor]:
        return self._text.tuned_weights if self._text else {}

    @property
    def cover(self) -> CoverEncoder:
        return shared_cover_encoder(self.config.cover)

    @property
    def ocr(self) -> Ocr:
        return shared_ocr(self.config.ocr)

    def encode(
        self, books: Sequence[Book], cache: FeatureCache | None = None, known: Mapping[str, Tensor] | None = None
    ) -> EncodedBooks:
        """Encode covers and texts; without a cache, in parallel for lower latency. `known` has vectors of some texts."""
        pictures, submitted, given = [book.cover for book in books], [], known or {}

        def submit(texts: list[str]) -> None:
            if not cache and (new := [text for text in texts if text not in given]):
                submitted.append((new, self.text.submit(new, other_tasks=2 * sum(map(bool, pictures)))))

        submit(texts := [book.text for book in books])
        covers = self.covers(pictures, cache, submit)
        done = {text: vector for some, result in submitted for text, vector in zip(some, result(), strict=True)}
        vectors = self.text_vectors(texts + [cover.text for cover in covers], cache, {**given, **done})
        return EncodedBooks(books, covers, vectors[: len(books)], vectors[len(books) :])

    def vector_extractor(self, compute: Callable[[list[Image.Image]], Tensor], name: str = "") -> CoverExtractor:
        """On a CPU, covers go one by one, so that a book gets the same answer alone and in a table."""
        return CoverExtractor(
            self.cover.config.model_dump_json() + name,
            lambda images: encode_fp16(compute(images)),
            _GPU_BATCH if self.cover.device.type != "cpu" else 1,
        )

    def ocr_extractor(self) -> CoverExtractor:
        ocr = self.ocr
        return CoverExtractor(ocr.config.model_dump_json(), lambda images: [ocr.text(i).encode() for i in images])

    def covers(
        self,
        covers: Sequence[Cover | None],
        cache: FeatureCache | None = None,
        on_text: Callable[[list[str]], object] = lambda _: None,
    ) -> list[CoverFeatures]:
        """`on_text` gets the covers' texts as soon as they are read."""
        if not any(covers):
            return [CoverFeatures() for _ in covers]
        ocr = self.ocr_extractor()._replace(on_done=lambda blobs: on_text([blob.decode() for blob in blobs]))
        return [
            CoverFeatures(problem=found)
            if isinstance(found, str)
            else CoverFeatures(decode_fp16(found[0]).float(), found[1].decode())
            for found in extract(covers, [self.vector_extractor(self.cover.encode), ocr], cache)
        ]

    def frozen_states(self, texts: Sequence[str], cache: FeatureCache) -> list[Tensor]:
        """The input of fine-tuning: the output of the text encoder's frozen layers."""

        def compute(batch: list[str]) -> list[bytes]:
            with mixed_precision(self.text.device):
                states = self.text.frozen_states(self.text.tokenize(batch), for_training=True)
            return [save({"state": state}) for state in states]

        blobs = cache.map("Reading texts", f"frozen states {self.text.config.model_dump_json()}", texts, compute)
        return [load(blob)["state"] for blob in blobs]

    def text_vectors(
        self, texts: Sequence[str], cache: FeatureCache | None = None, known: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        """A vector for each text, computed unless it is `known`; zeros for an empty text."""
        if known:
            missing = sorted(set(texts) - set(known))
            vectors = {**known, **dict(zip(missing, self.text_vectors(missing, cache), strict=True))}
            return torch.stack([vectors[text] for text in texts])
        if not cache:
            return self.text.submit(texts)()

        def compute(batch: list[str]) -> list[bytes]:
            return [vector.tobytes() for vector in self.text.submit(batch)().numpy()]

        blobs = cache.map("Encoding texts", self.text.cache_name, texts, compute)
        return torch.from_numpy(np.frombuffer(bytearray().join(blobs), np.float32)).view(-1, self.text.width)
