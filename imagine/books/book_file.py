"""Any file or folder of books -> rows. The page, the CLI and the API all read through here."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Protocol
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from imagine.books.book import Book
from imagine.books.covers import Covers, CoversBeside, FolderCovers, ZipCovers, visible
from imagine.books.label_studio import read_task
from imagine.books.marc import read_marc, read_marc_xml
from imagine.books.onix import read_onix
from imagine.books.rows import Row, to_row
from imagine.books.tables import Numbered, Table
from imagine.errors import InputError, TooLargeError
from imagine.files import not_utf8, read_text

MAX_JSON_BYTES = 2**28  # a .json file is read whole; JSON Lines has no limit
MAX_ZIPPED_TABLE_BYTES = 2**29


def _json(table: Table) -> Numbered:
    if table.path.stat().st_size > MAX_JSON_BYTES:
        raise TooLargeError(
            f"{table.path.name} is larger than the limit of {MAX_JSON_BYTES >> 20} MB for .json. Use JSON Lines."
        )
    try:
        entries = json.loads(read_text(table.path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{table.path.name} is not valid JSON (line {error.lineno}). With one book a line, name it .jsonl."
        ) from error
    return enumerate((read_task(table, entry) for entry in (entries if isinstance(entries, list) else [entries])), 1)


def _xml(table: Table) -> Numbered:
    _, root = next(iterparse(table.path, events=("start",)))
    marc = root.tag.rpartition("}")[2] in {"collection", "record"}
    return enumerate((read_marc_xml if marc else read_onix)(table.path), 1)


def _marc(table: Table) -> Numbered:
    return enumerate(read_marc(table.path), 1)


READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".csv.gz", ".tsv.gz"), Table.separated),
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonl.gz"), Table.json_lines),
    **dict.fromkeys((".xlsx", ".xlsm"), Table.workbook),
    **dict.fromkeys((".xml", ".onix", ".onx"), _xml),
    **dict.fromkeys((".mrc", ".marc"), _marc),
    ".parquet": Table.parquet,
    ".json": _json,
}


def _suffix(name: str) -> str | None:
    return next((suffix for suffix in READERS if name.lower().endswith(suffix)), None)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns what the parsers raise into a message about the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except DefusedXmlException as error:
        raise InputError(f"{path.name} defines XML entities, which are not accepted.") from error
    except (ParseError, zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, RuntimeError) as error:
        raise InputError(f"{path.name} is damaged, or is not what its name says: {str(error)[:200]}.") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error


def records(table: Table) -> Numbered:
    suffix = _suffix(table.path.name)
    if suffix is None:
        raise InputError(f"{table.path.name} is not a known kind of file. Use one of: {' '.join(READERS)} .zip")
    with _explained(table.path):
        yield from READERS[suffix](table)


class BookFile:
    """A table, a catalogue file, a folder of covers, or a zip of covers with or without a table in it.

    `covers` is a folder or a zip. The paths in an `uploaded` table are looked up only among those covers.
    """

    def __init__(self, path: Path, covers: Path | None = None, uploaded: bool = False) -> None:
        for given in filter(None, (path, covers)):
            if not given.exists():
                raise InputError(f"{given} does not exist.")
        self.path, self.covers, self.uploaded = path, covers, uploaded
        self.mapping: dict[str, str] = {}

    def __iter__(self) -> Iterator[Row]:
        with ExitStack() as stack:
            table: Path | None = self.path
            covers = Covers() if self.uploaded else CoversBeside(self.path.parent)
            if self.path.is_dir() or self.path.suffix.lower() == ".zip":
                covers = self._open_covers(self.path, stack)
                table = self._unpack_table(covers.archive, stack) if isinstance(covers, ZipCovers) else None
            if self.covers:
                covers = self._open_covers(self.covers, stack)
            found = (
                records(Table(table, mapping=self.mapping))
                if table
                else enumerate(({"id": n, "cover": n} for n in covers.names()), 1)
            )
            number = 0
            for number, record in found:
                yield (
                    Row(number, Book(id=str(number)), str(record))
                    if isinstance(record, InputError)
                    else to_row(number, record, covers.find)
                )
            if not number:
                raise InputError(f"{self.path.name} holds no books.")

    def preview(self, most: int = 8) -> list[Row]:
        """The first rows. Reading them fills `mapping`."""
        return list(islice(self, most))

    def at_most(self, most: int) -> int:
        """The number of rows. A longer file is refused before it is read to its end."""
        count = sum(1 for _ in islice(self, most + 1))
        if count > most:
            raise TooLargeError(
                f"{self.path.name} has more than {most:,} books, the limit on this page. The command line has none."
            )
        return count

    @staticmethod
    def _open_covers(path: Path, stack: ExitStack) -> Covers:
        with _explained(path):
            return FolderCovers(path) if path.is_dir() else ZipCovers(stack.enter_context(zipfile.ZipFile(path)))

    def _unpack_table(self, archive: zipfile.ZipFile, stack: ExitStack) -> Path | None:
        tables = [
            entry
            for entry in archive.infolist()
            if visible(entry.filename) and _suffix(entry.filename) not in {None, ".txt"}
        ]
        if len(tables) > 1:
            raise InputError(
                f"{self.path.name} holds {len(tables)} tables ({tables[0].filename}, {tables[1].filename}); it may hold one."
            )
        if not tables:
            return None
        if tables[0].file_size > MAX_ZIPPED_TABLE_BYTES:
            raise TooLargeError(
                f"The table in {self.path.name} unpacks to more than the limit of {MAX_ZIPPED_TABLE_BYTES >> 20} MB."
            )
        path = (
            Path(stack.enter_context(TemporaryDirectory())) / PurePosixPath(tables[0].filename.replace("\\", "/")).name
        )
        with _explained(self.path), archive.open(tables[0]) as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return path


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
