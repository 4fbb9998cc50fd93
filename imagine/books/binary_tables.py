"""Reading workbooks and Parquet files within a memory limit."""

import os
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from imagine.books import binary_readers
from imagine.books.folders import open_zip
from imagine.books.limits import LOCAL, MAX_WORKBOOK_BYTES, MB, Limits, check_unpacked
from imagine.errors import TooLargeError

_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "1"}  # reserve no memory ahead of need


def read_workbook(path: Path, limits: Limits) -> Iterator[Any]:
    """What `binary_readers.workbook` yields."""
    if zipfile.is_zipfile(path):
        with path.open("rb") as file, open_zip(file, path.name, limits) as archive:
            check_unpacked(path.name, sum(entry.file_size for entry in archive.infolist()), MAX_WORKBOOK_BYTES)
    return _in_subprocess("workbook", path, limits.reader_memory)


def read_parquet(path: Path, limits: Limits) -> Iterator[Any]:
    return (
        binary_readers.parquet(str(path)) if limits is LOCAL else _in_subprocess("parquet", path, limits.reader_memory)
    )


def _in_subprocess(reader: str, path: Path, memory: int) -> Iterator[Any]:
    command = [sys.executable, "-P", binary_readers.__file__, reader, str(path), str(memory)]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _ENVIRONMENT,
    ) as process:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while process.stdout:
                    if isinstance(value := pickle.load(process.stdout), ValueError):
                        raise value
                    yield value
            if process.wait():
                hint = " A cell far away from the table can cause this." * (reader == "workbook")
                raise TooLargeError(
                    f"Reading {path.name} takes more memory than the limit of {memory // MB:,} MB.{hint}"
                )
        finally:
            process.kill()
