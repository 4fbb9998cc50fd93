"""Which reader a file's name calls for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from imagine.books.catalogues import read_binary_marc, read_text_marc, read_xml
from imagine.books.folders import ZIP_ERRORS
from imagine.books.label_studio import read_json
from imagine.books.tables import Numbered, Table
from imagine.errors import InputError
from imagine.files import not_utf8

READERS: dict[str, Callable[[Table], Numbered]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".csv.gz", ".tsv.gz"), Table.separated),
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonl.gz"), Table.json_lines),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), Table.workbook),
    **dict.fromkeys((".xml", ".onix", ".onx", ".marcxml"), read_xml),
    **dict.fromkeys((".mrc", ".marc"), read_binary_marc),
    ".mrk": read_text_marc,
    ".parquet": Table.parquet,
    ".json": read_json,
}


def known_suffix(name: str) -> str | None:
    return next((suffix for suffix in READERS if name.lower().endswith(suffix)), None)


def unknown_kind(path: Path) -> InputError:
    return InputError(f"{path.name} is not a known kind of file. Use one of: {' '.join(READERS)} .epub .zip")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns what the parsers raise into a message about the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except (*ZIP_ERRORS, ValueError, LookupError) as error:
        cause = str(error).replace(str(path), path.name)[:200].rstrip(".")
        raise InputError(f"{path.name} is damaged, or is not what its name says: {cause}.") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error


def records(table: Table) -> Numbered:
    suffix = known_suffix(table.path.name)
    if suffix is None:
        raise unknown_kind(table.path)
    with explained(table.path):
        yield from READERS[suffix](table)
