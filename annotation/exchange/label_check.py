"""An export's `label_check` column, by which an import tells labels that someone changed from those that are only old."""

from collections.abc import Iterable

from imagine.books.book import Book
from imagine.files import digest


def _short(names: Iterable[str]) -> str:
    return digest(*sorted(names))[:5]


def label_check(book: Book) -> str:
    """One part for the category and genres, one for the sub-genres. Its letters keep spreadsheets from reading a number."""
    return f"g{_short([book.category, *book.genres])}s{_short(book.subgenres or ())}"


def only_genres_changed(book: Book, check: str) -> bool:
    return label_check(book).partition("s")[2] == check.partition("s")[2]
