"""ONIX and MARC files -> numbered records."""

from collections.abc import Iterable, Iterator

from imagine.books import marc, marc_files, onix
from imagine.books.marc_files import MarcRecord
from imagine.books.rows import Record, Skipped
from imagine.books.tables import Numbered, Table
from imagine.books.xml_records import text_of, xml_records
from imagine.errors import InputError

_Found = Record | MarcRecord | Skipped | InputError


def read_xml(table: Table) -> Numbered:
    return _numbered(table, _xml_records(table))


def read_binary_marc(table: Table) -> Numbered:
    return _numbered(table, marc_files.binary_records(table.path))


def read_text_marc(table: Table) -> Numbered:
    return _numbered(table, marc_files.text_records(table.text.lines()))


def _xml_records(table: Table) -> Iterator[_Found]:
    language, element = "", None
    with table.path.open("rb") as file:
        for element in xml_records(file, table.path.name, {"header", "product", "record"}, onix.REFERENCE_NAMES):
            if element.tag == "header":
                language = text_of(element.find("defaultlanguageoftext"))
            elif element.tag == "record":
                yield marc_files.xml_record(element)
            else:
                yield onix.read_product(element, language)
    if element is None:
        raise InputError(f"{table.path.name} holds no ONIX products and no MARC records.")


def _numbered(table: Table, records: Iterable[_Found]) -> Numbered:
    if table.columns:
        raise InputError(f"{table.path.name} is not a table, so it has no columns to choose.")
    for number, found in enumerate(records, 1):
        record = marc.read_record(found) if isinstance(found, MarcRecord) else found
        if isinstance(record, Skipped):
            table.counts[f"Skipped {record.kind}"] += 1
            continue
        if isinstance(found, MarcRecord) and found.is_marc8 and not "".join(map(str, found.fields)).isascii():
            table.counts["Records with accents that were decoded as MARC-8, as their leader says"] += 1
        yield number, record
