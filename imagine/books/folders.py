"""The files of a folder or a zip, by their relative paths. Nothing outside it can be reached."""

import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from math import isfinite
from pathlib import Path, PurePosixPath
from typing import IO

from imagine.books.book import Cover
from imagine.books.images import MAX_COVER_BYTES
from imagine.books.limits import MB, Limits, check_unpacked
from imagine.errors import InputError, TooLargeError

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)
_DIRECTORY_ENTRY = b"PK\x01\x02"


def open_zip(file: IO[bytes], name: str, limits: Limits) -> zipfile.ZipFile:
    if not isfinite(limits.zip_entries):
        return zipfile.ZipFile(file)
    # Counted first, because ZipFile builds an object for each entry as it opens.
    if sum(chunk.count(_DIRECTORY_ENTRY) for chunk in iter(lambda: file.read(MB), b"")) > limits.zip_entries:
        raise TooLargeError(f"{name} holds more than the limit of {limits.zip_entries:,} files.")
    archive = zipfile.ZipFile(file)
    check_unpacked(name, sum(entry.file_size for entry in archive.infolist()), limits.unpacked_bytes)
    # With the other methods, zipfile unpacks more than the stated size before it checks.
    if any(entry.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} for entry in archive.infolist()):
        raise InputError(f"{name} uses an unusual kind of compression. Make the zip with the usual one, Deflate.")
    return archive


class Files(ABC):
    @abstractmethod
    def _all_names(self) -> list[str]: ...

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def cover(self, name: str) -> Cover: ...

    @cached_property
    def names(self) -> list[str]:
        """Sorted, without hidden files."""
        return sorted(
            name
            for name in self._all_names()
            if not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
        )

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self.names)

    def has(self, name: str) -> bool:
        return name in self._name_set

    def ending_in(self, *suffixes: str) -> list[str]:
        return [name for name in self.names if name.lower().endswith(suffixes)]


class FolderFiles(Files):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _all_names(self) -> list[str]:
        paths = (Path(parent, name) for parent, _, names in os.walk(self.folder) for name in names)
        return [path.relative_to(self.folder).as_posix() for path in paths]

    def open(self, name: str) -> IO[bytes]:
        return (self.folder / name).open("rb")

    def cover(self, name: str) -> Cover:
        return self.folder / name


class ZipFiles(Files):
    """Read in place: nothing is unpacked, so no entry's name can reach the disk."""

    def __init__(self, archive: zipfile.ZipFile, limits: Limits) -> None:
        self.archive = archive
        # Rows that name one cover share its bytes. Where the zip's size has a limit, all covers fit in memory.
        self._read_cover = lru_cache(maxsize=None if isfinite(limits.unpacked_bytes) else 8)(self._unpack_cover)

    def _all_names(self) -> list[str]:
        return [name for name in self.archive.namelist() if not name.endswith("/")]

    def open(self, name: str) -> IO[bytes]:
        return self.archive.open(name)

    def cover(self, name: str) -> Cover:
        return self._read_cover(name)

    def close(self) -> None:
        self._read_cover.cache_clear()
        self.archive.close()

    def _unpack_cover(self, name: str) -> bytes:
        if (size := self.archive.getinfo(name).file_size) > MAX_COVER_BYTES:
            raise TooLargeError(f"The cover {name} is larger than the limit of {MAX_COVER_BYTES // MB} MB.")
        try:
            with self.open(name) as file:
                return file.read(size)
        except ZIP_ERRORS as error:
            raise InputError(f"The cover {name} is damaged or encrypted in the zip.") from error
