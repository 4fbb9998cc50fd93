"""A book's labels as the store keeps them: a category, and genre ids joined by "|"."""

from collections.abc import Iterable
from typing import NamedTuple

from imagine.errors import InputError
from imagine.taxonomies.taxonomy import Taxonomy


class StoredLabels(NamedTuple):
    category: str
    genres: str


NO_LABELS = StoredLabels("", "")


def genre_ids(genres: str | None) -> list[str]:
    return genres.split("|") if genres else []


def genre_names(taxonomy: Taxonomy, genres: str | None) -> list[str]:
    return taxonomy.names(genre_ids(genres))


def validate_labels(taxonomy: Taxonomy, category: str, genres: Iterable[str], any_number: bool = False) -> StoredLabels:
    """Refuses labels outside the hierarchy, and more genres than a person may give."""
    category, ids = taxonomy.resolve(category, genres)
    if len(ids) > taxonomy.max_genres and not any_number:
        raise InputError(
            f"A book takes at most {taxonomy.max_genres} genre{'s' * (taxonomy.max_genres > 1)}, not {len(ids)}."
        )
    return StoredLabels(category, "|".join(sorted(ids)))
