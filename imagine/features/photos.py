"""Replacing a photo of a book by the book's cover, cropped and straightened."""

from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image
from safetensors.torch import load_file

from imagine.books.book import Book, Cover
from imagine.books.images import encode_image, open_cover
from imagine.encoders.book_finder import ENCODER, WIDTH, BookFinder
from imagine.encoders.quadrilaterals import straightened
from imagine.environment import SHIPPED
from imagine.features.cache import FeatureCache
from imagine.features.encoders import EncodedBooks, Encoders
from imagine.features.extraction import CoverExtractor, extract
from imagine.files import file_checksum

WEIGHTS = SHIPPED / "book-finder" / "finder.safetensors"


@cache
def _finder() -> tuple[BookFinder, CoverExtractor]:
    finder = BookFinder().eval().requires_grad_(False)
    finder.load_state_dict(load_file(WEIGHTS))

    def compute(images: list[Image.Image]) -> list[bytes]:
        return [b"" if (corners := finder.corners(image)) is None else corners.tobytes() for image in images]

    return finder, CoverExtractor(f"book finder {file_checksum(WEIGHTS)}", compute)


def cropped(cover: Cover, corners: np.ndarray) -> bytes:
    return encode_image(straightened(open_cover(cover), corners), "BMP")


def with_photos_cropped(encoded: EncodedBooks, encoders: Encoders, cache: FeatureCache | None) -> EncodedBooks:
    """Where a cover is a photo of a book, the book is cropped out and encoded in its place."""
    vectors = {row: cover.vector for row, cover in enumerate(encoded.covers) if cover.vector is not None}
    if not vectors or (len(next(iter(vectors.values()))), encoders.config.cover.name) != (WIDTH, ENCODER.name):
        return encoded
    finder, extractor = _finder()
    rows = [row for row, vector in vectors.items() if finder.is_photo(vector) > 0]
    found = zip(rows, extract([encoded.books[row].cover for row in rows], [extractor], cache), strict=True)
    if not (
        outlines := {row: np.frombuffer(own[0]).reshape(4, 2) for row, own in found if isinstance(own, list) and own[0]}
    ):
        return encoded
    crops = encoders.encode(
        [Book(cover=cropped(encoded.books[row].cover or b"", own)) for row, own in outlines.items()], cache
    )
    covers, cover_text = list(encoded.covers), encoded.cover_text.clone()
    for (row, corners), cover, text in zip(outlines.items(), crops.covers, crops.cover_text, strict=True):
        covers[row], cover_text[row] = replace(cover, corners=corners), text
    return replace(encoded, covers=covers, cover_text=cover_text)
