"""Any file or folder of books -> rows. The pages, the CLI and the API all read through here."""

import re
import shutil
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from imagine.books import calibre
from imagine.books.book import Book
from imagine.books.columns import CONTENT
from imagine.books.covers import CoverFinder, cover_beside
from imagine.books.epub import read_epub, read_package
from imagine.books.folders import Files, FolderFiles, ZipFiles, open_zip
from imagine.books.formats import READERS, explained, records
from imagine.books.images import SUFFIXES
from imagine.books.limits import LOCAL, MAX_ZIPPED_TABLE_BYTES, UPLOADED, check_unpacked
from imagine.books.rows import FindCover, Record, Row, to_row
from imagine.books.tables import Table
from imagine.books.text import listed
from imagine.errors import InputError, TooLargeError

UNMATCHED_COVERS = "Covers that match no book"
_OPF = "metadata.opf"


class Contents(NamedTuple):
    table: Path | None  # the file that has the records; None for EPUBs, a Calibre library or covers alone
    rows: Iterator[tuple[Row, Record | InputError]]  # each with the record that it was made from


class BookFile:
    """A table, a catalogue file, an EPUB, or a folder or zip of EPUBs or of covers. A zip may also hold one table.

    `covers` is a folder or a zip. `columns` maps fields to columns, as `--column` does. An `uploaded` file has tighter
    limits, and the paths in it are looked up only among its covers.
    """

    def __init__(
        self, path: Path, covers: Path | None = None, uploaded: bool = False, columns: Mapping[str, str] | None = None
    ) -> None:
        for given in filter(None, (path, covers)):
            if not given.exists():
                raise InputError(f"{given.name if uploaded else given} does not exist.")
        self.path, self.covers, self.uploaded, self.columns = path, covers, uploaded, columns or {}
        self.limits = UPLOADED if uploaded else LOCAL
        self.needed = CONTENT  # a table has at least one of these columns
        self._table, self._file_notes = self._table_for(path), list[str]()

    @property
    def mapping(self) -> dict[str, str]:
        """The column of each field, once rows were read."""
        return self._table.mapping

    def notes(self) -> list[str]:
        """Which columns, sheets, records and covers the latest reading used, and which it did not."""
        return self._table.notes() + self._file_notes

    def __iter__(self) -> Iterator[Row]:
        with ExitStack() as stack:
            yield from (row for row, _ in self.open(stack).rows)

    def preview(self, most: int = 8) -> list[Row]:
        return list(islice(self, most))

    def at_most(self, most: int) -> int:
        """The number of rows. A longer file is refused before it is read to its end."""
        count = sum(1 for _ in islice(self, most + 1))
        if count > most:
            raise TooLargeError(
                f"{self.path.name} has more than {most:,} books, the limit on this page. The command line has none."
            )
        return count

    def open(self, stack: ExitStack) -> Contents:
        """Starts a reading, whose files stay open as long as `stack`."""
        self._file_notes, suffix = [], self.path.suffix.lower()
        files = self._open_files(self.path, stack) if self.path.is_dir() or suffix == ".zip" else None
        table = self._unpack_table(files, stack) if files else None if suffix == ".epub" else self.path
        self._table = self._table_for(table or self.path)
        images = self._open_files(self.covers, stack) if self.covers else files if table else None
        finder = CoverFinder(images, partial(self._stated_covers, table)) if images else None
        find = finder.find if finder else partial(cover_beside, None if self.uploaded else self.path.parent)
        found = records(self._table) if table else enumerate(self._single_files(files), 1)
        return Contents(table, stack.enter_context(closing(self._rows(found, find, finder))))

    def _rows(
        self, found: Iterator[tuple[int, Record | InputError]], find: FindCover, finder: CoverFinder | None
    ) -> Generator[tuple[Row, Record | InputError]]:
        number = size = 0
        for number, record in found:
            row = to_row(number, record, find)
            if not isinstance(record, InputError):  # a few bytes of a file can repeat a text or an image many times
                book, images = row.book, (record.get("cover"), record.get("found_cover"))
                size += len(book.title) + len(book.blurb) + sum(map(len, [*book.authors, *book.genres]))
                size += sum(len(image) for image in images if isinstance(image, bytes))
                check_unpacked(self.path.name, size, self.limits.unpacked_bytes)
            yield row, record
        if not number:
            raise InputError(" ".join([f"{self.path.name} holds no books.", *self.notes()]))
        if finder and finder.unmatched:
            self._file_notes.append(f"{UNMATCHED_COVERS}: {listed(finder.unmatched, 10)}.")

    def _table_for(self, path: Path) -> Table:
        return Table(
            path, needed=self.needed, columns=self.columns, limits=self.limits, decoding_errors="surrogateescape"
        )

    def _stated_covers(self, table: Path | None) -> Iterator[str]:
        for _, record in records(self._table_for(table)) if table else ():
            if not isinstance(record, InputError) and isinstance(stated := record.get("cover"), str):
                yield stated.strip()

    def _open_files(self, path: Path, stack: ExitStack) -> Files:
        if path.is_dir():
            return FolderFiles(path)
        with explained(path):
            archive = open_zip(stack.enter_context(path.open("rb")), path.name, self.limits)
        return stack.enter_context(closing(ZipFiles(archive, self.limits)))

    def _single_files(self, files: Files | None) -> Iterator[Record | InputError]:
        """The books of a source that has a file or a folder for each."""
        if files is None:
            with explained(self.path), self.path.open("rb") as file:
                yield read_epub(file, self.path.name, self.limits, self._table.counts)
        elif isinstance(files, FolderFiles) and files.has(calibre.DATABASE):
            yield from calibre.read_library(files)
        elif names := files.ending_in(".epub", _OPF):
            described = {PurePosixPath(name).parent for name in files.ending_in(_OPF)}
            self._note_unread([name for name in files.names if PurePosixPath(name).parent not in described], names)
            for name in names:
                if name.lower().endswith(_OPF):
                    yield read_package(files, name)
                elif PurePosixPath(name).parent not in described:
                    with explained(self.path), files.open(name) as file:
                        yield read_epub(file, name, self.limits, self._table.counts)
        else:
            self._note_unread(files.names, names := files.ending_in(*SUFFIXES))
            yield from (_image_record(files, name) for name in names)

    def _note_unread(self, names: list[str], read: list[str]) -> None:
        if unread := sorted(set(names) - set(read)):
            self._file_notes.append(f"Files not read: {listed(unread, 10)}.")

    def _unpack_table(self, files: Files, stack: ExitStack) -> Path | None:
        if not isinstance(files, ZipFiles) or files.ending_in(_OPF):  # Calibre keeps its settings in .json files
            return None
        tables = files.ending_in(*set(READERS) - {".txt"})
        if len(tables) > 1:
            raise InputError(f"{self.path.name} holds {len(tables)} tables ({listed(tables, 2)}); it may hold one.")
        if not tables:
            return None
        self._note_unread(files.names, tables + files.ending_in(*SUFFIXES))
        check_unpacked(
            f"The table in {self.path.name}", files.archive.getinfo(tables[0]).file_size, MAX_ZIPPED_TABLE_BYTES
        )
        path = Path(stack.enter_context(TemporaryDirectory()), re.split(r"[/\\:]", tables[0])[-1])
        with explained(self.path), files.open(tables[0]) as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return path


def _image_record(files: Files, name: str) -> Record:
    record = {"id": name, "image_name": PurePosixPath(name).stem}
    try:
        return record | {"found_cover": files.cover(name)}
    except InputError as error:
        return record | {"warning": str(error)}


class LabelChecker(Protocol):
    """What `labelled_books` needs of a taxonomy."""

    def labelled(self, book: Book) -> Book: ...


def labelled_books(source: BookFile, taxonomy: LabelChecker) -> tuple[list[Book], list[str]]:
    """The books with valid labels, and a line for each row that is left out or lost its cover."""
    books, problems = [], []
    for row in source:
        try:
            if row.error:
                raise InputError(row.error)
            books.append(taxonomy.labelled(row.book))
            problems += [f"Row {row.number}: {row.warning}"] if row.warning else []
        except InputError as error:
            problems.append(f"Row {row.number}: {error}")
    if not books:
        raise InputError(f"{source.path.name} has no book with valid labels. {problems[0]}")
    return books, problems
