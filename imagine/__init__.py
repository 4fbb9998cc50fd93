"""IMAGINE tells a book's genres from its cover, blurb, authors and publisher.

>>> from imagine import Book, load_model
>>> load_model().predict([Book(title="Dune", cover="dune.jpg")])  # doctest: +SKIP
"""

from os import PathLike
from typing import TYPE_CHECKING

from imagine.books.book import Book
from imagine.errors import ImagineError

if TYPE_CHECKING:
    from imagine.inference.classifier import Classifier

__all__ = ["Book", "ImagineError", "load_model"]


def load_model(source: str | PathLike[str] | None = None) -> "Classifier":
    """A model by its bundle's folder or its version; by default the live one."""
    from imagine.model.manifest import read_manifest
    from imagine.model.registry import find_bundle

    if read_manifest(folder := find_bundle(source)).config.baseline:
        from imagine.recipes.baseline import read_baseline

        return read_baseline(folder)
    from imagine.inference.gated_model import load_gated_model

    return load_gated_model(folder)
