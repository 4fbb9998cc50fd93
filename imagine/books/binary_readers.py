"""Workbooks and Parquet files as plain values.

A few bytes of these formats can ask for gigabytes, so this file also runs as a program with a memory limit:
`binary_readers.py READER PATH BYTES` prints one pickle for each value. To start quickly, it imports nothing of IMAGINE.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

HEAD_ROWS = 30  # a header is looked for within these
PARQUET_BATCH = 16  # rows
_MAX_VALUE_BYTES = 2**25


def workbook(path: str) -> Iterator[Any]:
    """First a list of each sheet's name, whether it is hidden, and first rows. Then (sheet's name, row number, cells)."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    rows = {
        sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
        for sheet in sheets
    }
    yield [(sheet.name, sheet.visible != SheetVisibleEnum.Visible, rows[sheet.name][:HEAD_ROWS]) for sheet in sheets]
    for name, grid in rows.items():
        yield from ((name, number, cells) for number, cells in enumerate(grid, 1) if cells.count("") < len(cells))


def parquet(path: str) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    for batch in ParquetFile(path).iter_batches(PARQUET_BATCH, use_threads=False):
        yield from batch.to_pylist()


def _main(reader: str, path: str, memory: str) -> None:
    with suppress(ImportError, ValueError):  # Windows has no such limit, and a lower one may be in force
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
    try:
        for value in {"workbook": workbook, "parquet": parquet}[reader](path):
            if len(data := pickle.dumps(value)) > _MAX_VALUE_BYTES:
                raise MemoryError
            sys.stdout.buffer.write(data)
    except BaseException as error:  # a panic in Rust is no Exception
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            sys.exit(1)
        sys.stdout.buffer.write(pickle.dumps(ValueError(str(error))))


if __name__ == "__main__":
    _main(*sys.argv[1:])
