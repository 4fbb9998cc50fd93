"""CSV, TSV, Excel, Parquet and JSON Lines -> numbered records with known field names."""

import csv
import gzip
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from imagine.books.columns import BOOK_COLUMNS, CONTENT, Names, match_columns
from imagine.books.rows import Record
from imagine.errors import InputError, TooLargeError

MAX_LINE_CHARS = 2**21
MAX_WORKBOOK_BYTES = 2**30  # unpacked
_MAX_PACKING = 100
_OVERLONG = "\0overlong"  # stands in for a line that is never held in memory
_TOO_LONG = TooLargeError(f"The line is longer than the limit of {MAX_LINE_CHARS:,} characters.")
_HEADER_WITHIN = 30  # rows
_ESCAPED_FORMULA = re.compile(r"^'(?='*[=+\-@\t\r])")

Numbered = Iterator[tuple[int, Record | InputError]]

csv.field_size_limit(MAX_LINE_CHARS)


@dataclass
class Table:
    """A reader of one file. `mapping` tells, once rows were read, which column gave which field.

    With `keep_others`, a record's "others" holds the cells of all other columns, by header.
    """

    path: Path
    names: Names = field(default_factory=lambda: BOOK_COLUMNS)
    needed: frozenset[str] = CONTENT
    mapping: dict[str, str] = field(default_factory=dict)
    keep_others: bool = False

    def _open(self) -> IO[str]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        return opener(self.path, "rt", encoding="utf-8-sig", newline="")

    def _lines(self) -> Iterator[str]:
        with self._open() as file:
            while line := file.readline(MAX_LINE_CHARS + 1):
                if len(line) > MAX_LINE_CHARS:
                    while line and not line.endswith(("\n", "\r")):
                        line = file.readline(MAX_LINE_CHARS)
                    line = f"{_OVERLONG}\n"
                yield line

    def json_lines(self) -> Numbered:
        for number, line in enumerate(self._lines(), 1):
            if line.startswith(_OVERLONG):
                yield number, _TOO_LONG
            elif line.strip():
                try:
                    yield number, self.renamed(json.loads(line))
                except (ValueError, RecursionError):
                    yield number, InputError("The line is not valid JSON.")

    def renamed(self, entry: Any) -> Record | InputError:
        if not isinstance(entry, dict):
            return InputError("The entry is not a JSON object.")
        keys = list(entry)
        columns = {name: keys[position] for name, position in match_columns(keys, self.names).items()}
        self.mapping.update(columns)
        record = {name: entry[key] for name, key in columns.items()}
        if self.keep_others:
            record["others"] = {key: value for key, value in entry.items() if key not in columns.values()}
        return record

    def separated(self) -> Numbered:
        """The separator is the one under which a header row names the most columns."""
        head = list(islice(self._lines(), _HEADER_WITHIN))

        def recognised(separator: str) -> int:
            return max(
                (len(match_columns(next(csv.reader([line], delimiter=separator), []), self.names)) for line in head),
                default=0,
            )

        separator = max(",\t;|", key=recognised)
        # Programs that write tabs often write quotation marks as plain text.
        plain = separator == "\t" and not _quoted_properly(self._lines())
        reader = csv.reader(
            self._lines(),
            delimiter=separator,
            strict=not plain,
            quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
            skipinitialspace=separator != "\t",
        )
        return self._under_header(_tolerant(reader), ragged=True)

    def workbook(self) -> Numbered:
        """The first sheet that has a header."""
        from openpyxl import load_workbook

        with zipfile.ZipFile(self.path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise TooLargeError(
                    f"{self.path.name} unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB."
                )
            if any(entry.file_size > max(2**24, _MAX_PACKING * entry.compress_size) for entry in archive.infolist()):
                raise TooLargeError(
                    f"{self.path.name} unpacks to more than the limit of {_MAX_PACKING} times its size."
                )
        with self.path.open("rb") as file:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()
            headed = (
                sheet
                for sheet in sheets
                if any(map(self._is_header, sheet.iter_rows(max_row=_HEADER_WITHIN, values_only=True)))
            )
            yield from self._under_header(next(headed, sheets[0]).iter_rows(values_only=True), ragged=False)

    def parquet(self) -> Numbered:
        from pyarrow.parquet import ParquetFile

        entries = (entry for batch in ParquetFile(self.path).iter_batches(256) for entry in batch.to_pylist())
        return enumerate(map(self.renamed, entries), 1)

    def _is_header(self, cells: Sequence[Any]) -> int:
        """How many known columns a row names, if one of them is needed."""
        columns = match_columns(cells, self.names)
        return len(columns) if self.needed & set(columns) else 0

    def _under_header(self, grid: Iterable[Sequence[Any] | InputError], ragged: bool) -> Numbered:
        rows = enumerate(grid, 1)
        head = list(islice(rows, _HEADER_WITHIN))
        candidates = [
            (number, cells) for number, cells in head if not isinstance(cells, InputError) and self._is_header(cells)
        ]
        if not candidates:
            wanted = ", ".join(name for name in self.names if name in self.needed)
            raise InputError(f"{self.path.name} has no header row that names one of these columns: {wanted}.")
        start, header = max(candidates, key=lambda candidate: self._is_header(candidate[1]))
        columns = match_columns(header, self.names)
        self.mapping.update({name: header[position].strip() for name, position in columns.items()})
        for number, cells in chain(head[start:], rows):
            if isinstance(cells, InputError):
                yield number, cells
            elif ragged and any(cell.strip() for cell in cells[len(header) :]):
                yield (
                    number,
                    InputError(
                        f"The row has {len(cells)} cells and the header {len(header)}; a separator inside a cell needs quotation marks."
                    ),
                )
            elif any(cell is not None and str(cell).strip() for cell in cells) and list(cells) != list(header):
                cells = [*map(_unescaped, cells), *[""] * (len(header) - len(cells))]
                record = {name: cells[position] for name, position in columns.items()}
                if self.keep_others:
                    record["others"] = {
                        str(name).strip(): cells[position]
                        for position, name in enumerate(header)
                        if name and position not in columns.values()
                    }
                yield number, record


def _unescaped(cell: Any) -> Any:
    """Undoes `imagine.books.writers.spreadsheet_safe`."""
    return _ESCAPED_FORMULA.sub("", cell) if isinstance(cell, str) else cell


def _tolerant(reader: Any) -> Iterator[list[str] | InputError]:
    """The rows of a CSV reader, with an error in place of one that is malformed."""
    while True:
        first = reader.line_num + 1
        try:
            cells = next(reader)
            yield _TOO_LONG if any(_OVERLONG in cell for cell in cells) else cells
        except StopIteration:
            return
        except csv.Error:
            lines = f"line {first}" if reader.line_num == first else f"lines {first} to {reader.line_num}"
            yield InputError(f"A quotation mark is not closed or not doubled, so {lines} cannot be read.")


def _quoted_properly(lines: Iterable[str]) -> bool:
    return not any(isinstance(row, InputError) for row in _tolerant(csv.reader(lines, delimiter="\t", strict=True)))
