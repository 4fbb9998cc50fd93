"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from imagine import Book
from imagine.books.book_file import BookFile, labelled_books
from imagine.taxonomies.reading import load_taxonomy

IMAGINE = [sys.executable, "-m", "imagine_app"]


def imagine(*arguments: object) -> None:
    subprocess.run([*IMAGINE, *map(str, arguments)], check=True, capture_output=True)


def read_books(data: Path, name: str) -> list[Book]:
    return labelled_books(BookFile(data / f"{name}.jsonl.gz"), load_taxonomy())[0]


def complete(books: Sequence[Book]) -> list[Book]:
    return [book for book in books if book.cover and book.blurb]


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def spread(times: Sequence[float]) -> str:
    median, p95 = np.percentile(times, [50, 95]) * 1000
    return f"median {median:.0f} ms, p95 {p95:.0f} ms, of {len(times):,}"


@contextmanager
def scratch_home() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a job's last thread may still write there
        os.environ.update(IMAGINE_HOME=folder, IMAGINE_DATABASE_URL="")
        yield Path(folder)
