"""Replacing a photo of a book by the book's cover, cropped and straightened."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image
from safetensors.torch import load_file

from imagine.books.book import Book, Cover
from imagine.books.images import encode_image, open_cover
from imagine.encoders.book_finder import BookFinder, straightened
from imagine.environment import SHIPPED
from imagine.features.cache import FeatureCache
from imagine.features.extraction import CoverExtractor, extract
from imagine.files import file_checksum

WEIGHTS = SHIPPED / "book-finder" / "finder.safetensors"


@cache
def _extractor() -> CoverExtractor:
    finder = BookFinder().eval()
    finder.load_state_dict(load_file(WEIGHTS))

    def compute(images: list[Image.Image]) -> list[bytes]:
        return [b"" if (corners := finder.corners(image)) is None else corners.tobytes() for image in images]

    return CoverExtractor(f"book finder {file_checksum(WEIGHTS)}", compute)


def cropped(cover: Cover, corners: np.ndarray) -> bytes:
    return encode_image(straightened(open_cover(cover), corners), "BMP")


def crop_photos(books: Sequence[Book], cache: FeatureCache | None) -> tuple[list[Book], np.ndarray]:
    """The books with their photos cropped, and the `[books, 4, 2]` corners of each crop, or zeros."""
    books, corners, covers = list(books), np.zeros((len(books), 4, 2)), [book.cover for book in books]
    for row, found in enumerate(extract(covers, [_extractor()], cache) if any(covers) else ()):
        if isinstance(found, list) and found[0]:
            corners[row] = np.frombuffer(found[0]).reshape(4, 2)
            books[row] = replace(books[row], cover=cropped(covers[row] or b"", corners[row]))
    return books, corners
