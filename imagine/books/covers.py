"""Finding a table's covers, in a folder or a zip."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from imagine.books.book import Cover
from imagine.books.images import MAX_COVER_BYTES, SUFFIXES
from imagine.errors import InputError, TooLargeError


def visible(name: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


class Covers:
    """A set of images, known by their relative paths. Nothing outside the set can be reached through it."""

    def names(self) -> list[str]:
        return []

    def get(self, name: str) -> Cover:
        raise KeyError(name)

    @cached_property
    def _by_ending(self) -> dict[str, str | None]:
        """Each image under every tail of its path, and under its bare stem; `None` where two share one."""
        index: dict[str, str | None] = {}
        for name in self.names():
            path = PurePosixPath(name.casefold())
            for key in {*("/".join(path.parts[start:]) for start in range(len(path.parts))), f"stem:{path.stem}"}:
                index[key] = None if key in index else name
        return index | {name.casefold(): name for name in self.names()}

    def find(self, stated: str, other_names: Sequence[str]) -> Cover | None:
        """The image that a path ends in, however the folders above it were moved; else one named by id or ISBN."""
        if "://" in stated:
            raise InputError("The cover is a web address; covers are read only from files.")
        parts = PurePosixPath(stated.replace("\\", "/").casefold()).parts
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        # Calibre calls every cover "cover.jpg", so that name alone tells nothing.
        keys = [tail for tail in tails if tail != "cover.jpg" or len(parts) == 1] + [
            f"stem:{name.casefold()}" for name in other_names if name
        ]
        if name := next(filter(None, map(self._by_ending.get, keys)), None):
            return self.get(name)
        if stated:
            raise InputError(f"The cover {stated[-100:]} was not found.")
        return None


class FolderCovers(Covers):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        files = (Path(parent, name) for parent, _, names in os.walk(self.folder) for name in names)
        names = (path.relative_to(self.folder).as_posix() for path in files if path.suffix.lower() in SUFFIXES)
        return sorted(filter(visible, names))

    def get(self, name: str) -> Cover:
        return self.folder / name


class CoversBeside(Covers):
    """For a table of the user's own machine: a path is taken as it stands, relative to the table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, stated: str, other_names: Sequence[str]) -> Cover | None:
        path = self.folder / stated.replace("\\", "/")
        return path if stated and os.path.isfile(path) else super().find(stated, ())


class ZipCovers(Covers):
    """Read in place: nothing is unpacked, so no entry's name can reach the disk."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive

    def names(self) -> list[str]:
        return sorted(
            name for name in self.archive.namelist() if visible(name) and PurePosixPath(name).suffix.lower() in SUFFIXES
        )

    def get(self, name: str) -> Cover:
        if self.archive.getinfo(name).file_size > MAX_COVER_BYTES:
            raise TooLargeError(f"The cover {name} is larger than the limit of {MAX_COVER_BYTES // 2**20} MB.")
        try:
            with self.archive.open(name) as file:
                return file.read(MAX_COVER_BYTES)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(f"The cover {name} is damaged or encrypted in the zip.") from error
