"""IMAGINE tells a book's genres from its cover, blurb, authors and publisher.

>>> from imagine import Book, load_model
>>> load_model().predict([Book(title="Dune", cover="dune.jpg")])  # doctest: +SKIP
"""

from os import PathLike
from typing import TYPE_CHECKING

from imagine.book import Book
from imagine.errors import ImagineError

if TYPE_CHECKING:
    from imagine.model.predictor import Model

__all__ = ["Book", "ImagineError", "load_model"]


def load_model(source: str | PathLike[str] | None = None) -> "Model":
    """A model by its bundle's folder or its version; by default the live one."""
    from imagine.model.bundle import read_bundle
    from imagine.model.predictor import Model
    from imagine.model.registry import find_bundle

    return Model(read_bundle(find_bundle(source)))
