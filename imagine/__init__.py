"""IMAGINE tells a book's genres from its cover, blurb, authors and publisher.

>>> from imagine import Book, load_model
>>> load_model().predict([Book(title="Dune", cover="dune.jpg")])  # doctest: +SKIP
"""

from os import PathLike
from typing import TYPE_CHECKING

from imagine.books.book import Book
from imagine.errors import ImagineError, InputError

if TYPE_CHECKING:
    from imagine.inference.classifier import Classifier

__all__ = ["Book", "ImagineError", "load_model"]


# Unquoted, `Classifier` would make `inspect.signature` fail for users: it is imported only for type checking.
def load_model(source: str | PathLike[str] | None = None, taxonomy: str | PathLike[str] | None = None) -> "Classifier":  # noqa: UP037
    """A model by its bundle's folder or its version; by default the live one.

    With the file of a `taxonomy`, a model that classifies into that scheme with no training.
    """
    from imagine.model.manifest import read_manifest
    from imagine.model.registry import find_bundle

    if taxonomy:
        from imagine.own_scheme.bundle import model_for_taxonomy
        from imagine.taxonomies.reading import load_taxonomy

        if source:
            raise InputError("Give a model or a taxonomy, not both: a model has its own taxonomy.")
        return model_for_taxonomy(load_taxonomy(str(taxonomy)))
    if read_manifest(folder := find_bundle(source)).config.baseline:
        from imagine.recipes.baseline import read_baseline

        return read_baseline(folder)
    from imagine.own_scheme.bundle import load_servable_model

    return load_servable_model(folder)
