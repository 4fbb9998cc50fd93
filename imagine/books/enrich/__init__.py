"""The user's own file, with only subjects added. Nothing here knows the model: predictions come as plain dicts."""

from imagine.books.enrich.job import Summary, enrich, output_suffixes

__all__ = ["Summary", "enrich", "output_suffixes"]
