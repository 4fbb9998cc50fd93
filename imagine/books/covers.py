"""Finding each row's cover among the images of a folder or a zip."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from stdnum import isbn as isbn_rules

from imagine.books.book import Cover
from imagine.books.folders import Files
from imagine.books.images import SUFFIXES
from imagine.books.text import file_key
from imagine.errors import InputError

_MAX_DEPTH = 8  # of the folders that are compared


def _tails(path: str) -> list[str]:
    """ "a/b.jpg" gives "a/b.jpg" and "b.jpg"."""
    if "://" in path:
        path = unquote(path.partition("?")[0])
    parts = PurePosixPath(file_key(path.replace("\\", "/"))).parts[-_MAX_DEPTH:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


class CoverFinder:
    """`stated_paths` gives the cover paths of all rows, so that no row takes the image that another names better."""

    def __init__(self, files: Files, stated_paths: Callable[[], Iterable[str]]) -> None:
        self._files, self._stated_paths = files, stated_paths
        self.unmatched = dict.fromkeys(files.ending_in(*SUFFIXES))
        self._index: dict[str, str | None] = {}  # each image by its tails and its stem; None where two share one
        for name in self.unmatched:
            stem = PurePosixPath(file_key(name)).stem
            for key in {*_tails(name), f"id:{stem}", f"isbn:{stem.replace('-', '')}"}:
                self._index[key] = None if key in self._index else name
        self._index |= {file_key(name): name for name in self.unmatched}

    def find(self, stated: str, own_id: str, isbn: str) -> Cover | None:
        """The image that the path ends in, else one named as the ISBN. By the id only if the row names no file."""
        name, depth = self._by_path(stated)
        if name and depth <= name.count("/") and depth < self._best_depths.get(name, 0):
            name = None
        isbns = [isbn, *([isbn_rules.to_isbn10(isbn).lower()] if isbn.startswith("978") else [])] if isbn else []
        name = name or next(filter(None, (self._index.get(f"isbn:{code}") for code in isbns)), None)
        if not name and own_id and (not stated or "://" in stated):
            name = self._index.get(f"id:{file_key(own_id)}")
            name = name if name and name not in self._best_depths else None
        if name:
            self.unmatched.pop(name, None)
            return self._files.cover(name)
        return _not_found(stated)

    def _by_path(self, stated: str) -> tuple[str | None, int]:
        """The image, and how many parts of the path it shares."""
        tails = _tails(stated)
        if len(tails) > 1 and tails[-1] == "cover.jpg":  # Calibre's name for every cover
            tails.pop()
        return next(((name, tail.count("/") + 1) for tail in tails if (name := self._index.get(tail))), (None, 0))

    @cached_property
    def _best_depths(self) -> dict[str, int]:
        depths: dict[str, int] = {}
        for name, depth in map(self._by_path, self._stated_paths()):
            if name:
                depths[name] = max(depth, depths.get(name, 0))
        return depths


def cover_beside(folder: Path | None, stated: str, own_id: str, isbn: str) -> Cover | None:
    """Without a set of covers, a path is relative to the table's folder. An uploaded table has no such folder."""
    if folder and stated and os.path.isfile(path := folder / stated.replace("\\", "/")):
        return path
    return _not_found(stated)


def _not_found(stated: str) -> Cover | None:
    if "://" in stated:
        raise InputError("The cover is a web address; covers are read only from files.")
    if stated:
        raise InputError(f"The cover {stated[-100:]} was not found.")
    return None
