"""The first row of a table whose columns may be unknown."""

from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from imagine.books.book_file import BookFile
from imagine.books.limits import Limits
from imagine.books.tables import Sheet
from imagine.errors import InputError


def first_row_of(path: Path, limits: Limits) -> tuple[list[object], bool]:
    """Its cells, and whether it is a known header. Any table can be read once a column is called the title."""
    probe = BookFile(path, uploaded=True, columns={"title": "1"})
    probe.limits = limits
    with suppress(InputError), ExitStack() as stack:
        for _, record in islice(probe.open(stack).rows, 20):
            match None if isinstance(record, InputError) else record.get("origin"):
                case (Sheet(header=header, head=head), _):
                    fullest = max(head, key=lambda row: sum(cell != "" for cell in row.value))
                    return list((header or fullest).value), header is not None
                case (None, entry) if isinstance(entry.value, dict):
                    return list(entry.value), True
    return [], False
