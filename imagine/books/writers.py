"""Records -> CSV, TSV, JSON Lines or Parquet, chosen by the file's name."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from imagine.books.authors import split_authors
from imagine.books.book import Book
from imagine.books.cells import cell_list
from imagine.books.rows import Record
from imagine.errors import InputError
from imagine.files import atomically

Columns = Mapping[str, type]  # str, int, float, bool or list (of text)

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
BOOK_FIELDS: Columns = {
    "id": str,
    "title": str,
    "authors": list,
    "publisher": str,
    "isbn": str,
    "blurb": str,
    "cover": str,
    "category": str,
    "genres": list,
}
_FORMULA = re.compile(r"^(?='*[=+\-@\t\r])(?![+-]\d+(\.\d+)?\Z)")  # a signed number is no formula


def spreadsheet_safe(value: Any) -> Any:
    """A cell that no spreadsheet runs as a formula. Reading the table back removes the apostrophe."""
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def _cell(column: str, value: Any) -> Any:
    """A list is joined by semicolons, or written as JSON where that would not read back the same."""
    if isinstance(value, list | tuple):
        joined, split = "; ".join(value), split_authors if column == "authors" else cell_list
        value = joined if split(joined) == list(value) else json.dumps(value, ensure_ascii=False)
    return spreadsheet_safe(value)


def book_record(book: Book, cover: str = "") -> dict[str, Any]:
    return {name: getattr(book, name) for name in BOOK_FIELDS} | {"cover": cover}


def json_line(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def table_suffix(path: Path) -> str:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{path.name} must end in one of: {' '.join(TABLE_SUFFIXES)}")
    return path.suffix.lower()


def write_table(path: Path, columns: Columns, records: Iterable[Record], for_excel: bool = True) -> None:
    """`for_excel` starts a CSV with a byte-order mark, without which Excel misreads accents."""
    suffix = table_suffix(path)
    with atomically(path) as scratch:
        if suffix == ".parquet":
            _write_parquet(scratch, columns, records)
        elif suffix == ".jsonl":
            with scratch.open("w", encoding="utf-8") as file:
                file.writelines(map(json_line, records))
        else:
            with scratch.open("w", encoding="utf-8-sig" if for_excel else "utf-8", newline="") as file:
                _write_separated(file, columns, records, "," if suffix == ".csv" else "\t")


def csv_text(records: Sequence[Record]) -> str:
    file = io.StringIO()
    _write_separated(file, records[0] if records else (), records, ",")
    return "\ufeff" + file.getvalue()


def _write_separated(file: IO[str], columns: Collection[str], records: Iterable[Record], separator: str) -> None:
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(map(spreadsheet_safe, columns))
    writer.writerows([_cell(column, record.get(column)) for column in columns] for record in records)


def _write_parquet(path: Path, columns: Columns, records: Iterable[Record]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    kinds = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), list: pa.list_(pa.string())}
    schema, records = pa.schema({name: kinds[kind] for name, kind in columns.items()}), iter(records)
    with ParquetWriter(path, schema) as writer:
        while batch := list(islice(records, 5000)):
            writer.write_table(pa.Table.from_pylist(batch, schema))
