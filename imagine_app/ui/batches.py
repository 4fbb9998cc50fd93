"""Running a model on many books for a page, so that its progress moves from the first book on."""

from collections.abc import Iterable, Iterator
from itertools import islice

MAX_UPLOADED_BOOKS = 5000


def growing_batches[T](items: Iterable[T], largest: int = 32) -> Iterator[list[T]]:
    """The first has one item, and each is twice as large as the one before."""
    items, size = iter(items), 1
    while batch := list(islice(items, size)):
        yield batch
        size = min(2 * size, largest)
