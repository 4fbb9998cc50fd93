"""Subject columns into separated text, JSON and Parquet, and a new table for books that came without one."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from imagine.books.binary_readers import PARQUET_BATCH
from imagine.books.enrich.columns import AddedColumns
from imagine.books.enrich.splicing import Splicer, splicing
from imagine.books.enrich.subjects import Classified
from imagine.books.limits import MB
from imagine.books.tables import Sheet
from imagine.books.text import storable
from imagine.books.text_tables import Located
from imagine.books.writers import BOOK_FIELDS, spreadsheet_safe, write_table

_ROW_GROUP_BYTES = 16 * MB


def write_separated(source: Path, target: Path, records: Iterable[Classified], columns: AddedColumns) -> None:
    positions: dict[str, int] = {}
    with splicing(source, target) as splicer:
        for record in records:
            sheet, row = record.origin
            if not positions:
                positions = columns.positions(sheet, sheet.width)
                if sheet.header:
                    _set_cells(
                        splicer, sheet, sheet.header, {at: n for n, at in positions.items() if at >= sheet.width}
                    )
            _set_cells(splicer, sheet, row, columns.of_grid_row(record, positions))


def _set_cells(splicer: Splicer, sheet: Sheet, row: Located, values: Mapping[int, Any]) -> None:
    """The other cells keep their quotation marks, spaces and bytes."""
    if not values:
        return
    old = splicer.cut(row.start, row.end).decode("utf-8", "surrogateescape")
    text, separator = old.rstrip("\r\n"), re.escape(sheet.separator)
    quoted_cell = (" *" * (sheet.separator != "\t") + '"[^"]*(?:""[^"]*)*"|') * sheet.quoted
    cells = re.findall(f"{separator}({quoted_cell}[^{separator}]*)", sheet.separator + text)
    cells += [""] * (max(values) + 1 - len(cells))
    for at, value in values.items():
        cell = " ".join(storable("" if value is None else str(spreadsheet_safe(value))).split())
        needs_quotes = sheet.quoted and re.search(f'["{separator}]', cell)
        cells[at] = '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
    splicer.write((sheet.separator.join(cells) + old[len(text) :]).encode("utf-8", "surrogateescape"))


def write_json(source: Path, target: Path, records: Iterable[Classified], columns: AddedColumns) -> None:
    """For a list of objects and for JSON Lines. A Label Studio task gets the keys in its `data`."""
    with splicing(source, target) as splicer:
        for record in records:
            text = splicer.cut(record.origin[1].start, record.origin[1].end).decode("utf-8", "surrogateescape")
            entry = json.loads(text)
            fields = entry["data"] if isinstance(entry.get("data"), dict) else entry
            values, end = columns.values(record, fields), text.rindex("}")
            if values and fields is entry and entry and not values.keys() & entry.keys():
                text = f"{text[:end]}, {json.dumps(values)[1:-1]}{text[end:]}"
            elif not values.items() <= fields.items():
                fields.update(values)
                text = json.dumps(entry) + text[end + 1 :]
            splicer.write(text.encode("utf-8", "surrogateescape"))


def write_parquet(source: Path, target: Path, records: Iterator[Classified], columns: AddedColumns) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile, ParquetWriter

    with ParquetFile(source) as file:
        schema = file.schema_arrow
        for name, kind in columns.types.items():
            if name not in schema.names:
                schema = schema.append(pa.field(name, pa.float64() if kind is float else pa.string()))
        with ParquetWriter(target, schema) as writer:
            batches, size = [], 0
            for batch in file.iter_batches(PARQUET_BATCH):
                rows = []
                for _, record in zip(range(len(batch)), records, strict=False):
                    earlier = record.origin[1].value if record.origin else {}
                    rows.append(earlier | columns.values(record, earlier))
                arrays = [
                    pa.array([row.get(field.name) for row in rows], field.type)
                    if field.name in columns.types
                    else batch[at]
                    for at, field in enumerate(schema)
                ]
                batches.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
                if (size := size + batches[-1].nbytes) > _ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(batches))
                    batches, size = [], 0
            writer.write_table(pa.Table.from_batches(batches, schema))


def write_new_table(target: Path, records: Iterable[Classified], columns: AddedColumns) -> None:
    fields = {name: BOOK_FIELDS[name] for name in ("id", "title", "authors", "publisher", "isbn")}
    rows = (
        {name: getattr(record.row.book, name) for name in fields} | columns.values(record, {}) for record in records
    )
    write_table(target, fields | columns.types, rows)
